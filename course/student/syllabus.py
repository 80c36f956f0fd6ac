"""The course's assignments, as they are needed to tell that a file is another one's."""

from collections.abc import Collection

from autograder.intake.strays import Syllabus
from course.catalog import listings


def syllabus_of(assignment: str, exercises: Collection[str]) -> Syllabus:
    others = {
        f"assignment {other.id} ({other.title})": [exercise.id for exercise in other.exercises]
        for other in listings()
        if other.id != assignment
    }
    return Syllabus(assignment, exercises, others)
