"""How a calibrated run would have ended, on drafts that are already written."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from moot.panel.calibration import Calibration
from moot.panel.limits import quorum_of
from moot.protocol.calibration import chances, next_members

_BINS = 5


@dataclass(frozen=True)
class AnsweredQuestion:
    """Equal answers must be one value, here and in `answer`."""

    held: Mapping[str, Hashable | None]
    """Each member's position, or None if it gave none."""
    answer: Hashable
    options: int = 0
    """How many the question has, or 0 if it is open."""

    def is_right(self, member: str) -> bool:
        return self.held[member] == self.answer

    @property
    def plain_vote(self) -> float:
        """The chance that the commonest position is right, if a tie is drawn."""
        votes = Counter(it for it in self.held.values() if it is not None)
        tied = [it for it in votes if votes[it] == max(votes.values())]
        return 1 / len(tied) if self.answer in tied else 0


@dataclass(frozen=True)
class Replayed:
    is_right: bool
    chance: float
    """0 if it ended with no position."""
    asked: tuple[str, ...]


def replay(calibration: Calibration, row: AnsweredQuestion, sure: float | None = None) -> Replayed:
    held: dict[str, Hashable | None] = {}
    while wave := next_members(calibration, held, row.options, sure):
        held |= {name: row.held[name] for name in wave}
    if sum(it is not None for it in held.values()) < quorum_of(len(held)):
        return Replayed(False, 0, tuple(held))
    leader, chance = next(iter(chances(calibration, held, row.options).items()))
    return Replayed(leader == row.answer, chance, tuple(held))


def calibration_error(runs: Sequence[Replayed]) -> float:
    """The mean gap between chance and accuracy, over five bins of equal width."""
    gaps = [0.0] * _BINS
    for run in runs:
        gaps[int(run.chance * _BINS)] += run.chance - run.is_right
    return sum(map(abs, gaps)) / len(runs)
