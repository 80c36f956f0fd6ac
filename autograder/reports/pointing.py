"""A pointer in words. Each sentence says only what the search has checked."""

import re
from typing import Any

from autograder.judging.compare import distinct
from autograder.judging.pointer import Difference, Pointer
from autograder.judging.verdict import Verdict

_OPENINGS = {
    "change": "The mistake seems to be in {lines}.",
    "unused": "In {first}, a result is computed and never used.",
    "shared": "In {first}, one object is shared where several seem to be meant.",
    "early": "{First} returns before the loop is done.",
    "order": "{Lines} may not run at the right moment.",
    "missing": "A step seems to be missing near {lines}.",
    "needless": "{First} seems to do harm.",
    "taken": "{First} takes a value that is not the one needed there.",
    "raised": "{First} raises the error.",
    "parameter": "Look at how {lines} the parameters.",
    "changed": "{First} changes an input.",
    "device": "A tensor is made on the CPU in {lines}.",
    "dtype": "The result gets its dtype in {lines}.",
    "gradient": "The gradient is cut in {lines}.",
}
_DIFFERENCES = {
    "factor": "{It} is {amount} times what it should be, throughout.",
    "offset": "{It} is off by {amount}, throughout.",
    "swapped": "{It} has the right numbers, with two axes swapped.",
    "order": "{It} has the right numbers, in another order.",
    "shifted": "{It} has the right entries, shifted by one place.",
    "axis": "{It} adds up to 1 along another axis than it should.",
    "masked": "{It} is wrong only at masked places.",
    "opposite": "{It} is True where it should be False, and False where it should be True.",
    "shape": "{It} has shape {yours}, where a right answer has {right}.",
}
_PRAISE = re.compile(r"\b(is|are) right\b(?=[^.]*, but )")
MORE = "That alone does not account for all that fails, so there may be more. Mend it, and check again."


def diagnosis_heading(verdict: Verdict) -> str:
    return "Diagnosis, in part" if _is_partial(verdict) else "Diagnosis"


def explanations(verdict: Verdict) -> list[str]:
    """An explanation may say what is right, and that is known only where its mistake is the only one."""
    texts = list(verdict.mistakes.values())
    return [_PRAISE.sub("may be right", text) for text in texts] if _is_partial(verdict) else texts


def _is_partial(verdict: Verdict) -> bool:
    is_searched = bool(verdict.pointer and verdict.pointer.mistakes)
    return verdict.is_unexplained or len(verdict.mistakes) > 1 or is_searched


def opening(pointer: Pointer) -> str:
    first = pointer.places[0][1]
    if pointer.kind in ("value", "first"):
        if pointer.is_first:
            return f"Your values agree with a right answer until line {first}. It is the first that does not:"
        return f"At line {first}, your values differ from those of a right answer:"
    words = {"first": f"line {first}", "lines": _lines(pointer.lines)}
    if pointer.kind == "parameter":
        words["lines"] += " makes" if len(pointer.lines) == 1 else " make"
    return _OPENINGS[pointer.kind].format(
        **words, **{key.title(): text.capitalize() for key, text in words.items()}
    )


def findings(verdict: Verdict) -> list[str]:
    """The sentences that go under the code."""
    if not (pointer := verdict.pointer):
        return [MORE] if verdict.is_unexplained else []
    it = f"`{pointer.name}`" if pointer.name else "the value there"
    right = " and ".join(f"`{name}`" for name in pointer.right if name != pointer.name)
    found = [f"{right} {'are' if ' and ' in right else 'is'} right."] if right else []
    if pointer.kind in ("value", "taken"):
        mended = it if pointer.name else f"value in line {pointer.places[0][1]}"
        cured = "a failing case would pass" if pointer.has_more else "the result would be right too"
        found.append(f"With a right {mended}, {cured}.")
    if pointer.difference:
        found += _difference(pointer.difference, it, pointer.label)
    others = [line for line in pointer.lines if line != pointer.places[0][1]]
    if others and pointer.kind in (
        "value",
        "first",
        "taken",
        "raised",
        "changed",
        "unused",
        "shared",
        "needless",
    ):
        found.append(f"The cause may also lie in {_lines(others)}.")
    if pointer.is_whole:
        found.append("One small change is enough to mend what fails.")
    elif pointer.has_more or verdict.is_unexplained:
        found.append(MORE)
    return found


def _difference(difference: Difference, it: str, label: str) -> list[str]:
    yours, right = _numbers(difference.yours, difference.right)
    said = _DIFFERENCES.get(difference.how, "").format(
        It=it[0].upper() + it[1:], amount=f"{difference.amount:.4g}", yours=yours, right=right
    )
    if difference.how in ("shape", "swapped", "order", "opposite"):
        return [said]
    return [*filter(None, [said]), f"In the case “{label}”, yours has {yours} where {right} is expected."]


def _numbers(yours: Any, right: Any) -> tuple[str, str]:
    are_real = isinstance(yours, float) and isinstance(right, float)
    return distinct(yours, right) if are_real else (str(yours), str(right))


def _lines(numbers: list[int]) -> str:
    *rest, last = map(str, numbers)
    return f"lines {', '.join(rest)} and {last}" if rest else f"line {last}"
