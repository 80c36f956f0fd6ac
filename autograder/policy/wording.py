"""An assignment's deadline and the late policy, as a student reads them."""

import math

from autograder.policy.course_file import Course


def deadline_lines(course: Course, assignment: str, emphasis: str = "") -> list[str]:
    """Nobody's extension or accommodation is among them. `intake/written.py` knows them by their first words."""
    if not (due := course.terms(assignment).due):
        return []
    zone = f"{due.tzinfo} time" if due.tzinfo is course.timezone else f"{due:%Z}"
    lines = {"Due": f"{due:%A}, {due.day} {due:%B %Y}, at {due:%H:%M} ({zone})."}
    if rules := _late_rules(course):
        lines["Late work"] = " ".join(rules)
    return [f"{emphasis}{heading}:{emphasis} {text}" for heading, text in lines.items()]


def _late_rules(course: Course) -> list[str]:
    if not (late := course.late):
        return []
    rules = []
    if late.percent_per_day and late.zero_after_days >= 1:
        rules.append(f"Each 24 hours begun costs {late.percent_per_day:g}% of the assignment's points.")
    if late.zero_after_days < 1:
        rules.append("It earns nothing.")
    elif late.zero_after_days < math.inf:
        rules.append(f"After {_count(math.floor(late.zero_after_days), 'day')}, it earns nothing.")
    if late.grace_minutes:
        rules.append(f"It is on time for {_count(late.grace_minutes, 'minute')} after the deadline.")
    if course.totals.late_days:
        rules.append(
            f"You have {_count(course.totals.late_days, 'free late day')} for the term. They are used in the order "
            "of the deadlines, and give the points back in your total."
        )
    return rules


def _count(number: float, thing: str) -> str:
    return f"{number:g} {thing}{'s' * (number != 1)}"
