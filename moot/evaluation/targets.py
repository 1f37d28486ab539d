"""The files that a measurement writes."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from moot.errors import InputError
from moot.panel.definition import Source


def check_targets(names: Iterable[Source | None], in_use: Iterable[Source | None]) -> None:
    """Find out that a file can't be written before anything is paid for."""
    taken = [Path(it).expanduser().resolve() for it in in_use if it]
    for name in filter(None, names):
        path = Path(name).expanduser().resolve()
        if path in taken:
            raise InputError(f"Writing {name} would overwrite a file in use. Choose another name.")
        is_placed = path.parent.is_dir() and not path.is_dir()
        if not (is_placed and os.access(path if path.exists() else path.parent, os.W_OK)):
            raise InputError(f"Can't write {name}. Name a file in a folder you can write to.")
        taken.append(path)


def save(name: Source, write: Callable[[Path], object]) -> None:
    try:
        write(Path(name).expanduser())
    except OSError as error:
        raise InputError(f"Can't write {name}: {error.strerror}.") from None
