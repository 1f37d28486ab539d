"""Small facts about models, kept between processes in moot's folder."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from moot import settings

T = TypeVar("T")


class DiskCache(Generic[T]):
    """It is only a cache, so a file that can't be read or written costs nothing but time."""

    def __init__(self, file: str, kind: type[dict[str, T]]) -> None:
        self._file, self._format = file, TypeAdapter(kind)

    def read(self) -> dict[str, T]:
        with suppress(OSError, ValidationError):
            return self._format.validate_json((settings.home() / self._file).read_bytes())
        return {}

    def write(self, key: str, value: T) -> None:
        """Does nothing until a stored run has made the folder."""
        home, data = settings.home(), self._format.dump_json(self.read() | {key: value})
        with suppress(OSError):
            with tempfile.NamedTemporaryFile(dir=home, prefix=self._file, delete=False) as file:
                file.write(data)
            Path(file.name).replace(home / self._file)
