// Starts reveal.js, once the formulas are set and everything has been made to fit.
"use strict";

addEventListener("load", async () => {
  const SMALLEST = 18; // Pixels. A slide that needs less has too much on it.

  function fitWords(words) {
    const spills = () => words.scrollHeight > words.clientHeight + 1 || words.scrollWidth > words.clientWidth + 1;
    for (let size = parseFloat(getComputedStyle(words).fontSize); spills() && size > SMALLEST; ) words.style.fontSize = `${--size}px`;
  }

  /** It only ever shrinks, or a control would move to and fro under the hand. */
  function fitBoard(board) {
    const room = board.parentElement;
    let scale = Infinity;
    const fit = () => {
      if (!board.offsetHeight) return;
      scale = Math.min(scale, room.clientWidth / board.offsetWidth, room.clientHeight / board.offsetHeight);
      board.style.transform = `scale(${scale})`;
    };
    fit();
    new ResizeObserver(fit).observe(board);
  }

  // reveal.js has "controls" of its own, and would hide these.
  document.querySelectorAll(".board .controls").forEach((panel) => (panel.className = "dials"));

  await MathJax.startup.promise;
  // The speaker's window lacks the style that hides these, and would show each formula twice.
  document.querySelectorAll(".notes mjx-assistive-mml").forEach((twin) => twin.remove());

  // A control keeps the keys while it has the focus. A clicker's keys, and Escape, hand them back.
  const inFigure = () => document.activeElement.closest(".board");
  addEventListener("keydown", (event) => {
    if (!inFigure() || !["PageDown", "PageUp", "Escape"].includes(event.key)) return;
    document.activeElement.blur();
    if (event.key === "Escape") event.stopPropagation();
  }, true);

  await Reveal.initialize({
    width: 1280,
    height: 720,
    margin: 0,
    maxScale: 4,
    center: false,
    hash: true,
    controls: false,
    transition: "none",
    viewDistance: Infinity,
    mobileViewDistance: Infinity,
    scrollActivationWidth: null,
    keyboardCondition: () => !inFigure(),
    plugins: [RevealNotes],
  });
  Reveal.addKeyBinding({ keyCode: 84, key: "T", description: "Show or hide the notes" }, () => {
    Reveal.configure({ showNotes: !Reveal.getConfig().showNotes });
    Reveal.layout();
  });
  document.querySelectorAll(".words").forEach(fitWords);
  document.querySelectorAll(".board").forEach((board) => {
    board.dataset.preventSwipe = "";
    fitBoard(board);
  });
  document.body.classList.add("fitted");
});
