"""A chapter's quiz, in a real browser."""

import json

import pytest
from playwright.sync_api import expect

from course.site.book import BOOK
from solutions.quizzes.loading import load_quiz
from solutions.quizzes.variants import page_variants

pytestmark = pytest.mark.xdist_group("book")

CHAPTER, KEY = "03_self_attention", "transformers-quiz-03"
QUESTIONS = {question.id: question for question in load_quiz("03").questions}

REFUSE = "(key) => { Storage.prototype.setItem = (name) => { if (name === key) throw new Error('full'); }; }"
TYPESET = (
    "() => [...document.querySelectorAll('.quiz-live .math')].every((m) => m.firstChild.tabIndex === -1)"
)

NUMBERS = {
    **{
        text: [0.5]
        for text in ["0.5", "0,5", ".5", "1/2", " 1 / 2 ", "50%", "+0.50", "5e-1", "0,500", "= 0.5", "０．５"]
    },
    **{text: [-0.25] for text in ["-0.25", "−0,25", "- 1/4", "1/-4"]},
    **{
        text: [1024]
        for text in ["1024", "1 024", "1\u202f024", "1'024", "1_024", "1024.", "1,024.0", "1.024,0"]
    },
    **{text: [1.024, 1024] for text in ["1,024", "1.024"]},
    **{text: [1843200] for text in ["1,843,200", "1.843.200"]},
    **{text: [] for text in ["", "half", "1/0", "1,2,3", "1..2", "0x10", "2²", "1 2", "1 1/2", "<b>1</b>"]},
}
SHAPES = {
    **{
        text: [[2, 3]]
        for text in ["(2, 3)", "2x3", "2 × 3", "2,3", "[2 3]", "2*3", "2 X 3", "torch.Size([2, 3])"]
    },
    **{text: [] for text in ["", "()", "2.5, 3", "(batch, 3)", "2,,3", "-2, 3"]},
}


def kept(page):
    return json.loads(page.evaluate("(key) => localStorage[key]", KEY))


def shown(page, name):
    return page_variants(QUESTIONS[name])[kept(page)["states"][name]["variant"]]


def enter(page, name, text):
    page.locator(f"#quiz-{name} input").fill(text)
    page.keyboard.press("Enter")
    return page.locator(f"#quiz-{name} .quiz-feedback")


def test_numbers_and_shapes_are_read_as_people_type_them(browser):
    with browser.new_page() as page:
        page.add_script_tag(path=BOOK / "extension/static/quiz/typed.js")
        for kind, cases in [("number", NUMBERS), ("shape", SHAPES)]:
            read = page.evaluate(
                "([kind, texts]) => texts.map((text) => Typed.read(kind, text))", [kind, [*cases]]
            )
            assert dict(zip(cases, read, strict=True)) == cases


def test_a_round_by_keyboard_is_scored_kept_and_printed(visit):
    page = visit(CHAPTER)
    score = page.locator(".quiz-total p")
    expect(page.locator("#quiz-scaling fieldset")).to_have_attribute(
        "aria-label", "Question 1 of 7 Why are the scores divided by the root of d sub k?"
    )
    page.locator(".quiz input").first.focus()
    for name, is_meant in [
        ("scaling", False),
        ("symmetric-scores", True),
        ("shuffled", True),
        ("zero-score", True),
    ]:
        variant = shown(page, name)
        place = variant.right if is_meant else (variant.right + 1) % 4
        for key in ["Space", *["ArrowDown"] * place, "Tab", "Enter"]:
            page.wait_for_function(TYPESET)
            page.keyboard.press(key)
        feedback = page.locator(f"#quiz-{name} .quiz-feedback")
        expect(feedback).to_be_focused()
        expect(feedback).to_contain_text("Right." if is_meant else "Not right.")
        expect(feedback).to_contain_text(variant.options[place].reason.rpartition("$")[2])
        page.wait_for_function(TYPESET)
        page.keyboard.press("Tab")

    expect(enter(page, "scaled-weight", "<img src=x>")).to_contain_text("has not been marked")
    expect(score).to_have_text("Score: 3 of 7, with 3 to go.")
    typed = str(shown(page, "scaled-weight").answer).replace(".", ",")
    expect(enter(page, "scaled-weight", typed)).to_contain_text("Right. Dividing by")
    first = shown(page, "masked-output")
    expect(enter(page, "masked-output", str(first.slip))).to_contain_text(first.slip_reason)
    page.locator("#quiz-masked-output").get_by_text("Try other numbers").click()
    assert (second := shown(page, "masked-output")) != first
    expect(enter(page, "masked-output", str(second.answer))).to_contain_text("Right.")
    expect(page.locator(".quiz .math:not(:has(mjx-container))")).to_have_count(0)
    draft = "x".join(map(str, shown(page, "output-shape").answer.sizes))
    page.locator("#quiz-output-shape input").fill(draft)

    page.reload()
    expect(score).to_have_text("Score: 4 of 7, with 1 to go.")
    expect(page.locator("#quiz-scaling.is-wrong input:checked")).to_be_disabled()
    page.locator("#quiz-output-shape input").press("Enter")
    expect(score).to_have_text("Score: 5 of 7. Your best: 5.")
    page.get_by_text("Start again").click()
    expect(score).to_have_text("Score: 0 of 7, with 7 to go. Your best: 5.")

    page.emulate_media(media="print")
    expect(page.locator(".quiz :is(input, button):visible")).to_have_count(0)
    expect(page.locator(".quiz-paper > ol > li:visible")).to_have_count(7)
    expect(page.locator(".quiz-key")).to_contain_text(
        f"5: {page_variants(QUESTIONS['scaled-weight'])[0].answer}"
    )


def test_progress_that_is_stale_damaged_later_or_refused_does_no_harm(visit):
    page = visit(CHAPTER)
    score = page.locator(".quiz-total p")

    def stored(text):
        """As another tab would."""
        script = "([key, text]) => { localStorage[key] = text; dispatchEvent(new StorageEvent('storage', { key })); }"
        page.evaluate(script, [KEY, text])

    progress = kept(page)
    for state in progress["states"].values():
        state["point"] = True
    progress["states"]["scaling"]["digest"] = "since edited"
    stored(json.dumps(progress))
    expect(score).to_have_text("Score: 6 of 7, with 1 to go.")
    stored("{not json")
    expect(score).to_have_text("Score: 0 of 7, with 7 to go.")
    page.evaluate(REFUSE, KEY)
    expect(enter(page, "scaled-weight", "7")).to_contain_text("Not right.")
    expect(score).to_contain_text("store nothing")
    page.reload()
    stored('{"version": 2}')
    enter(page, "scaled-weight", "7")
    expect(score).to_contain_text("version 2")
    assert kept(page) == {"version": 2}
