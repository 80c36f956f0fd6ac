"""What a class's marks say about the teaching."""

import math
import statistics
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from autograder.grading.results import ClassResults, ExerciseMark, StudentMark

if TYPE_CHECKING:
    from autograder.authoring.sections import Section

_MAX_BARS = 21


@dataclass(frozen=True)
class Spread:
    """One exercise. `kinds` counts full, some and none; `groups` who passed each; `troubles` other statuses."""

    mean: float
    kinds: Counter[str]
    groups: dict[str, int]
    troubles: list[tuple[str, int]]
    section: "Section | None"


@dataclass(frozen=True)
class Finding:
    exercise: str
    mistake: str
    students: list[str]
    section: "Section | None"


@dataclass(frozen=True)
class Cluster:
    """Students with no named mistake who went wrong in one place. `quotes` are their commonest lines there."""

    exercise: str
    students: list[str]
    quotes: list[tuple[str, int]]
    groups: list[str]


@dataclass(frozen=True)
class Summary:
    """`run` is how many submissions were run. `sections` has each with the number of students it concerns."""

    run: int
    mean: float
    median: float
    histogram: dict[int, int]
    exercises: dict[str, Spread]
    mistakes: list[Finding]
    sections: "list[tuple[Section, int]]"
    unnamed: int
    clusters: list[Cluster]


def summarise(results: ClassResults, sections: "Mapping[str, Mapping[str, Section]]") -> Summary:
    scores = [
        student.score
        for student in results.students
        if student.status == "graded" and student.score is not None
    ]
    run = [student for student in results.students if student.exercises]
    made: dict[tuple[str, str], list[str]] = {}
    for student in run:
        for name, mark in student.exercises.items():
            for mistake in mark.mistakes:
                made.setdefault((name, mistake), []).append(student.student_id)
    mistakes = [Finding(name, m, who, sections.get(name, {}).get(m)) for (name, m), who in made.items()]
    mistakes.sort(key=lambda finding: -len(finding.students))
    concerned: dict[Section, set[str]] = {}
    for finding in mistakes:
        if finding.section:
            concerned.setdefault(finding.section, set()).update(finding.students)
    return Summary(
        run=len(run),
        mean=statistics.fmean(scores or [0]),
        median=statistics.median(scores or [0]),
        histogram=_histogram(scores, results.max_score),
        exercises={
            name: _spread([student.exercises[name] for student in run], sections.get(name, {}).get(""))
            for name in (results.max_points if run else ())
        },
        mistakes=mistakes,
        sections=sorted(
            ((section, len(who)) for section, who in concerned.items()), key=lambda pair: -pair[1]
        ),
        unnamed=sum(m.status == "failed" and not m.mistakes for s in run for m in s.exercises.values()),
        clusters=sorted(
            (cluster for name in results.max_points for cluster in _clusters(name, run)),
            key=lambda cluster: -len(cluster.students),
        ),
    )


def _clusters(exercise: str, students: list[StudentMark]) -> list[Cluster]:
    """Those who share a trait, directly or through another, are one cluster."""
    marks = {
        s.student_id: m
        for s in students
        if (m := s.exercises[exercise]).status == "failed" and not m.mistakes
    }
    import networkx  # It is slow to import, and a notebook's checks have no use for it.

    graph = networkx.Graph((who, (trait,)) for who, mark in marks.items() for trait in mark.traits)
    found = []
    for component in networkx.connected_components(graph):
        who = sorted(component & marks.keys())
        quotes = Counter(marks[one].quote for one in who if marks[one].quote).most_common(3)
        lost = [group for group in marks[who[0]].groups if not any(marks[one].groups[group] for one in who)]
        found.append(Cluster(exercise, who, quotes, lost))
    return found


def _histogram(scores: list[float], most: float) -> dict[int, int]:
    most = max([most, *scores])
    width = next(
        w for power in range(12) for w in (10**power, 2 * 10**power, 5 * 10**power) if most / w < _MAX_BARS
    )
    counts = Counter(math.floor(score / width) * width for score in scores)
    return {low: counts[low] for low in range(0, math.floor(most) + 1, width)}


def _spread(marks: list[ExerciseMark], section: "Section | None") -> Spread:
    return Spread(
        mean=statistics.fmean(mark.points for mark in marks),
        kinds=Counter(
            "full" if m.status == "passed" else "some" if any(m.groups.values()) else "none" for m in marks
        ),
        groups={
            group: sum(m.status == "passed" or m.groups[group] > 0 for m in marks)
            for group in marks[0].groups
        },
        troubles=Counter(m.status for m in marks if m.status not in ("passed", "failed")).most_common(),
        section=section,
    )
