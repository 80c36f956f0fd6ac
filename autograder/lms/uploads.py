"""The grades that this folder has put into uploads, by which to tell them from those typed in the LMS."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from autograder.errors import UserError
from autograder.files import write_atomically

FORMAT = 1
_GRADES = TypeAdapter(dict[str, dict[str, list[float]]])


class Uploads:
    """By column and student, oldest first. Nothing tells which of the files were really uploaded."""

    def __init__(self, out: Path | None = None) -> None:
        self.path, self._grades = out and out / "uploads.json", dict[str, dict[str, list[float]]]()
        if not (self.path and self.path.exists()):
            return
        try:
            content = json.loads(self.path.read_bytes())
            if (version := content["format"]) != FORMAT:
                raise UserError(f"{self.path} has format {version}, and this grader reads format {FORMAT}.")
            self._grades = _GRADES.validate_python(content["grades"])
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"{self.path} is damaged. Delete it: every grade in the gradebook then counts as typed by hand."
            ) from error

    def is_ours(self, column: str, student: str, grade: float | None) -> bool:
        """Once the LMS shows one of ours, going back to an older one is a person's doing."""
        own = self._grades.get(column, {}).get(student, [])
        if grade is None or grade not in own:
            return False
        del own[: own.index(grade)]
        return True

    def note(self, column: str, student: str, grade: float) -> None:
        own = self._grades.setdefault(column, {}).setdefault(student, [])
        if own[-1:] != [grade]:
            own.append(grade)

    def save(self) -> None:
        if self.path:
            write_atomically(self.path, json.dumps({"format": FORMAT, "grades": self._grades}))
