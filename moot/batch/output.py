"""The output file: it appears whole or not at all, and never costs anyone their own work."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from moot import settings
from moot.errors import InputError
from moot.models.cache import DiskCache


class Output:
    def __init__(self, name: str | os.PathLike[str], source: str) -> None:
        self.path = path = Path(name).expanduser().resolve()
        self.kept: Path | None = None
        """Where the file that had this name is now, if it was not as moot last wrote it."""
        self._written = DiskCache("batch-outputs.json", dict[str, str])
        read = Path(source).expanduser()
        if path.exists() and read.exists() and path.samefile(read):
            raise InputError(f"Writing {name} would overwrite the input. Choose another name.")
        is_placed = path.parent.is_dir() and (path.is_file() or not path.exists())
        if not (is_placed and os.access(path.parent, os.W_OK)):
            raise InputError(f"Can't write {name}. Name a file in a folder you can write to.")

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yields the path to write to."""
        path, key = self.path, hashlib.sha256(os.fsencode(self.path)).hexdigest()[:20]
        partial = path.with_name(f".{path.name}.partial")
        try:
            partial.unlink(missing_ok=True)
            yield partial
            digest = _digest(partial)
            if path.exists() and _digest(path) not in (digest, self._written.read().get(key)):
                names = (path.with_stem(f"{path.stem}-before-{n}") for n in count(1))
                self.kept = path.rename(next(it for it in names if not it.exists()))
            partial.replace(path)
            settings.home().mkdir(mode=0o700, parents=True, exist_ok=True)
            self._written.write(key, digest)
        except OSError as error:
            raise InputError(
                f"Can't write {path}: {error.strerror}. The answers are stored, so once that is "
                "mended the same command buys nothing again."
            ) from None
        finally:
            partial.unlink(missing_ok=True)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
