"""Each chapter's quiz, for its page, for an LMS and for paper. docs/quizzes.md describes them."""
