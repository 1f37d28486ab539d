"""Whether a position is the right answer, and which position a plain vote picks."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from moot.guards.request import Request
from moot.voting import position_key

SHORT_ANSWER = "The final answer is short: a number, a name or a few words."

_NUMBER = re.compile(
    r"""(?<![\w.])(?P<minus>[-−][$€£¥]?)?
    (?: (?P<dotted> \d{1,3} (?:\.\d{3})+ ,\d+ | \d{1,3} (?:\.\d{3}){2,} )
      | (?P<grouped> [1-9]\d{0,2} (?:[,\ '’\u00a0\u202f]\d{3})+ (?:\.\d+)? )
      | (?P<plain> \d+ (?:[.,]\d+)? (?:[eE][-+]?\d{1,3})? | \.\d+ )
    )(?!\d)""",
    re.VERBOSE,
)
_DIGITS = re.compile(r"(?<![^\W\d])(?<!\d)\d")  # Not the 2 of H2O or m2.
_ORNAMENTS = "$€£¥%+. \u00a0\u202f"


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

    def key(self, position: str) -> str | Decimal:
        """Equal for two positions that count as the same answer."""
        if self.options:
            return position
        number = _only_number(position) if _is_number(self.answer) else None
        return position_key(position) if number is None else number

    def is_right(self, position: str | None) -> bool:
        return position is not None and self.key(position) == self.key(self.answer)

    def majority(self, positions: Sequence[str], seed: str) -> str:
        """The commonest position. A tie is drawn by `seed`."""
        camps: dict[str | Decimal, list[str]] = {}
        for position in positions:
            camps.setdefault(self.key(position), []).append(position)
        most = max(map(len, camps.values()))
        tied = sorted(min(camp) for camp in camps.values() if len(camp) == most)
        return random.Random(seed).choice(tied)


def _is_number(answer: str) -> bool:
    return _only_number(answer) is not None and not _NUMBER.sub("", answer).strip(_ORNAMENTS)


def _only_number(text: str) -> Decimal | None:
    found = _NUMBER.search(text)
    if not found or _DIGITS.search(f"{text[: found.start()]} {text[found.end() :]}"):
        return None
    if found["grouped"]:
        digits = re.sub(r"[^\d.]", "", found["grouped"])
    else:
        digits = (found["plain"] or found["dotted"].replace(".", "")).replace(",", ".")
    return Decimal(f"-{digits}" if found["minus"] else digits)
