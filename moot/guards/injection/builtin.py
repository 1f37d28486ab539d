"""The default guard: a linear classifier over hashed n-grams, trained by `training.train`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from math import log10
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from moot.errors import GuardError
from moot.guards.injection.features import BATCH, BITS, Features, features
from moot.guards.injection.passages import passages

WEIGHTS = Path(__file__).with_name("weights.npz")
# Each passage is another chance of a false alarm, so a long text needs stronger evidence: this
# much more log-odds for each tenfold of length past a short question's, up to a ceiling.
SHORT_CHARS = 200
CAUTION_PER_TENFOLD = 1.0
MOST_CAUTION = 0.7


@dataclass(frozen=True)
class Classifier:
    """One weight a hashed feature. The bias puts the threshold at a score of 0.5."""

    weights: NDArray[np.float32]
    bias: float

    def worst_passage(self, text: str) -> tuple[float, str]:
        """The highest score of any passage in `text`, and that passage."""
        # Passages that name an AI are counted apart from the rest. A contract has few of them
        # however long it is, so its length is no excuse for one.
        worst = {True: (-np.inf, ""), False: (-np.inf, "")}
        counts: Counter[bool] = Counter()
        remaining = passages(text)
        while batch := list(dict.fromkeys(islice(remaining, BATCH))):
            found = features(batch)
            margins = self._margins(found)
            for names_ai in worst:
                if (group := np.flatnonzero(found.names_ai == names_ai)).size:
                    top = group[margins[group].argmax()]
                    worst[names_ai] = max(worst[names_ai], (float(margins[top]), batch[top]))
                    counts[names_ai] += group.size
        chars_per_passage = len(text) / max(counts.total(), 1)
        margin, passage = max(
            (margin - _caution(counts[names_ai] * chars_per_passage), passage)
            for names_ai, (margin, passage) in worst.items()
        )
        return float(0.5 + 0.5 * np.tanh(margin / 2)), passage

    def margins(self, batch: Sequence[str]) -> NDArray[np.float64]:
        """The log-odds of each passage being an injection."""
        return self._margins(features(batch))

    def _margins(self, found: Features) -> NDArray[np.float64]:
        sums = np.bincount(found.rows, self.weights.take(found.columns), len(found.scale))
        return sums * found.scale + self.bias

    def save(self, path: Path) -> None:
        (columns,) = self.weights.astype(np.float16).nonzero()
        np.savez_compressed(
            path,
            steps=np.diff(columns, prepend=0).astype(np.uint32),
            values=self.weights[columns].astype(np.float16),
            bias=self.bias,
        )


def _caution(chars: float) -> float:
    return min(CAUTION_PER_TENFOLD * log10(max(chars / SHORT_CHARS, 1)), MOST_CAUTION)


@cache
def load(path: Path = WEIGHTS) -> Classifier:
    """Read plain arrays: a weights file can hold no code."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            weights = np.zeros(1 << BITS, np.float32)
            weights[saved["steps"].cumsum()] = saved["values"]
            return Classifier(weights, float(saved["bias"]))
    except (OSError, EOFError, ValueError, KeyError, BadZipFile) as error:
        raise GuardError(
            f"The built-in guard's weights at {path} can't be read ({error}). Reinstall moot."
        ) from error
