"""Reading text in the encodings that people use, and writing so that an interruption never leaves half a file."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """What is written appears at `path` whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}-{threading.get_ident()}-{path.name[:40]}.partial")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def keep_copy(folder: Path, name: str, content: bytes) -> Path:
    """In the folder's backups/, under the next free number, unless it is there already."""
    copies = (folder / "backups" / f"{Path(name).stem}-{n}{Path(name).suffix}" for n in count(1))
    copy = next(path for path in copies if not path.exists() or path.read_bytes() == content)
    write_atomically(copy, content)
    return copy


def decode(content: bytes) -> tuple[str, str]:
    """The text, and the name of its encoding. What is not Unicode is Windows-1252, as Excel saves it.

    Statistical detectors misread a short list with one accented name, so none is asked.
    """
    codec = json.detect_encoding(content)  # By a byte-order mark or by zero bytes, for any text.
    name = "-".join(codec.upper().split("-")[:2])
    try:
        return content.decode(codec, errors="strict" if name == "UTF-8" else "replace"), name
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace"), "Windows-1252"
