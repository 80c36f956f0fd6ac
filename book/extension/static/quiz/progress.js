// A quiz's progress, kept in this browser and sent nowhere.
"use strict";

// For each question it holds the variant shown, what is entered, whether that is checked, and the point, which is
// null until the first check. `best` is the best score of a finished round.
class QuizProgress {
  static VERSION = 1;

  constructor(chapter, questions) {
    this.key = `transformers-quiz-${chapter}`;
    this.questions = questions;
    this.trouble = "";
    this.load();
  }

  load() {
    let kept = null;
    try {
      kept = JSON.parse(localStorage.getItem(this.key));
    } catch {
      // What cannot be read starts afresh. If the storage is shut, `save` says so.
    }
    this.isForeign = kept?.version > QuizProgress.VERSION;
    if (this.isForeign) {
      this.trouble = `This browser holds progress of version ${kept.version}, from a later edition. It is left alone, so these answers will not be kept.`;
      kept = null;
    }
    this.best = Number.isInteger(kept?.best) ? Math.min(kept.best, this.questions.length) : null;
    this.states = Object.fromEntries(this.questions.map((question) => {
      const state = kept?.states?.[question.id];
      const isCurrent = state?.digest === question.digest && question.variants[state.variant] && typeof state.entered === "string";
      return [question.id, isCurrent ? state : this.fresh(question, Math.floor(Math.random() * question.variants.length))];
    }));
  }

  save() {
    const points = this.points();
    if (points.every((point) => point !== null)) this.best = Math.max(this.best ?? 0, points.filter(Boolean).length);
    if (this.isForeign) return;
    try {
      localStorage.setItem(this.key, JSON.stringify({ version: QuizProgress.VERSION, best: this.best, states: this.states }));
    } catch {
      this.trouble = "This browser lets the page store nothing, so these answers will not be kept.";
    }
  }

  fresh(question, variant, point = null) {
    return { digest: question.digest, variant, entered: "", isChecked: false, point };
  }

  // The variants are in random order already. Taking the next repeats none until all have been seen.
  redraw(question, point) {
    this.states[question.id] = this.fresh(question, (this.states[question.id].variant + 1) % question.variants.length, point);
  }

  points() {
    return Object.values(this.states).map((state) => state.point);
  }
}
