"""The questions themselves: right, fair, and different on the page and in an exam."""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from latex2mathml.converter import convert

from autograder.errors import AuthoringError
from course.catalog import listings
from course.site.book import BOOK
from solutions.quizzes.answers import answer_of
from solutions.quizzes.loading import load_quiz
from solutions.quizzes.questions import Calculation, Choice, Problem, Slip, calculation
from solutions.quizzes.variants import MOST_VARIANTS, exam_variants, page_variants
from tests.solutions.quizzes.by_hand import BY_HAND

QUESTIONS = [question for each in listings() for question in load_quiz(each.id).questions]
CHOICES = [question for question in QUESTIONS if isinstance(question, Choice)]
CALCULATIONS = [question for question in QUESTIONS if isinstance(question, Calculation)]


def assert_well_written(*texts):
    for text in texts:
        assert text.endswith((".", "?")) and text.count("$") % 2 == 0 and text.count("`") % 2 == 0, text
        assert not re.search(r"tensor\(|Size\(|\bnan\b|\binf\b|\d{7}|[\x00-\x1f]", text), text
        for tex in re.findall(r"\$(.*?)\$", text):
            assert "\\" not in "".join(ElementTree.fromstring(convert(tex)).itertext()), tex


@pytest.mark.parametrize("chapter", listings(), ids=lambda each: each.id)
def test_a_chapter_shows_its_own_quiz_with_both_kinds_of_question(chapter):
    questions = load_quiz(chapter.id).questions
    kinds = Counter(map(type, questions))
    assert kinds[Choice] >= 4 and kinds[Calculation] >= 2
    assert len({question.id for question in questions}) == len(questions)
    assert re.findall(r"\{quiz\} (\w+)", (BOOK / f"{chapter.name}.md").read_text("utf-8")) == [chapter.id]


@pytest.mark.parametrize("question", CALCULATIONS, ids=lambda question: question.id)
def test_a_calculation_agrees_with_plain_arithmetic_and_no_exam_repeats_the_page(question):
    variants = [*page_variants(question), *exam_variants(question, "a seed", MOST_VARIANTS)]
    assert len({variant.prompt for variant in variants}) == len(variants)
    for variant in variants:
        expected = BY_HAND[question.id](**variant.given)
        if variant.kind == "shape":
            assert variant.answer.sizes == expected != variant.slip.sizes
        else:
            half = 0.501 * 10**-question.decimals if question.decimals else 0
            assert abs(float(variant.answer.value) - expected) <= half, variant.prompt
            assert abs(variant.slip.value - variant.answer.value) > 2 * variant.answer.margin
    assert Counter(variant.answer for variant in variants).most_common(1)[0][1] < len(variants) / 2
    for variant in variants[:5]:
        assert_well_written(variant.prompt, variant.working, variant.slip_reason)


def test_every_option_has_a_reason_of_its_own():
    for choice in CHOICES:
        options = [choice.right, *choice.wrong]
        assert len({option.text for option in options}) == len({option.reason for option in options}) == 5
        assert_well_written(
            choice.prompt, *(text for option in options for text in (option.text, option.reason))
        )


def test_neither_place_nor_length_gives_the_right_option_away():
    """Blind guessing earns a quarter. Always taking the same place, or the same rank of length, earns about that."""
    variants = [variant for choice in CHOICES for variant in exam_variants(choice, "a seed", 20)]
    assert all([option.is_right for option in v.options].count(True) == 1 for v in variants)
    places = Counter(variant.right for variant in variants)
    lengths = Counter(
        sorted(v.options, key=lambda option: len(option.text)).index(v.options[v.right]) for v in variants
    )
    for counts in (places, lengths):
        assert all(0.18 < counts[place] / len(variants) < 0.32 for place in range(4)), counts


@pytest.mark.parametrize("question", [CHOICES[0], CALCULATIONS[0]], ids=["choice", "calculation"])
def test_the_seed_decides_and_asking_for_more_keeps_the_first(question):
    assert exam_variants(question, "one", 9)[:5] == exam_variants(question, "one", 5)
    assert exam_variants(question, "one", 5) != exam_variants(question, "two", 5)


@pytest.mark.parametrize(
    ("value", "decimals", "text"),
    [
        (0.125, 2, "0.13"),
        (0.12499999, 2, "0.13"),
        (-0.001, 2, "0.00"),
        (-1.5, 2, "−1.50"),
        (1e6, 0, "1,000,000"),
    ],
)
def test_an_answer_is_rounded_as_at_school(value, decimals, text):
    assert str(answer_of(value, decimals)) == text


def test_a_calculation_with_too_few_numbers_is_refused():
    @calculation(n=[1, 2])
    def doubled(n):
        return Problem(f"Twice {n}?", 2 * n, "Add.", Slip(n, "Once."))

    with pytest.raises(AuthoringError, match="doubled has only"):
        exam_variants(doubled, "a seed", 3)
