"""Cutting code and prose into small features, which two texts either share or do not."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate
from zlib import crc32

from autograder.similarity.flow import Value, values_in

_WORD = re.compile(r"[^\W_]+")
_STRING_OR_COMMENT = re.compile(r'''#.*|"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"[^"\n]*"|'[^'\n]*\'''')
_NAME = re.compile(r"(?<![.\w])[^\W\d]\w*")
_PHRASE = 3  # Words.
_MEANING_DEPTH, _SPELLING_DEPTH = 3, 2


@dataclass(frozen=True, slots=True)
class Span:
    """Some characters of a text, with the features that they belong to. Code has `spellings` beside those."""

    start: int
    end: int
    features: Collection[int]
    spellings: Collection[int] = ()


def features_of(spans: Collection[Span]) -> set[int]:
    return {feature for span in spans for feature in span.features}


def spellings_of(spans: Collection[Span]) -> set[int]:
    """With the features, so that two texts are alike in these only if they are alike in both."""
    return features_of(spans) | {spelling for span in spans for spelling in span.spellings}


def phrases(text: str) -> list[int]:
    """Each run of three words, whatever its case and its punctuation."""
    words = [_number(word) for word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold())]
    return _runs(words)


def phrase_spans(text: str, offset: int = 0) -> list[Span]:
    words = list(_WORD.finditer(text))
    runs = _runs([_number(unicodedata.normalize("NFKC", word[0]).casefold()) for word in words])
    spans = []
    for place, word in enumerate(words):
        own = runs[max(0, place - _PHRASE + 1) : place + 1]
        spans.append(Span(offset + word.start(), offset + word.end(), own))
        if place:  # The gap belongs to the runs that cross it.
            crossing = runs[max(0, place - _PHRASE + 1) : place]
            spans.append(Span(offset + words[place - 1].end(), offset + word.start(), crossing))
    return spans


def comment_spans(code: str) -> list[Span]:
    """The phrases of comments, docstrings and messages."""
    found = (m for m in _STRING_OR_COMMENT.finditer(code) if " " in m[0])
    return [span for m in found for span in phrase_spans(m[0], m.start())]


def comment_phrases(code: str) -> set[int]:
    return {phrase for text in _STRING_OR_COMMENT.findall(code) if " " in text for phrase in phrases(text)}


def chosen_names(code: str, exercise: str, given: Collection[str]) -> set[int]:
    names = set(_NAME.findall(_STRING_OR_COMMENT.sub("", code)))
    return {_number(f"{exercise} {name}") for name in names if name not in given}


def structure_spans(code: str, exercise: str, vocabulary: Collection[str]) -> list[Span]:
    """Each value, by what it is made of, one to three steps back. Code that does not parse is taken as words."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            values = values_in(ast.parse(code), exercise, vocabulary)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return phrase_spans(code)
    meant, spelled = _digests(values, _MEANING_DEPTH, False), _digests(values, _SPELLING_DEPTH, True)
    lines = code.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def place(line: int | None, byte: int | None) -> int:
        row = min(line or 1, len(lines)) - 1
        return starts[row] + len(lines[row].encode(errors="replace")[:byte].decode(errors="ignore"))

    spans = []
    for value in (value for value in values if value.parts):
        start = end = 0  # A branch or a loop makes values that are written nowhere.
        if node := value.node:
            start, end = place(node.lineno, node.col_offset), place(node.end_lineno, node.end_col_offset)
        spans.append(Span(start, end, meant[value][1:], spelled[value][1:]))
    return spans


def _digests(values: list[Value], depth: int, as_spelled: bool) -> dict[Value, list[int]]:
    """For each value, a digest of what lies within 0, 1, … `depth` steps of it."""
    digests: dict[Value, list[int]] = {}
    for value in values:
        label = _number(value.meaning + value.spelling if as_spelled else value.meaning)
        digests[value] = own = [label]
        for steps in range(depth):
            parts = [digests[part][steps] for part in value.parts]
            own.append(hash((label, *(sorted(parts) if value.is_unordered else parts))) if parts else label)
    return digests


def _runs(words: list[int]) -> list[int]:
    return list(map(hash, zip(*(words[place:] for place in range(_PHRASE)), strict=False)))


def _number(text: str) -> int:
    """Python's own hash of a string differs from one process to the next."""
    return crc32(text.encode(errors="replace"))
