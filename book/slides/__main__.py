"""`python -m book.slides` makes the decks again from a book that is already built, which takes seconds."""

import argparse
import sys
from pathlib import Path

from autograder.errors import UserError
from book.slides import write_decks
from course.site.book import BOOK

parser = argparse.ArgumentParser(prog="python -m book.slides", description=__doc__)
parser.add_argument("site", nargs="?", type=Path, default=BOOK / "_build" / "html", help="the built pages")
site = parser.parse_args().site.resolve()
if not (site / "_static").is_dir():
    sys.exit(f"There is no book in {site}. Run `course book` first.")
try:
    print(*(deck.as_uri() for deck in write_decks(site)), sep="\n")
except UserError as error:
    sys.exit(str(error))
