"""How long a run on a local model has to go, from its pace so far."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

# The work of one call, as a multiple of a draft's, and the usual length of the text that it shows.
_CALLS = {"analyze": (1.0, 700), "critique": (0.5, 200), "write_up": (2.5, 900)}
_OTHER_CALL = (1.5, 700)
_SHOWN_SHARE = 0.5  # The rest of a call goes on its prompt and its other fields.
_LEAST_WORK = 0.3  # Before this much, the pace is mostly chance.


@dataclass
class TimeLeft:
    """Expects the usual course: drafts and then, if there are several, critiques and a write-up."""

    clock: Callable[[], float] = time.monotonic
    _began: float | None = None
    _phase: str = ""
    _done: dict[str, float] = field(default_factory=dict)
    _earlier: float = 0
    _later: float = 0

    def begin(self, phase: str, members: list[str]) -> None:
        self._earlier += self._work * len(self._done)
        self._phase, self._done, self._later = phase, dict.fromkeys(members, 0.0), 0
        if len(members) > 1:
            critiques = len(members) * _CALLS["critique"][0] if phase == "analyze" else 0
            self._later = critiques + _CALLS["write_up"][0]

    def wrote(self, member: str, characters: int) -> None:
        if self._began is None:  # The clock starts once the model has loaded.
            self._began = self.clock()
        usual = _CALLS.get(self._phase, _OTHER_CALL)[1]
        self._done[member] = _SHOWN_SHARE * min(characters / usual, 1)

    def finished(self, member: str) -> None:
        if member in self._done:
            self._done[member] = 1

    def as_text(self) -> str:
        now = self._work * sum(self._done.values())
        left = self._work * len(self._done) - now + self._later
        if self._began is None or self._earlier + now < _LEAST_WORK or not left:
            return ""
        seconds = (self.clock() - self._began) / (self._earlier + now) * left
        if seconds >= 90:
            return f"About {round(seconds / 60)} min left"
        return f"About {max(round(seconds / 10), 1) * 10} s left"

    @property
    def _work(self) -> float:
        return _CALLS.get(self._phase, _OTHER_CALL)[0]
