"""Writing files, all or none. Each is written beside its place first, and moved there only when all are whole."""

import errno
import os
import shutil
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BufferedRandom
from pathlib import Path

from lhmc.model.diagnostic import LhmcError


class Staged:
    def __init__(self) -> None:
        self._moves: dict[Path, Path] = {}
        self._deletions: list[Path] = []
        self._new_folders: list[Path] = []
        self.last: Path | None = None

    def open(self, path: Path) -> BufferedRandom:
        self.last = path
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        missing = [] if path.parent.is_dir() else [each for each in reversed(path.parents) if not each.exists()]
        for folder in missing:
            folder.mkdir()
            self._new_folders.append(folder)
        draft = self._moves[path] = path.with_name(f".lhmc-{os.getpid()}-{len(self._moves)}.tmp")
        draft.unlink(missing_ok=True)
        file = draft.open("x+b")
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        return file

    def write(self, path: Path, data: bytes) -> None:
        with self.open(path) as file:
            file.write(data)

    def delete(self, path: Path) -> None:
        self._deletions.append(path)

    def commit(self) -> None:
        with _uninterrupted():
            # Deleting comes first: where letter case is not told apart, an old name may be a new file's too.
            for path in self._deletions:
                self.last = path
                if path not in self._moves:
                    path.unlink(missing_ok=True)
            for path, draft in self._moves.items():
                self.last = path
                draft.replace(path)

    def discard(self) -> None:
        for draft in self._moves.values():
            with suppress(OSError, UnicodeEncodeError):
                draft.unlink()
        for folder in reversed(self._new_folders):
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def staged() -> Iterator[Staged]:
    files = Staged()
    try:
        yield files
        files.commit()
    except BaseException as error:
        files.discard()
        if isinstance(error, OSError):
            raise LhmcError(f"cannot write {files.last}: {error.strerror}") from None
        if isinstance(error, UnicodeEncodeError):
            raise LhmcError(f"cannot write {files.last} in this locale", "set PYTHONUTF8=1") from None
        raise


def write_all(contents: Mapping[Path, bytes | None]) -> None:
    """Write the files, and delete those whose value is None."""
    with staged() as files:
        for path, data in contents.items():
            if data is None:
                files.delete(path)
            else:
                files.write(path, data)
