"""Telling from their names whose files a download holds, and which system made it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import regex

from autograder.errors import Unreadable, UserError
from autograder.files import decode
from autograder.intake.documents import is_work
from autograder.intake.entries import BROKEN_ZIP, Entry, flaw_of, is_folder, name_of, read, suffix_of, visible
from autograder.lms.times import parse_time


@dataclass(frozen=True)
class Upload:
    """`submitted` has no zone where the download gives none. `feedback_name` is what the system wants back."""

    student_id: str
    entries: list[Entry] = field(default_factory=list)
    name: str = ""
    submitted: datetime | None = None
    flagged_late: bool = False
    feedback_name: str = ""


_CANVAS = regex.compile(  # Its \w takes in combining marks, as Canvas's does and that of `re` does not.
    r"(?:(?P<first>LATE_)?anon_(?P<anon>[A-Za-z0-9]+)|(?P<name>[\w\pN]*?)_(?P<late>LATE_)?(?P<id>\d+))"
    r"_(?:(?P<file>\d+)_.+|text\.html|link\.html)",
    re.DOTALL,
)
_MOODLE = re.compile(r"(?P<name>.*?)_(?:(?P<id>\d+)_)?assignsubmission_(?P<plugin>[a-z]+)(?:_.*)?", re.DOTALL)
_BLACKBOARD = re.compile(
    r"(?P<head>.+?)_(?:attempt|poging)_(?P<time>\d{4}(?:-\d\d){5})(?:_.+|\.txt)", re.DOTALL
)
_BRIGHTSPACE = re.compile(r"(?P<id>\d+)-(?P<other>\d+) - (?P<name>.+?) - (?P<time>.*?\d{4}.*?)(?: - .+)?")


def _canvas(entries: Sequence[Entry]) -> Iterator[Upload]:
    for entry in entries:
        if not is_folder(entry) and (m := _CANVAS.fullmatch(name := name_of(entry))):
            feedback = re.sub(r"(\.[^.]*)?$", ".html", name, count=1)
            late = bool(m["late"] or m["first"])
            yield Upload(m["id"] or f"anon_{m['anon']}", [entry], m["name"] or "", None, late, feedback)


def canvas_file_number(name: str) -> str:
    """Canvas numbers each upload afresh. Empty for a name that is not one of its own."""
    return (m["file"] or "") if (m := _CANVAS.fullmatch(name)) else ""


def _moodle(entries: Sequence[Entry]) -> Iterator[Upload]:
    for entry in entries:
        if m := _MOODLE.fullmatch(name := name_of(entry)):
            folder = name if is_folder(entry) else f"{name[: m.end('plugin')]}_"
            folder = folder.replace(f"_assignsubmission_{m['plugin']}", "_assignsubmission_file")
            yield Upload(m["id"] or m["name"], [entry], m["name"], feedback_name=f"{folder}/feedback.html")


def _blackboard(entries: Sequence[Entry]) -> Iterator[Upload]:
    """Both the title and a username may hold underscores. A receipt settles it, or what all names share."""
    found = [
        (entry, m) for entry in entries if (m := _BLACKBOARD.fullmatch(name_of(entry))) and "_" in m["head"]
    ]
    receipts = {m["head"]: _receipt(entry) for entry, m in found if m[0][m.end("time") :] == ".txt"}
    titles = [head.removesuffix(f"_{who}") for head, (_, who) in receipts.items() if head.endswith(f"_{who}")]
    heads = [m["head"].split("_")[:-1] for _, m in found]
    shared = next((i for i, parts in enumerate(zip(*heads, strict=False)) if len(set(parts)) > 1), None)
    title = titles[0] if titles else "_".join(min(heads, key=len, default=[])[:shared])
    for entry, m in found:
        with suppress(ValueError):
            time = datetime.strptime(m["time"], "%Y-%m-%d-%H-%M-%S")
            files = [] if m[0][m.end("time") :] == ".txt" else [entry]
            who = m["head"].removeprefix(f"{title}_")
            yield Upload(who, files, receipts.get(m["head"], ("", ""))[0], time)


def _receipt(file: Entry) -> tuple[str, str]:
    first = re.match(r"\s*[^:\n]+: *(.*?) *\(([^()\n]+)\)\s*$", _start_of(file), re.MULTILINE)
    return (first[1], first[2]) if first else ("", "")


def _brightspace(entries: Sequence[Entry]) -> Iterator[Upload]:
    found = [(entry, m) for entry in entries if (m := _BRIGHTSPACE.fullmatch(name_of(entry)))]
    ids = brightspace_ids(m[0] for _, m in found)
    for entry, m in found:
        time = parse_time(re.sub(r"\b(\d{1,2})[_ .-]?(\d\d)(?= ?[AP]M$|$)", r"\1:\2", m["time"]))
        folder = m[0][: m.end("time")]
        yield Upload(ids[m[0]], [entry], m["name"], time, feedback_name=f"{folder}/feedback.html")


def brightspace_ids(names: Iterable[str]) -> dict[str, str]:
    """One of the two numbers in a name is the student's, and the other is the same for the whole class."""
    found = [m for name in names if (m := _BRIGHTSPACE.fullmatch(name))]
    key = "other" if len({m["id"] for m in found}) == 1 < len({m["name"] for m in found}) else "id"
    return {m[0]: m[key] for m in found}


def _plain(entries: Sequence[Entry]) -> Iterator[Upload]:
    for entry in entries:
        name = name_of(entry)
        if is_folder(entry):
            yield Upload(name, [entry], submitted=_timestamp(entry))
        elif suffix := suffix_of(name):
            yield Upload(name[: name.lower().rindex(suffix)], [entry])
        elif is_work(entry) or (flaw_of(entry) and not name.startswith("(")):
            yield Upload(re.sub(r"\.\w{1,5}$", "", name), [entry])


def _nbgrader(entries: Sequence[Entry], names: Collection[str]) -> Iterator[Upload]:
    """`names` are what the assignment's folder may be called. Failing those, it holds a notebook so called."""
    students = [(entry, [f for f in visible(entry) if is_folder(f)]) for entry in entries if is_folder(entry)]
    folders = [folder for _, own in students for folder in own]
    present = {name_of(folder) for folder in folders}
    fitting = [name for name in names if name in present][:1] or sorted(
        {name_of(f) for f in folders if any(e.name.removesuffix(".ipynb") in names for e in visible(f))}
    )
    if len(fitting := fitting or sorted(present)) != 1:
        raise UserError(
            f"This nbgrader tree holds the assignments {', '.join(fitting) or '(none)'}. Say which one to grade "
            'with nbgrader_name = "..." under the assignment\'s heading in the course file.'
        )
    for student, own in students:
        for folder in own:
            if name_of(folder) == fitting[0]:
                page = f"{name_of(student)}/{fitting[0]}/feedback.html"
                yield Upload(name_of(student), [folder], submitted=_timestamp(folder), feedback_name=page)


def _timestamp(folder: Entry) -> datetime | None:
    file = next((entry for entry in visible(folder) if entry.name == "timestamp.txt"), None)
    time = parse_time(_start_of(file)) if file else None
    return time and time.replace(tzinfo=time.tzinfo or UTC)


def _start_of(file: Entry) -> str:
    try:
        return decode(read(file, 1_000_000))[0][:1000].replace("\r", "")
    except (Unreadable, OSError, *BROKEN_ZIP):
        return ""


_BY_NAME: dict[str, Callable[[Sequence[Entry]], Iterator[Upload]]] = {
    "moodle": _moodle,
    "blackboard": _blackboard,
    "brightspace": _brightspace,
    "canvas": _canvas,
}
LAYOUTS = ("plain", "canvas", "moodle", "blackboard", "brightspace", "nbgrader")


def recognise(folder_name: str, entries: Sequence[Entry], assignment_names: Collection[str]) -> str:
    """The system whose names most of the entries have."""
    candidates = {id(entry) for upload in _plain(entries) for entry in upload.entries}
    for layout, uploads_of in _BY_NAME.items():
        claimed = {id(entry) for upload in uploads_of(entries) for entry in upload.entries}
        numbers = {re.findall(r"\d+_\d+_|$", entry.name)[0] for entry in entries if id(entry) in claimed}
        if layout == "canvas" and len(numbers) == 1 < len(claimed) and "" not in numbers:
            continue  # No two of Canvas's files have the same numbers, so these are a course's and a year's.
        if claimed and 2 * len(claimed) >= len(claimed | candidates):
            return layout
    inside = [visible(entry) for entry in entries if is_folder(entry)]
    if not inside or len(inside) < len(candidates) or not all(is_folder(e) for own in inside for e in own):
        return "plain"
    folders = [folder for own in inside for folder in own]
    is_stamped = any(entry.name == "timestamp.txt" for folder in folders for entry in visible(folder))
    is_named = bool(folders) and all(any(f.name in assignment_names for f in own) for own in inside)
    return "nbgrader" if folders and (folder_name == "submitted" or is_stamped or is_named) else "plain"


def uploads_in(entries: Sequence[Entry], layout: str, assignment_names: Collection[str]) -> list[Upload]:
    """Files that an instructor added to a download, as ID.ipynb, count too."""
    if layout == "nbgrader":
        return list(_nbgrader(entries, assignment_names))
    uploads = list(_BY_NAME[layout](entries)) if layout in _BY_NAME else []
    claimed = {id(entry) for upload in uploads for entry in upload.entries}
    rest = [entry for entry in entries if id(entry) not in claimed]
    return uploads + [replace(u, submitted=None) if uploads else u for u in _plain(rest)]


def is_paperwork(entry: Entry, layout: str) -> bool:
    """What a system puts into its download besides the students' work."""
    if layout == "blackboard":
        return bool(_BLACKBOARD.fullmatch(name_of(entry)))
    return (layout == "brightspace" and entry.name == "index.html") or (
        layout == "nbgrader" and is_folder(entry)
    )
