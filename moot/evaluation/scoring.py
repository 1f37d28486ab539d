"""Whether a position is the right answer, and which position a plain vote picks."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from moot.guards.request import Request
from moot.protocol.equality import group_answers

SHORT_ANSWER = "The final answer is short: a number, a name or a few words."


@dataclass(frozen=True)
class LabelledQuestion:
    place: str
    """Where it stands in its file, such as `line 3`."""
    text: str
    answer: str
    options: tuple[str, ...] = ()

    def request(self) -> Request:
        """What every arm is asked."""
        text = self.text if self.options else f"{self.text}\n\n{SHORT_ANSWER}"
        return Request.checked(question=text, options=self.options)

    def groups(self, positions: Sequence[str]) -> list[list[int]]:
        """The indexes of equal positions. Options stay apart, however alike they read."""
        if not self.options:
            return group_answers(positions)
        return [
            [index for index, position in enumerate(positions) if position == option]
            for option in dict.fromkeys(positions)
        ]

    def is_right(self, position: str | None) -> bool:
        return position is not None and len(self.groups([position, self.answer])) == 1

    def majority(self, positions: Sequence[str], seed: str) -> str:
        """The commonest position. A tie is drawn by `seed`."""
        groups = self.groups(positions)
        most = max(map(len, groups))
        tied = sorted(min(positions[n] for n in group) for group in groups if len(group) == most)
        return random.Random(seed).choice(tied)
