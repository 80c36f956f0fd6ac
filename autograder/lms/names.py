"""Comparing the name in a download, from which the LMS has taken some characters, with that in a roster."""

import html
import unicodedata

import regex


def label_of(student_id: str, name: str) -> str:
    """How a person is told who it is."""
    return f"{student_id} ({name})" if name not in ("", student_id) else student_id


def name_key(name: str) -> str:
    """The same for "Last, First" as for "First Last"."""
    return " ".join(sorted(regex.findall(r"\w+", unicodedata.normalize("NFC", name).casefold())))


def is_same_person(filed_as: str, name: str) -> bool:
    """Either may lack a middle name, and Canvas runs the parts together."""
    ours, theirs = _parts(filed_as), _parts(name)
    is_within = bool(ours and theirs) and (set(ours) <= set(theirs) or set(theirs) <= set(ours))
    return is_within or sorted("".join(ours)) == sorted("".join(theirs))


def moodle_key(name: str) -> str:
    """What is left of a name in the name of a folder."""
    kept = regex.sub(r"""[\x00-\x1f&<>"`|':\\/]""", "", unicodedata.normalize("NFC", name).replace("_", " "))
    return " ".join(kept.split())


def moodle_keys(group: str) -> set[str]:
    """A group's name is made fit for HTML first, so `R&D` may come out as `Ramp;D`."""
    plain = html.unescape(group)
    forms = (group, plain, html.escape(plain, quote=False), regex.sub(r"<[^<>]*>", "", plain))
    return {moodle_key(form) for form in forms} - {""}


def canvas_key(name: str) -> str:
    return regex.sub(r"[\W_]", "", unicodedata.normalize("NFC", name.lower()).casefold())


def _parts(name: str) -> list[str]:
    bare = regex.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", moodle_key(name).casefold()))
    return regex.findall(r"\w+", bare)
