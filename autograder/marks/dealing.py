"""Sharing the written answers among markers, and keeping each marker's sheet up to date."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.files import write_atomically
from autograder.grading.journal import digest
from autograder.grading.results import ClassResults, StudentMark
from autograder.lms.sheets import Sheet, as_text, csv_text, heading_key, number_in, number_text
from autograder.marks.entries import Students, answer_id, shortened, shown
from autograder.marks.merging import Answers
from autograder.marks.returns import read_return
from autograder.marks.sheet import FORMAT
from autograder.policy.habits import Habits

COLUMNS = ["student_id", "item", "name", "max_points", "points", "comment", "answer", "assignment", "format"]
COLUMNS += ["answer_id"]

_ADDRESS = r"[\w.+-]{3,64}@[\w.-]{2,100}\.(?:edu|com|org|net|[a-z]{2})"  # And not q@k.T.
_FILES = re.compile(r"(?<=\(Also handed in, and not shown here: ).*(?=\.\))")

Share = dict[str, list[str]]  # By question, the students whose answers one marker reads.


def code_of(results: ClassResults, student_id: str) -> str:
    """Stands for a student whose name is hidden. It is another in each assignment, and cannot be guessed."""
    return "s" + digest([results.seed_digest, results.assignment, student_id])[:8]


def hider(student: StudentMark) -> Callable[[str], str]:
    """Takes a student's own names out of what they wrote. A short number, or `max`, could be part of the answer."""
    ids = [text for own in (student.student_id, *student.aliases) for text in (own, own.partition("@")[0])]
    parts = [part for part in re.findall(r"[^\W\d_]+", student.name) if part[1:]]
    wholes = [*ids, student.name * (len(parts) != 1), " ".join(reversed(parts)) * (len(parts) > 1)]
    wholes = [text for text in wholes if len(text) >= (5 if text.isdecimal() else 3)]
    choices = [f"(?i:{re.escape(text)})" for text in sorted(wholes, key=len, reverse=True)]
    choices += [
        form for part in parts for form in (part.capitalize(), part.upper(), part[0].upper() + part[1:])
    ]
    names = re.compile(rf"(?<![^\W_])(?:{'|'.join([_ADDRESS, *choices])})(?![^\W_])")
    return lambda text: names.sub("[name]", _FILES.sub("other files", text))


def deal(
    habits: Habits, questions: Sequence[str], answers: Answers, turns: Mapping[str, int]
) -> dict[str, Share]:
    """Markers who outnumber the questions share them by student."""
    markers, shares = habits.markers, {marker: Share() for marker in habits.markers}
    for number, question in enumerate(questions if markers else ()):
        step = min(len(questions), len(markers))
        team = markers[number % step :: step] if habits.split == "question" else markers
        for who, own in answers.items():
            for marker in team if habits.split == "none" else [team[turns[who] % len(team)]]:
                if own[question] != "":
                    shares[marker].setdefault(question, []).append(who)
    return shares


@dataclass(frozen=True)
class MarkerSheets:
    """A row in which anything was typed stays as it is. If its answer changes, the new one gets a new row."""

    results: ClassResults
    answers: Answers
    students: Students
    hide_names: bool

    def update(self, path: Path, share: Share) -> None:
        sheet = read_return(path, self.results.assignment) if path.exists() else Sheet(path, COLUMNS, [], [])
        header = [*sheet.header, *(heading for heading in COLUMNS if sheet.column(heading) is None)]
        keys, ours = list(map(heading_key, header)), set(map(heading_key, COLUMNS)) - {"points", "comment"}
        before = [[*row, *[""] * (len(header) - len(row))] for row in sheet.rows]

        def identity(row: list[str]) -> tuple[str | None, str, str]:
            who, item, answer = (row[keys.index(key)].strip() for key in ("studentid", "item", "answerid"))
            return self.students.find(who), item.casefold(), answer

        offered = {
            identity(row): row for row in ([own.get(key, "") for key in keys] for own in self._rows(share))
        }
        rows = []
        for row in before:
            fresh = offered.pop(identity(row), None)
            if any(cell.strip() for key, cell in zip(keys, row, strict=True) if key not in ours):
                rows.append([cell if number_in(cell) is not None else as_text(cell) for cell in row])
            elif fresh:
                rows.append(fresh)
        if (rows := [*rows, *offered.values()]) != before or not path.exists():
            write_atomically(path, "\ufeff" + csv_text([header, *rows]))

    def _rows(self, share: Share) -> list[dict[str, str]]:
        rows, by_id = [], {student.student_id: student for student in self.results.students}
        for question, owners in share.items():
            own = []
            for who in owners:
                answer, student = shown(self.answers[who][question]), by_id[who]
                own.append(
                    {
                        "studentid": code_of(self.results, who) if self.hide_names else as_text(who),
                        "item": question,
                        "name": "" if self.hide_names else as_text(student.name),
                        "maxpoints": number_text(self.results.question_points[question]),
                        "answer": shortened(hider(student)(answer) if self.hide_names else answer),
                        "assignment": self.results.assignment,
                        "format": str(FORMAT),
                        "answerid": answer_id(answer),
                    }
                )
            rows += sorted(own, key=lambda row: row["studentid"])
        return rows
