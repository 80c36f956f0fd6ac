"""Setting an exam from the course's seed: what `course quiz` does."""

from collections.abc import Callable, Sequence
from pathlib import Path
from string import ascii_uppercase

from autograder.errors import UserError
from autograder.files import write_atomically
from course.instructor.course_files import known_course, open_course
from solutions.quizzes.exports import WRITERS, Exam, Group
from solutions.quizzes.loading import chapters_named, load_quiz
from solutions.quizzes.questions import Calculation
from solutions.quizzes.variants import MOST_VARIANTS, exam_variants

_USUAL_VARIANTS = 20
_USUAL_PAPERS = 4
_NEXT_STEP = {
    "canvas": "In Canvas, choose Settings, Import Course Content, QTI .zip file. The quiz arrives unpublished.",
    "moodle": "In Moodle, import it to the question bank as Moodle XML. Then add one random question from each "
    "category to a quiz.",
    "paper": "Print them from a browser, and keep the key from students.",
}


def write_quiz(
    chapters: Sequence[str],
    target: str,
    out: Path,
    course_file: Path,
    variants: int | None,
    numbers_only: bool,
    say: Callable[[str], None],
) -> None:
    chosen, count = chapters_named(chapters), _count(target, variants)
    known_course(course_file, [out])
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. --out names the folder to write to.")
    out.mkdir(parents=True, exist_ok=True)
    # A class that has practised in the LMS does not meet the same draws on paper.
    exam = draw_exam(chosen, f"{open_course(course_file, say).seed}/quiz/{target}", count, numbers_only)
    files = WRITERS[target](exam)
    for name, content in files.items():
        write_atomically(out / name, content)
    say(f"Wrote {len(exam.groups)} questions, in {count} variant{'s' * (count > 1)} each:")
    for name in files:
        say(f"  {out / name}")
    say(_NEXT_STEP[target])
    left = sorted(path.name for path in out.glob(f"{exam.name}-exam-?.html") if path.name not in files)
    if left and target == "paper":
        say(f"These are from an earlier run, and are not in the new key: {', '.join(left)}.")


def draw_exam(chapters: Sequence[str], seed: str, count: int, numbers_only: bool = False) -> Exam:
    quizzes = [load_quiz(chapter) for chapter in chapters]
    groups = [
        Group(quiz, question.id, exam_variants(question, f"{seed}/{quiz.chapter}", count))
        for quiz in quizzes
        for question in quiz.questions
        if isinstance(question, Calculation) or not numbers_only
    ]
    first, last = quizzes[0], quizzes[-1]
    if len(quizzes) == 1:
        name, title = first.chapter, f"Quiz {first.chapter}: {first.title}"
    elif len(quizzes) == int(last.chapter) - int(first.chapter) + 1:
        name, title = f"{first.chapter}-{last.chapter}", f"Quiz on chapters {first.chapter} to {last.chapter}"
    else:
        name, title = "+".join(chapters), f"Quiz on chapters {', '.join(chapters)}"
    return Exam(f"quiz-{name}{'-numbers' * numbers_only}", title, groups)


def _count(target: str, asked: int | None) -> int:
    usual, most = (
        (_USUAL_PAPERS, len(ascii_uppercase)) if target == "paper" else (_USUAL_VARIANTS, MOST_VARIANTS)
    )
    if asked is not None and not 1 <= asked <= most:
        raise UserError(f"--variants is {asked}, and for {target} it must be from 1 to {most}.")
    return asked or usual
