"""From clues to at most three lines, or to none: a wrong pointer costs a student more than no pointer."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autograder.judging.pointer import MAX_LINES
from autograder.locating.program import Place
from autograder.locating.weights import WEIGHTS

WORTH_MARKING = 0.005  # The least chance of a marked statement.
SURE_ENOUGH = 0.8  # The least chance that the wrong statement is among them.
SURE_ALONE = 0.9  # The chance above which a statement with the next clues is marked by itself.
_PINNED = {"a landmark cures real numbers", "a landmark cures, and no other line is strange"}

# A change in such a statement has been seen to work, so it is marked however unlikely it looks.
_WOULD_DO = {
    "an edit mends all",
    "makes a value that an edit wraps",
    "feeds a list that an edit wraps",
    "another telling landmark cures",
    "makes what another telling landmark cures",
}


@dataclass(frozen=True)
class Suspect:
    """A statement's lines, the one with most clues first, and the clues of them all."""

    places: list[Place]
    clues: set[str]


def likeliest(suspects: Sequence[Suspect], weights: Mapping[str, float] = WEIGHTS) -> list[Place]:
    """A statement's score is the sum of its clues' weights, and a softmax turns the scores into chances."""
    odds = [math.exp(math.fsum(weights.get(name, 0) for name in suspect.clues)) for suspect in suspects]
    marked: list[Place] = []
    total, covered, is_pinned = sum(odds), 0.0, False
    for own, suspect in sorted(zip(odds, suspects, strict=True), key=lambda pair: -pair[0]):
        is_needed = own >= WORTH_MARKING * total and not (is_pinned and covered >= SURE_ALONE * total)
        if len(marked) < MAX_LINES and (is_needed or suspect.clues & _WOULD_DO):
            is_pinned |= not marked and suspect.clues >= _PINNED
            marked, covered = marked + suspect.places, covered + own
    return marked[:MAX_LINES] if covered >= SURE_ENOUGH * total else []
