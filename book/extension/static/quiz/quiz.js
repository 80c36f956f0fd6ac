// A chapter's scored quiz. Its HTML comes from the build, and what a reader types is only ever an input's value.
"use strict";

addEventListener("DOMContentLoaded", () => {
  const UNREAD = {
    choice: "Choose an option first.",
    number: "That is not a number that this page can read. Write it like 0.25, 0,25, 1/4 or 1,024. It has not been marked.",
    shape: "That is not a shape that this page can read. Write it like (9, 1) or 9x1. It has not been marked.",
  };
  const box = document.querySelector(".quiz");
  const { chapter, questions } = JSON.parse(box.querySelector("script").textContent);
  const progress = new QuizProgress(chapter, questions);

  const loaded = new Promise((done) => addEventListener("load", done));
  let typesetting = loaded.then(() => window.MathJax?.startup?.promise);

  function typeset(element) {
    return (typesetting = typesetting.then(async () => {
      await window.MathJax?.typesetPromise?.([element]);
      // Otherwise Tab stops at every formula on the way to the next control.
      for (const formula of element.querySelectorAll("mjx-container")) formula.tabIndex = -1;
    }));
  }

  function fill(element, html) {
    window.MathJax?.typesetClear?.([element]);
    element.innerHTML = html;
    return typeset(element);
  }

  // Chromium leaves formulas out of a control's name, so a screen reader would say "divided by ?".
  function spoken(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (node.ariaHidden === "true") return "";
    const parts = [...node.childNodes].map(spoken);
    if (node.localName === "msqrt") return `the root of ${parts.join(" ")}`;
    return parts.join({ msub: " sub ", msup: " super ", math: " ", mrow: " " }[node.localName] ?? "");
  }

  function name(fieldset) {
    fieldset.ariaLabel = spoken(fieldset.querySelector("legend"));
    for (const option of fieldset.querySelectorAll(".quiz-option")) option.control.ariaLabel = spoken(option);
  }

  // Null if there is nothing to mark.
  function judge(variant, entered) {
    if (variant.kind === "choice") {
      const [chosen, right] = [variant.options[entered], variant.options[variant.right]];
      if (!chosen) return null;
      const isRight = chosen === right;
      return { isRight, lines: isRight ? [right.reason] : [chosen.reason, `The answer is: <em>${right.text}</em> ${right.reason}`] };
    }
    const readings = Typed.read(variant.kind, entered);
    if (!readings.length) return null;
    const [isRight, isSlip] = [variant.answer, variant.slip].map((target) => readings.some((reading) => Typed.fits(reading, target)));
    const working = `${variant.working} The answer is <strong>${variant.answer.text}</strong>.`;
    return { isRight, lines: isSlip && !isRight ? [variant.slip.reason, working] : [working] };
  }

  function fields(variant, id) {
    if (variant.kind === "choice") {
      return variant.options.map((option, place) =>
        `<label class="quiz-option"><input type="radio" name="entered" value="${place}"><span>${option.text}</span></label>`).join("");
    }
    return `<p class="quiz-note" id="${id}-how">${variant.instruction}</p>
      <label class="quiz-entry">Your answer <input type="text" name="entered" maxlength="60" aria-describedby="${id}-how"
        autocomplete="off" autocapitalize="off" spellcheck="false" enterkeyhint="done"></label>`;
  }

  function card(question, place) {
    const form = document.createElement("form");
    const id = `quiz-${question.id}`;
    form.id = id;
    form.innerHTML = `<fieldset></fieldset>
      <div class="quiz-feedback" role="status" tabindex="-1"></div>
      <button type="submit" aria-label="Check question ${place + 1}">Check</button>
      <button type="button" aria-label="Try other numbers in question ${place + 1}">Try other numbers</button>`;
    const [fieldset, feedback, check, again] = form.children;
    const state = () => progress.states[question.id];
    const variant = () => question.variants[state().variant];

    function draw() {
      fill(fieldset, `<legend><span class="quiz-number">Question ${place + 1} of ${questions.length}</span> ${variant().prompt}</legend>${fields(variant(), id)}`)
        .then(() => name(fieldset));
      form.elements.entered.value = state().entered;
      mark();
    }

    function mark() {
      const verdict = state().isChecked && judge(variant(), state().entered);
      form.className = verdict ? (verdict.isRight ? "is-right" : "is-wrong") : "";
      check.hidden = Boolean(verdict);
      again.hidden = !verdict || variant().kind === "choice";
      for (const input of fieldset.querySelectorAll("input")) input[input.type === "radio" ? "disabled" : "readOnly"] = Boolean(verdict);
      if (!verdict) return fill(feedback, "");
      const [first, ...rest] = verdict.lines;
      const sign = `<strong class="quiz-verdict"><span aria-hidden="true">${verdict.isRight ? "✓" : "✗"}</span> ${verdict.isRight ? "Right." : "Not right."}</strong>`;
      fill(feedback, [`${sign} ${first}`, ...rest].map((line) => `<p>${line}</p>`).join(""));
    }

    form.addEventListener("input", () => {
      state().entered = form.elements.entered.value;
      save();
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (state().isChecked) return;
      const verdict = judge(variant(), state().entered);
      const isBlank = variant().kind !== "choice" && !state().entered.trim();
      if (!verdict) return fill(feedback, `<p>${isBlank ? "Type your answer first." : UNREAD[variant().kind]}</p>`);
      state().isChecked = true;
      state().point ??= verdict.isRight;
      save();
      mark();
      feedback.focus({ preventScroll: true }); // The control that had the focus has gone.
    });
    again.addEventListener("click", () => {
      progress.redraw(question, state().point);
      save();
      draw();
      form.elements.entered.focus();
    });
    return { form, draw };
  }

  const live = document.createElement("div");
  live.className = "quiz-live";
  live.innerHTML = `<p>Each question is worth a point, and your first answer counts. Have a calculator ready. Your progress stays in this browser.</p>
    <div class="quiz-total"><p role="status"></p><button type="button">Start again</button></div>`;
  const total = live.lastElementChild;
  const cards = questions.map(card);

  function showScore() {
    const points = progress.points();
    const left = points.filter((point) => point === null).length;
    const text = [
      `Score: ${points.filter(Boolean).length} of ${points.length}${left ? `, with ${left} to go` : ""}.`,
      progress.best === null ? "" : `Your best: ${progress.best}.`,
      progress.trouble,
    ].filter(Boolean).join(" ");
    if (total.firstChild.textContent !== text) total.firstChild.textContent = text; // Or it is read out at every key.
  }

  function save() {
    progress.save();
    showScore();
  }

  const drawAll = () => cards.forEach(({ draw }) => draw());

  total.lastChild.addEventListener("click", () => {
    for (const question of questions) progress.redraw(question, null);
    save();
    drawAll();
    live.querySelector("input").focus();
  });
  addEventListener("storage", (event) => { // The same chapter is open in another tab.
    if (event.key !== progress.key) return;
    progress.load();
    showScore();
    drawAll();
  });

  total.before(...cards.map(({ form }) => form));
  box.append(live);
  box.classList.add("live");
  drawAll();
  save();
});
