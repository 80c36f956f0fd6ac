"""`course similar` on synthetic classes: how high disguised copies rank, and what a large class costs.

python tests/benchmarks/bench_similar.py [tuning] [held_out] [running] [rings] [300] [3000]
"""

import csv
import itertools
import random
import resource
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from autograder.cores import usable_cores
from autograder.similarity.pairs import NOTABLE
from course.instructor.comparing import Comparing
from solutions.assignments import load_assignment
from tests.benchmarks.bench_grading import course
from tests.benchmarks.copying.classes import hand_in, independent
from tests.benchmarks.copying.disguises import HELD_OUT, TUNING, copy_of

INDEPENDENT, TOP, CLASSES = 120, 15, 5


def write_class(number, size, kinds, seed, folder, is_ring=False):
    """Returns the kind of each copy, by its pair of ids. In a ring, all are copies of one original."""
    rng, assignment = random.Random(f"{number} {seed}"), load_assignment(number)
    papers = [independent(number, rng) for _ in range(size + len(kinds))]
    ids, copies = [f"student{n:04}" for n in rng.sample(range(len(papers)), len(papers))], {}
    for place, (name, kind) in enumerate(kinds.items()):
        original = 0 if is_ring else place
        papers[size + place] = copy_of(papers[original], papers[size + place], kind, rng)
        copies[frozenset([ids[original], ids[size + place]])] = name
    for paper, student in zip(papers, ids, strict=True):
        hand_in(paper, assignment, folder, student)
    (folder / "SYNTHETIC.txt").write_text("Drawn from a pool of model-written answers.\n")
    return copies


def pairs_in(out):
    with (out / "pairs.csv").open(encoding="utf-8") as file:
        return {frozenset([r["student_a"], r["student_b"]]): float(r["score"]) for r in csv.DictReader(file)}


def compared(number, kinds, seed, is_ring=False, runs_code=False):
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch, "class"), Path(scratch, "out")
        copies = write_class(number, INDEPENDENT, kinds, seed, folder, is_ring)
        comparing = Comparing(
            folder, load_assignment(number), out, lambda line: None, runs_code=runs_code, jobs=usable_cores()
        )
        comparison = comparing.run(lambda total: nullcontext(lambda: None))
        assert not comparing.left_out
        return copies, pairs_in(out), [{work.id for work in group} for group in comparison.groups()]


def ranks(number, kinds, title, seeds, runs_code=False):
    found, missed, notable, by_chance = [], Counter(), 0, 0
    for seed in seeds:
        copies, pairs, _ = compared(number, kinds, seed, runs_code=runs_code)
        top = list(pairs)[:TOP]
        found.append(sum(pair in top for pair in copies))
        missed.update(kind for pair, kind in copies.items() if pair not in top)
        notable += sum(pairs.get(pair, 0) >= NOTABLE for pair in copies)
        by_chance += sum(score >= NOTABLE for pair, score in pairs.items() if pair not in copies)
    print(
        f"Assignment {number}, {title} disguises. Of 10 copies, in the top {TOP}: {found}. Missed: {dict(missed)}"
    )
    print(
        f"  At {NOTABLE} or more: {notable} of {10 * len(found)} copies, and {by_chance} other pairs in all"
    )


def tuning():
    for number in ("03", "09"):
        ranks(number, TUNING, "tuning", range(CLASSES))


def held_out():
    seeds = range(200, 200 + CLASSES)
    ranks("04", TUNING, "tuning", seeds)
    for number in ("03", "09", "04"):
        ranks(number, HELD_OUT, "held-out", seeds)


def running():
    """The first class of each row again, with wrong results compared too."""
    for number in ("03", "09"):
        ranks(number, TUNING, "code run, tuning", [0], runs_code=True)
    ranks("04", HELD_OUT, "code run, held-out", [200], runs_code=True)


def rings():
    for number, size in itertools.product(("03", "09", "04"), (3, 8)):
        copies, pairs, groups = compared(number, dict(list(TUNING.items())[1:size]), "ring", is_ring=True)
        members, count = frozenset().union(*copies), size * (size - 1) // 2
        inside = sum(pair <= members for pair in list(pairs)[: count + 5])
        print(
            f"Assignment {number}, a ring of {size}: {inside} of its {count} pairs are in the top {count + 5}"
        )
        print(f"  Groups, as members and others: {[(len(g & members), len(g - members)) for g in groups]}")


def cost(size):
    with tempfile.TemporaryDirectory() as scratch:
        copies = write_class("03", size - len(TUNING), TUNING, "cost", Path(scratch, "class"))
        for options in [[], ["--run"]] if size <= 300 else [[]]:
            before = cpu_seconds()
            seconds, peak = course(
                scratch, "similar", "class", "--assignment", "03", "--out", "out", *options
            )
            found = sum(pair in copies for pair in list(pairs_in(Path(scratch, "out")))[:TOP])
            page = Path(scratch, "out/similar.html").stat().st_size / 1e6
            print(
                f"{size:,} submissions {options}: {seconds:.0f} s, {cpu_seconds() - before:.0f} s of CPU, "
                f"{peak:.0f} MB. {found} of 10 copies in the top {TOP}. The page is {page:.1f} MB"
            )


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for part in sys.argv[1:] or ["tuning", "held_out", "running", "rings", "300", "3000"]:
        cost(int(part)) if part.isdigit() else {
            "tuning": tuning,
            "held_out": held_out,
            "running": running,
            "rings": rings,
        }[part]()
