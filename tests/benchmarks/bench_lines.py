"""How often the check finds the wrong line, on mistakes that it has no name for.

    python tests/benchmarks/bench_lines.py [--tuning] [--show] [--origin NAME] [--every N] [FILE ...]

Without files, it measures the planted faults. About half of those are held out, and are the ones measured unless
--tuning is given: do not change the method to suit them. `planted.from_file` says what a FILE holds.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parents[2]))

from autograder.judging.verdict import judge
from autograder.locating.limits import Overrun, until
from autograder.locating.search import SECONDS, search
from autograder.running.loading import execute, file_name
from autograder.running.runner import run_jobs, undisturbed, warm_up
from course.catalog import public_kit
from solutions.assignments import load_assignments
from tests.benchmarks.planted import fresh, from_file, in_variants, listed

EXERCISES = {
    exercise.id: exercise
    for assignment in load_assignments()
    for exercise in assignment.exercises
    if exercise.locates
}
IMPORTS = {e.id: assignment.imports for assignment in load_assignments() for e in assignment.exercises}


def notebook_names(exercise):
    """What the notebook's first cell imports, and the reference's own companions."""
    return execute(IMPORTS[exercise], {}) | EXERCISES[exercise].names()


def all_planted():
    cases = [case for e in EXERCISES.values() for case in (*listed(e), *in_variants(e, 6))]
    return cases + [
        case for path in sorted(Path(__file__).with_name("fresh").glob("*/*.toml")) for case in fresh(path)
    ]


def failing(case):
    """The kit without its known mistakes, and the answer's names. None if the answer passes or does not finish."""
    kit = replace(public_kit(case.exercise), mistakes=[])
    try:
        with undisturbed(), until(time.thread_time() + 3, [file_name(case.source)]):
            names = execute(case.source, notebook_names(case.exercise))
            verdict = judge(kit, run_jobs(kit.id, names, kit.jobs, kit.barred))
    except Overrun:
        return None
    return (kit, names) if verdict.status == "failed" else None


def is_named(case, names):
    """Whether the list of known mistakes, switched on again, has one that behaves as this answer does."""
    kit = public_kit(case.exercise)
    return bool(judge(kit, run_jobs(kit.id, names, kit.jobs, kit.barred)).mistakes)


def measured(case):
    """The pointer, the seconds that it took, and whether the mistake has a name."""
    if not (answer := failing(case)):
        return None
    start = time.thread_time()
    with undisturbed():
        pointer = search(*answer, SECONDS)
    return pointer, time.thread_time() - start, is_named(case, answer[1])


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="*")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--show", action="store_true", help="print each miss")
    parser.add_argument("--origin", choices=["listed", "variant", "fresh"])
    parser.add_argument("--every", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(1)
    warm_up()
    if options.files:
        cases = [case for path in options.files for case in from_file(path, Path(path).stem)]
    else:
        cases = [case for case in all_planted() if case.is_held_out != options.tuning]
        cases = [case for case in cases if options.origin in (None, case.origin)]
    counts, times = defaultdict(Counter), []
    for case in cases[:: options.every]:
        row = counts[case.origin, case.faults]
        if not (result := measured(case)):
            if options.show and case.faults:
                print("passes", case.id, flush=True)
            row["passes"] += 1
            continue
        pointer, seconds, has_name = result
        lines = pointer.lines if pointer else []
        outcome = "silent" if not lines else "found" if set(lines) & set(case.wrong_lines) else "wrong"
        row.update(
            {outcome: 1, "failing": 1, "lines": len(lines), "or named": int(has_name or outcome == "found")}
        )
        times.append(seconds)
        if options.show and outcome != "found":
            print(
                outcome,
                case.id,
                case.wrong_lines,
                pointer and (pointer.kind, lines),
                f"{seconds:.1f} s",
                flush=True,
            )
    print("answers         faults  passing  failing   found   wrong  silent or named  lines a pointer")
    for (origin, faults), row in sorted(counts.items()):
        shares = "".join(
            f"{row[key] / (row['failing'] or 1):>8.1%}" for key in ("found", "wrong", "silent", "or named")
        )
        size = row["lines"] / (row["found"] + row["wrong"] or 1)
        print(f"{origin:<16}{faults:>6}{row['passes']:>9}{row['failing']:>9}{shares}{size:>8.1f}")
    print(
        "Seconds of CPU time: median {:.2f}, 90th percentile {:.2f}, most {:.2f}".format(
            *np.percentile(times, [50, 90, 100])
        )
    )


if __name__ == "__main__":
    main()
