"""One thread per model, which loads it and then serves every caller in the process."""

import atexit
import queue
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from moot.forking import in_child
from moot.models.local.checkpoint import checkpoint, loading
from moot.models.local.heap import Heap
from moot.models.local.request import LocalRequest

if TYPE_CHECKING:
    from moot.models.local.batch import Batch
    from moot.models.local.cores import Cores

_lock = threading.Lock()
_engines: dict[str, "Engine"] = {}
# The libraries' log settings are global, and two loads at once would double the peak of memory.
_one_load = threading.Lock()


def engine(model_id: str) -> "Engine":
    with _lock:
        if model_id not in _engines:
            _engines[model_id] = Engine(model_id)
        return _engines[model_id]


def _start_over() -> None:
    global _lock, _one_load
    _lock, _one_load = threading.Lock(), threading.Lock()
    for inherited in _engines.values():
        atexit.unregister(inherited.close)
    _engines.clear()


in_child(_start_over)


class Engine:
    def __init__(self, model_id: str) -> None:
        self.model_id = model_id
        self.batch: Batch | None = None
        self._inbox: queue.SimpleQueue[LocalRequest] = queue.SimpleQueue()
        self._last_progress: float | None = None
        self._cores: Cores | None = None
        self._heap = Heap()
        self._closing = False
        self._computing = threading.Lock()
        threading.Thread(target=self._serve, name="moot-local", daemon=True).start()
        atexit.register(self.close)

    def submit(self, request: LocalRequest) -> None:
        self._inbox.put(request)

    def stalled_for(self) -> float:
        """Seconds that the current step has taken. Loading and idling don't count."""
        since = self._last_progress
        return 0.0 if since is None else time.monotonic() - since

    def _serve(self) -> None:
        while True:
            self._last_progress = None
            first = self._inbox.get()
            try:
                batch = self.batch = self.batch or self._load()
            except Exception as error:
                # The next call tries again: the network or the folder may be back by then.
                for request in [first, *self._arrivals()]:
                    request.send(error)
                continue
            self._work(batch, first)

    def _load(self) -> "Batch":
        files = checkpoint(self.model_id)
        with _one_load, loading(self.model_id):
            folder: Path = files.weights_folder()
            with self._computing:
                import torch

                from moot.models.local.batch import Batch
                from moot.models.local.cores import Cores
                from moot.models.local.weights import load

                self._cores = self._cores or Cores()
                with torch.inference_mode():
                    return Batch(files, load(files, folder, self._pulse))

    def _work(self, batch: "Batch", first: LocalRequest) -> None:
        import torch

        arrivals = [first]
        with self._computing, torch.inference_mode():
            while arrivals or batch.busy:
                self._last_progress = time.monotonic()
                self._pulse()
                for request in arrivals:
                    batch.add(request)
                batch.step()
                arrivals = self._arrivals()

    def _arrivals(self) -> list[LocalRequest]:
        return [self._inbox.get() for _ in range(self._inbox.qsize())]

    def _pulse(self) -> None:
        """Between pieces of work: fit the machine's load, or stop for good if exiting."""
        if self._cores:
            self._cores.adjust()
        self._heap.trim()
        if self._closing:
            self._computing.release()
            threading.Event().wait()

    def close(self) -> None:
        # A thread that is inside torch when the interpreter goes would abort the process.
        self._closing = True
        self._computing.acquire(timeout=10)
