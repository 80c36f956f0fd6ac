"""`python -m book.paper PAGES BROWSER OUT`, which `course book --pdf` runs."""

import sys
from pathlib import Path

from autograder.errors import UserError
from book.paper.pdf import print_book

pages, browser, out = sys.argv[1:]
try:
    print_book(Path(pages), browser, Path(out))
except UserError as error:
    sys.exit(str(error))
