"""The `quiz` directive: a chapter's scored quiz, over a plain copy for paper and for a reader without scripts."""

from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from solutions.quizzes.answers import Answer, ShapeAnswer
from solutions.quizzes.exports import TEMPLATES
from solutions.quizzes.loading import load_quiz
from solutions.quizzes.markup import mathjax_html
from solutions.quizzes.variants import ChoiceVariant, Variant, digest, page_variants

_TEMPLATE = Path(__file__).with_name("templates") / "quiz.html"


class QuizBox(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        quiz = load_quiz(self.arguments[0])
        drawn = {question.id: page_variants(question) for question in quiz.questions}
        questions = [
            {"id": name, "digest": digest(variants)[:12], "variants": [_data(v) for v in variants]}
            for name, variants in drawn.items()
        ]
        html = TEMPLATES.from_string(_TEMPLATE.read_text("utf-8")).render(
            data={"chapter": quiz.chapter, "questions": questions},
            printed=[variants[0] for variants in drawn.values()],
        )
        self.env.get_domain("math").data["has_equations"][self.env.docname] = True  # Or MathJax is left out.
        return [nodes.raw("", html, format="html", quiz=quiz.chapter)]


def add_quiz_scripts(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    if tree and any("quiz" in node for node in tree.findall(nodes.raw)):
        app.add_css_file("quiz/quiz.css")
        for script in ("typed", "progress", "quiz"):
            app.add_js_file(f"quiz/{script}.js")


def _data(variant: Variant) -> dict[str, Any]:
    common = {"kind": variant.kind, "prompt": mathjax_html(variant.prompt)}
    if isinstance(variant, ChoiceVariant):
        options = [{"text": mathjax_html(o.text), "reason": mathjax_html(o.reason)} for o in variant.options]
        return common | {"options": options, "right": variant.right}
    return common | {
        "instruction": variant.answer.instruction,
        "answer": _target(variant.answer) | {"text": str(variant.answer)},
        "slip": _target(variant.slip) | {"reason": mathjax_html(variant.slip_reason)},
        "working": mathjax_html(variant.working),
    }


def _target(answer: Answer) -> dict[str, Any]:
    if isinstance(answer, ShapeAnswer):
        return {"sizes": answer.sizes}
    return {"value": float(answer.value), "margin": float(answer.margin)}
