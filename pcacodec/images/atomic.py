"""Files that appear whole or not at all, and that replace nothing unasked."""

import filecmp
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pcacodec.errors import InputError

PARTIAL_SUFFIX = ".pca-partial"
_partial: set[Path] = set()


def is_taken(path: str | os.PathLike[str]) -> bool:
    """Whether writing there would replace something. Writing to a device or a pipe does not."""
    return os.path.lexists(path) and not _is_stream(Path(path))


def check_free(path: str | os.PathLike[str], force: bool) -> None:
    """Refuse now, before the work, what `writing` would refuse after it."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder")
    if not force and is_taken(path):
        raise taken(path)


def taken(path: str | os.PathLike[str]) -> InputError:
    return InputError(f"{path} exists; use --force to replace it")


@contextmanager
def writing(path: str | os.PathLike[str], force: bool = False, repeat: bool = False) -> Iterator[BinaryIO]:
    """A binary file that takes the name `path` once the block ends without an error. Missing folders are made.

    With `repeat`, finding the very same bytes there counts as success: an earlier try wrote them.
    """
    final = Path(path)
    if _is_stream(final):
        with final.open("wb") as file:
            yield file
        return
    if force and final.is_symlink():
        final = final.resolve()
    partial = final.with_name(f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    _partial.add(partial)
    try:
        if not final.parent.exists():
            final.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("x+b") as file:
            yield file
        if force:
            partial.replace(final)
        elif not _link(partial, final) and not (repeat and filecmp.cmp(partial, final, shallow=False)):
            raise taken(path)
    except OSError as error:
        if error.errno:
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        _discard(partial)


def discard_partial_files() -> None:
    """For a signal handler that ends the process without unwinding."""
    for partial in list(_partial):
        _discard(partial)


def _discard(partial: Path) -> None:
    if os.path.lexists(partial):
        partial.unlink()
    _partial.discard(partial)


def _link(partial: Path, final: Path) -> bool:
    """Give the file its final name unless that is taken. A hard link tests and names in one step."""
    try:
        os.link(partial, final)
    except OSError:  # Taken, or a file system without links, such as FAT
        if os.path.lexists(final):
            return False
        partial.rename(final)
    return True


def _is_stream(path: Path) -> bool:
    return os.path.lexists(path) and (path.is_char_device() or path.is_fifo())
