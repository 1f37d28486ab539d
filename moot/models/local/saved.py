"""Keeps a model's int8 weights on disk, so that it is rounded once and not at every load.

A copy is a folder with a file for each stack of layers. Its index is written last, so a copy
without one is never read. Whatever goes wrong here costs time and nothing else.
"""

import contextlib
import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import torch
import transformers
from filelock import FileLock, Timeout
from huggingface_hub import constants
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from moot.models.local import cpu
from moot.models.local.int8 import Rounded

FORMAT = 1
"""Raise it when `rounded`, or the meaning of what it returns, changes."""
SMALLEST = 50_000_000
"""A model with fewer weights is rounded too quickly to be worth a copy."""
SPARE_BYTES = 1_000_000_000

log = logging.getLogger("moot")


class SavedIndex(BaseModel):
    drift: float
    stacks: list[list[str]]
    """The names of the layers in each file. There are no files if int8 was given up."""


class SavedWeights:
    def __init__(self, source: str, folder: Path, sample: Tensor) -> None:
        """`source` names the model, `folder` has its files, and `sample` guides the rounding."""
        kernels = "vnni" if cpu.has_vnni() else "avx2"
        files = [
            (str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns)
            for path in sorted(folder.iterdir())
            if path.is_file() and path.name.endswith((".safetensors", ".bin", "config.json"))
        ]
        made_from = FORMAT, torch.__version__, transformers.__version__, files, sample.tolist()
        name = f"{Path(source).name[:100]}-{kernels}-{_digest(source)}"
        self._copies = Path(constants.HF_ASSETS_CACHE, "moot", name)
        self._folder = self._copies / _digest(made_from)
        self._writing = False
        self._stacks: list[list[str]] = []

    def index(self) -> SavedIndex | None:
        try:
            return SavedIndex.model_validate_json((self._folder / "index.json").read_bytes())
        except (OSError, ValueError):
            return None

    def read(self, number: int) -> Rounded | None:
        try:
            return Rounded(**load_file(self._folder / f"{number}.safetensors"))
        except (OSError, SafetensorError, RuntimeError, TypeError):
            return None

    @contextlib.contextmanager
    def writing(self, weights: int) -> Iterator[None]:
        """Replace this model's copy with what is added, unless another process is doing so."""
        with contextlib.ExitStack() as held:
            with self._or_give_up(), contextlib.suppress(Timeout):
                if weights >= SMALLEST:
                    self._copies.parent.mkdir(parents=True, exist_ok=True)
                    held.enter_context(FileLock(f"{self._copies}.lock", timeout=0))
                    self._writing, self._stacks = True, []
                    self._start_over()
                    if shutil.disk_usage(self._folder).free < weights + SPARE_BYTES:
                        raise OSError("the disk is nearly full")
            try:
                yield
            finally:
                self._abandon()

    def add(self, names: list[str], stack: Rounded) -> None:
        if self._writing:
            with self._or_give_up():
                path = self._folder / f"{len(self._stacks)}.safetensors"
                save_file(stack._asdict(), path)
                self._stacks.append(names)

    def finish(self, drift: float, usable: bool) -> None:
        """Make the copy readable. Of a model that int8 doesn't suit, keep only that finding."""
        if self._writing:
            with self._or_give_up():
                if not usable:
                    self._start_over()
                for path in self._folder.iterdir():
                    with path.open("r+b") as file:  # Or a power cut could leave it full of zeros.
                        os.fsync(file.fileno())
                # Half an index is not valid JSON, so it needs no such care.
                index = SavedIndex(drift=drift, stacks=self._stacks if usable else [])
                (self._folder / "index.json").write_text(index.model_dump_json(), "utf-8")
                self._writing = False

    def _start_over(self) -> None:
        (self._folder / "index.json").unlink(missing_ok=True)
        shutil.rmtree(self._copies, ignore_errors=True)
        self._folder.mkdir(parents=True)

    def _abandon(self) -> None:
        if self._writing:
            self._writing = False
            shutil.rmtree(self._copies, ignore_errors=True)

    @contextlib.contextmanager
    def _or_give_up(self) -> Iterator[None]:
        try:
            yield
        except (OSError, SafetensorError, NotImplementedError) as error:
            self._abandon()
            log.warning(
                "Can't keep the model's int8 weights in %s (%s), so the next load will be slow"
                " too. Make room there, or set HF_ASSETS_CACHE to another folder.",
                self._copies.parent,
                getattr(error, "strerror", None) or error,
            )


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
