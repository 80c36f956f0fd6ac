// Marking in the page. Each keystroke goes to the browser's storage, and a sheet is made from that on request.

const desk = JSON.parse(document.querySelector("#tools").dataset.desk);
const COLUMNS = ["student_id", "item", "max_points", "points", "comment", "assignment", "format", "answer_id"];
COLUMNS.push("marker", "browser", "marked_at", "replaces");

// One key for each mark, so that two tabs cannot overwrite each other's work.
const unstored = new Map();
const store = {
  get(name) {
    try {
      return unstored.get(name) ?? JSON.parse(localStorage.getItem(`marking ${desk.key} ${name}`));
    } catch {
      return null;
    }
  },
  set(name, value) {
    try {
      localStorage.setItem(`marking ${desk.key} ${name}`, JSON.stringify(value));
    } catch {
      unstored.set(name, value);
      warn("This browser keeps nothing for this page. Save the sheet before you close or reload it.");
    }
  },
};

function warn(text) {
  Object.assign(document.querySelector("#trouble"), { textContent: text, hidden: false });
}

const browser = store.get("browser") ?? `b${crypto.getRandomValues(new Uint32Array(2)).join("x")}`;
store.set("browser", browser);

// It begins with a letter so that a spreadsheet leaves it alone, and it grows even if the clock is put back.
function now() {
  const time = Math.max(Date.now(), (store.get("clock") ?? 0) + 1);
  store.set("clock", time);
  return `T${new Date(time).toISOString()}`;
}

class Card {
  constructor(element) {
    const section = element.closest("section");
    Object.assign(this, JSON.parse(element.dataset.card), { element, item: section.dataset.item });
    this.most = Number(section.dataset.most);
    this.points = element.querySelector(".points");
    this.comment = element.querySelector(".comment");
    this.name = `${this.code} ${this.item}`;
  }

  // What was typed in this browser, whether or not the grader has read it since.
  get entry() {
    return store.get(this.name);
  }

  get value() {
    return pointsIn(this.points.value, this.most);
  }

  get isDone() {
    return Number.isFinite(this.value) && (!("recheck" in this.element.dataset) || this.isTyped);
  }

  restore() {
    const entry = this.entry;
    const isNews = entry && entry.at > (this.read[browser] ?? "");
    this.isTyped = Boolean(isNews && entry.answer === this.answer && entry.most === this.most);
    this.outdated = isNews && !this.isTyped && (entry.points || entry.comment) ? entry : null;
    if (this.isTyped) [this.points.value, this.comment.value] = [entry.points, entry.comment];
    this.show();
  }

  keep() {
    const before = this.entry?.answer === this.answer ? this.entry.replaces : [];
    const replaces = [...new Set([...before, ...this.tokens])];
    const [points, comment] = [this.points.value.trim(), this.comment.value];
    store.set(this.name, { points, comment, most: this.most, answer: this.answer, at: now(), replaces });
    [this.isTyped, this.outdated] = [true, null];
    this.show();
    showProgress();
  }

  show() {
    const isWrong = Number.isNaN(this.value);
    let problem = isWrong ? `The points must be a number from 0 to ${this.most}.` : "";
    if (this.outdated) {
      const { points, most, comment } = this.outdated;
      problem = `The answer or its points have changed since you gave ${points || "nothing"} of ${most}. ${comment}`;
    }
    this.element.querySelector(".problem").textContent = problem;
    this.element.classList.toggle("done", this.isDone);
    this.element.classList.toggle("wrong", isWrong);
    this.points.setAttribute("aria-invalid", isWrong);
  }

  focus() {
    this.points.focus({ preventScroll: true });
    this.points.select();
    this.element.scrollIntoView({ block: "nearest" });
  }

  // The comments on this question, in the order of their first use, so that each keeps its key.
  showBank() {
    const inUse = new Set(cards.filter((c) => c.item === this.item && c !== this).flatMap((c) => c.sentences()));
    this.sentences().forEach((line) => inUse.add(line));
    const known = (store.get(`bank ${this.item}`) ?? []).filter((line) => inUse.has(line));
    this.bank = [...new Set([...known, ...inUse])];
    store.set(`bank ${this.item}`, this.bank);
    const buttons = this.bank.map((line, place) => {
      const button = Object.assign(document.createElement("button"), { type: "button", tabIndex: place < 9 ? -1 : 0 });
      const key = Object.assign(document.createElement("kbd"), { textContent: `Alt ${place + 1}` });
      button.append(...(place < 9 ? [key, " "] : []), line);
      button.addEventListener("mousedown", (event) => event.preventDefault());
      button.addEventListener("click", () => this.reuse(line));
      return button;
    });
    this.element.querySelector(".bank").replaceChildren(...buttons);
  }

  sentences() {
    const isHidden = document.body.classList.contains("blind") && this.comment.classList.contains("named");
    return isHidden ? [] : linesOf(this.comment.value);
  }

  // A second time takes it out again.
  reuse(line) {
    const lines = linesOf(this.comment.value);
    this.comment.value = (lines.includes(line) ? lines.filter((other) => other !== line) : [...lines, line]).join("\n");
    this.keep();
  }
}

function linesOf(text) {
  return text.split("\n").map((line) => line.trim()).filter(Boolean);
}

// Null if nothing is typed, and NaN for what cannot be meant.
function pointsIn(text, most) {
  if (!text.trim()) return null;
  const number = /^(\d+[.,]?\d*|[.,]\d+)$/.test(text.trim()) ? Number(text.trim().replace(",", ".")) : NaN;
  return number <= most + 1e-4 ? number : NaN;
}

const byElement = new Map([...document.querySelectorAll(".card")].map((element) => [element, new Card(element)]));
let cards = [...byElement.values()];

function unsaved() {
  const saved = store.get("saved") ?? "";
  return cards.filter((card) => card.isTyped && card.entry.at > saved).length;
}

function showProgress() {
  const [done, waiting] = [cards.filter((card) => card.isDone).length, unsaved()];
  const state = waiting ? `, ${waiting} not yet in a sheet` : "";
  document.querySelector("#progress").textContent = `${done} of ${cards.length} marked${state}`;
}

function cell(value) {
  const text = String(value ?? "");
  return `"${(/^\s*[-+=@]/.test(text) ? "'" : "") + text.replaceAll('"', '""')}"`;
}

function save() {
  const rows = [COLUMNS];
  for (const card of cards.filter((card) => card.entry)) {
    const { points, comment, most, answer, at, replaces } = card.entry;
    const value = pointsIn(points, most);
    const mark = [card.who, card.item, most, Number.isNaN(value) ? "" : value, comment];
    rows.push([...mark, desk.assignment, desk.format, answer, desk.marker || "written.html", browser, at, replaces.join(" ")]);
  }
  const text = `\ufeff${rows.map((row) => row.map(cell).join(",")).join("\r\n")}\r\n`;
  const time = now();
  const name = ["marks", desk.assignment, desk.marker, time.replace(/\D/g, "").slice(0, 14)].filter(Boolean).join("-");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
  store.set("saved", time);
  showProgress();
  const wrong = cards.filter((card) => Number.isNaN(card.value));
  document.querySelector("#trouble").hidden = !unstored.size;
  if (wrong.length) {
    warn(`The sheet has no points for ${wrong.length} of the answers, as what is typed there cannot be meant.`);
    wrong[0].focus();
  }
}

function advance(card) {
  if (Number.isNaN(card.value)) return card.focus();
  if ("recheck" in card.element.dataset && card.value !== null && !card.isTyped) card.keep();
  const place = cards.indexOf(card);
  const next = [...cards.slice(place + 1), ...cards.slice(0, place)].find((other) => !other.isDone);
  (next ?? cards[place + 1] ?? document.querySelector("#save")).focus();
}

// The order of the names would give them away too.
function hideNames(isBlind) {
  document.body.classList.toggle("blind", isBlind);
  const first = [...byElement.values()];
  for (const card of isBlind ? first.sort((a, b) => a.code.localeCompare(b.code)) : first) {
    card.element.parentElement.append(card.element);
  }
  cards = [...document.querySelectorAll(".card")].map((element) => byElement.get(element));
}

const cardOf = (event) => byElement.get(event.target.closest?.(".card"));

document.addEventListener("input", (event) => cardOf(event)?.keep());
document.addEventListener("focusin", (event) => {
  const card = cardOf(event);
  if (card && !card.element.contains(event.relatedTarget)) card.showBank();
});
document.addEventListener("keydown", (event) => {
  const card = cardOf(event);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const reused = event.altKey && !event.ctrlKey && card?.bank?.[/^Digit([1-9])$/.exec(event.code)?.[1] - 1];
  if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s") save();
  else if (!card || event.isComposing || event.target.matches("button")) return;
  else if (event.key === "Enter" && !event.shiftKey) advance(card);
  else if (step && event.target === card.points) cards[cards.indexOf(card) + step]?.focus();
  else if (reused) card.reuse(reused);
  else return;
  event.preventDefault();
});
document.querySelector("#save").addEventListener("click", save);
window.addEventListener("beforeunload", (event) => unstored.size && unsaved() && event.preventDefault());
window.addEventListener("storage", () => {
  cards.forEach((card) => card.restore());
  showProgress();
});

const blind = document.querySelector("#blind");
if (blind) {
  hideNames((blind.checked = store.get("blind") ?? false));
  blind.addEventListener("change", () => {
    store.set("blind", blind.checked);
    hideNames(blind.checked);
  });
}
cards.forEach((card) => card.restore());
showProgress();
cards.find((card) => !card.isDone)?.focus();
