"""Which of a student's ids are theirs all term. Moodle numbers the participants afresh for each assignment."""

import re
from collections.abc import Sequence


def lasting_ids(student_id: str, aliases: Sequence[str], layout: str) -> list[str]:
    """A worksheet gives the number twice, bare and as in "Participant 7". Work of a doubtful owner ends in "(7)"."""
    ids = list(dict.fromkeys(filter(None, [student_id, *aliases])))
    passing = {student_id} if layout == "moodle" and re.fullmatch(r"\d+|.* \(\d+\)", student_id) else set()
    for number in filter(str.isdecimal, ids):
        label = next((text for text in ids if re.fullmatch(rf"\D+{number}", text)), "")
        if label and (number in passing or re.search("[ /]", label)):
            passing |= {number, label}
    return [text for text in ids if text not in passing and not text.endswith(" (on the roster)")]
