"""What printing the book needs. It is looked for before the build, which takes minutes."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from autograder.errors import UserError
from course.site.book import BOOK

_BROWSERS = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
]


def find_printer() -> Callable[[Path], Path]:
    """A function from the folder of the built pages to their PDF."""
    if not all(map(find_spec, ["bs4", "playwright", "pypdf"])):
        raise UserError(
            "The PDF is made in a checkout of the course, after `pip install -r requirements.txt`."
        )
    return partial(_print, browser=find_browser())


def _print(pages: Path, browser: str) -> Path:
    out = pages.parent / "course.pdf"
    command = [sys.executable, "-m", "book.paper", str(pages), browser, str(out)]
    run = subprocess.run(command, cwd=BOOK.parent, capture_output=True, text=True, errors="replace")
    if run.returncode:
        raise UserError(f"The PDF was not made. {run.stderr.strip()[-3000:]}")
    return out


def find_browser() -> str:
    named = os.environ.get("COURSE_BROWSER")
    if found := next(filter(None, map(shutil.which, [named] if named else _BROWSERS)), None):
        return found
    if named:
        raise UserError(f"COURSE_BROWSER is {named!r}, and there is no such program.")
    raise UserError(
        "The PDF is printed by Chromium, Chrome or Edge, and none was found. Install one "
        "(on Debian, `apt install chromium`), or set COURSE_BROWSER to its path. "
        "Without --pdf, the book needs no browser."
    )
