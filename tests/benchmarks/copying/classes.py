"""A synthetic class: each draws an approach, idioms, names, comments and sentences from a model-written pool."""

import ast
import random
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from autograder.authoring.notebooks import student_notebook

HERE = Path(__file__).parent
NAMES = {role: names.split() for role, names in tomllib.loads((HERE / "names.toml").read_text()).items()}
RESERVED = {"x", "q", "k", "v", "dim", "mask", "tokens", "pair", "text", "ids", "ranks", "real", "context"}


@dataclass(frozen=True)
class Paper:
    code: dict[str, str]
    writing: dict[str, str]
    is_script: bool = False
    cell_order: int = 0  # A seed, if the cells are shuffled.


@cache
def pool_of(number):
    """With the answers that were written to measure the search for a wrong line, as the rarest approaches."""
    pool = tomllib.loads((HERE / f"{number}.toml").read_text(encoding="utf-8"))
    for file in (HERE.parent / "fresh" / name / f"{number}.toml" for name in ("tuning_2", "tuning_1")):
        for answer in tomllib.loads(file.read_text(encoding="utf-8"))["answers"]:
            pool["code"][answer["exercise"]].append(answer["source"])
    return pool


def favouring_the_first(options, rng):
    return rng.choices(options, [1 / rank for rank in range(1, len(options) + 1)])[0]


def drawn(template, rng):
    count = 1
    while count:
        template, count = re.subn("«([^«»]*)»", lambda m: favouring_the_first(m[1].split("¦"), rng), template)
    return template


def independent(number, rng):
    pool, names, code = pool_of(number), {}, {}

    def name_for(role):
        while role[1] not in names:
            if (name := favouring_the_first(NAMES[role[1]], rng)) not in {*names.values(), *RESERVED}:
                names[role[1]] = name
        return names[role[1]]

    talkativeness = rng.choice([0, 0, 0.3, 0.8])
    for exercise, approaches in pool["code"].items():
        if code and rng.random() < 0.04:
            continue
        names.clear()
        source = re.sub(r"\$(\w+)", name_for, drawn(favouring_the_first(approaches, rng), rng))
        lines = [line for line in source.split("\n") if line.strip()]
        for comment in pool["comments"][exercise]:
            if rng.random() < talkativeness:
                place = rng.randrange(1, len(lines))
                lines.insert(place, re.match(" *", lines[place])[0] + "# " + drawn(comment, rng))
        ast.parse(code.setdefault(exercise, "\n".join(lines)))
    writing = {
        question: " ".join(drawn(sentence, rng) for sentence in sentences if rng.random() < 0.85)
        for question, sentences in pool["writing"].items()
        if rng.random() < 0.85
    }
    return Paper(code, writing)


def hand_in(paper, assignment, folder, student):
    import jupytext
    import nbformat

    answers = paper.code | {f"question-{name}": text for name, text in paper.writing.items()}
    notebook = nbformat.from_dict(nbformat.v4.reads(_blank(assignment)))
    for cell in notebook.cells:
        label = cell.metadata.get("nbgrader", {}).get("grade_id", "")
        cell.source = answers.get(label.removeprefix("answer-"), cell.source)
    if paper.cell_order:
        places = [i for i, cell in enumerate(notebook.cells) if cell.source in paper.code.values()]
        cells = random.Random(paper.cell_order).sample([notebook.cells[i] for i in places], len(places))
        for place, cell in zip(places, cells, strict=True):
            notebook.cells[place] = cell
    text = jupytext.writes(notebook, "py:percent") if paper.is_script else nbformat.v4.writes(notebook)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{student}.{'py' if paper.is_script else 'ipynb'}").write_text(text, encoding="utf-8")


_blank = cache(student_notebook)
