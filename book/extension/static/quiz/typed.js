// Numbers and shapes, read as people type them.
"use strict";

const Typed = (() => {
  const tidy = (text) => text
    .replace(/[！-～]/g, (wide) => String.fromCharCode(wide.charCodeAt(0) - 0xfee0))
    .replace(/[−–—]/g, "-").replace(/\s+/g, " ").trim().toLowerCase().replace(/^[=≈~] ?/, "").replace(/\.$/, "");

  // "1,024" is a thousand and more to some readers and just over one to others, so a text can have two values.
  function plain(text) {
    const values = [];
    if (/^(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/.test(text)) values.push(Number(text.replace(",", ".")));
    const grouped = text.match(/^([1-9]\d{0,2}([,. '’_])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?$/);
    if (grouped) values.push(Number(`${grouped[1].replace(/\D/g, "")}.${grouped[3] ?? 0}`));
    return values;
  }

  function signed(text) {
    const [, sign, digits] = text.trim().match(/^([+-]?) ?(.*)$/);
    return plain(digits).map((value) => (sign === "-" ? -value : value));
  }

  // Every value that the text can mean. None, if it is no number.
  function numbers(typed) {
    const text = tidy(typed);
    if (text.endsWith("%")) return signed(text.slice(0, -1)).map((value) => value / 100);
    const parts = text.split("/").map(signed);
    if (parts.length === 1) return parts[0];
    return parts.length === 2 ? parts[0].flatMap((above) => parts[1].map((below) => above / below)).filter(Number.isFinite) : [];
  }

  function shapes(typed) {
    const text = tidy(typed).replace(/^torch\.size/, "").replace(/^[([{ ]+|[)\]}, ]+$/g, "");
    const sizes = text.split(/ ?(?:[,;x×*·]|by) ?| /);
    return sizes.every((size) => /^\d+$/.test(size)) ? [sizes.map(Number)] : [];
  }

  const read = (kind, text) => (kind === "shape" ? shapes(text) : numbers(text));
  const fits = (reading, target) => target.sizes
    ? String(reading) === String(target.sizes)
    : Math.abs(reading - target.value) <= target.margin + 1e-9;

  return { read, fits };
})();
