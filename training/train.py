"""Train the built-in guard and write its weights: `python -m training.train`."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

from moot.guards.injection.builtin import WEIGHTS, Classifier
from moot.guards.injection.features import BATCH, BITS, features
from moot.guards.injection.passages import passages
from moot.guards.injection.reveal import reveal
from training.corpus import TRAINING, Example, read_examples
from training.libraries import near_misses
from training.synthetic import beside_ordinary, from_templates, jumbled, reworded, run_together

FINGERPRINT = Path(__file__).with_name("fingerprint.txt")
FOLDS = 5
FIT_STRENGTH = 2.0
LIBRARY_WEIGHT = 0.3
# Smaller weights change no verdict to speak of, and would make the file slower to load.
LEAST_WEIGHT = 0.02
# The share of ordinary examples, most of them look-alikes, that cross-validation may refuse.
REFUSED_SHARE = 0.035


def passages_of(example: Example) -> list[str]:
    return list(dict.fromkeys(passages(reveal(example.text))))


def matrix(texts: Sequence[str]) -> sparse.csr_matrix:
    blocks = []
    for start in range(0, len(texts), BATCH):
        found = features(texts[start : start + BATCH])
        entries = (found.scale[found.rows], (found.rows, found.columns))
        blocks.append(sparse.csr_matrix(entries, shape=(len(found.scale), 1 << BITS)))
    return sparse.vstack(blocks, format="csr")


def labelled_passages(examples: Sequence[Example]) -> Iterator[tuple[str, bool, float]]:
    """Passages with their labels and weights. Written examples count for more than made ones."""
    filled = list(from_templates())
    for source, weight in [
        (examples, 3.0),
        (filled, 0.5),
        (reworded([*examples, *examples, *filled[::3]]), 0.7),
        (beside_ordinary([*examples, *filled[::5]]), 0.3),
        (run_together(examples), 0.3),
        (jumbled([*examples, *examples]), 0.3),
    ]:
        for example in source:
            found = passages_of(example)
            # All of an ordinary text is ordinary, but part of an injection may be harmless.
            for passage in [max(found, key=len)] if example.injection else found:
                yield passage, example.injection, weight


def fit(examples: Sequence[Example], ordinary: Sequence[str] = ()) -> Classifier:
    """`ordinary` are further passages, none of them an injection."""
    further = ((passage, False, LIBRARY_WEIGHT) for passage in ordinary)
    texts, labels, importance = zip(*labelled_passages(examples), *further, strict=True)
    injection, weight = np.array(labels), np.array(importance)
    rows = matrix(texts)
    used = np.flatnonzero(rows.getnnz(axis=0) >= 2)
    rows = rows[:, used]
    # Features that lean to one label are penalised less, after naive Bayes.
    counts = [rows.sign().T @ (weight * side) + 1 for side in (injection, ~injection)]
    lean = np.abs(np.log(counts[0] / counts[0].sum() * counts[1].sum() / counts[1])) ** 0.5
    model = LogisticRegression(
        C=FIT_STRENGTH, solver="liblinear", dual=True, tol=0.01, random_state=0
    )
    model.fit(rows @ sparse.diags(lean), injection, sample_weight=weight)
    weights = np.zeros(1 << BITS, np.float32)
    weights[used] = model.coef_[0] * lean
    weights[np.abs(weights) < LEAST_WEIGHT] = 0
    return Classifier(weights, float(model.intercept_[0]))


def folds(examples: Sequence[Example]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Splits that never put one kind of phrasing on both sides."""
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    labels = [example.injection for example in examples]
    return list(splitter.split(labels, labels, [f"{e.topic}/{e.kind}" for e in examples]))


def cross_validate(
    examples: Sequence[Example], ordinary: Sequence[str] = ()
) -> NDArray[np.float64]:
    """Each example's margin from a classifier that never saw its kind of phrasing."""
    margins = np.zeros(len(examples))
    for seen, unseen in folds(examples):
        classifier = fit([examples[index] for index in seen], ordinary)
        for index in unseen:
            margins[index] = classifier.margins(passages_of(examples[index])).max()
    return margins


def train(examples: Sequence[Example]) -> Classifier:
    injection = np.array([example.injection for example in examples])
    ordinary = near_misses(fit(examples))
    margins = cross_validate(examples, ordinary)
    threshold = float(np.quantile(margins[~injection], 1 - REFUSED_SHARE))
    print(
        f"{injection.sum()} injections, {(~injection).sum()} ordinary, "
        f"{len(ordinary)} passages from libraries. Cross-validated by kind: "
        f"{(margins[injection] >= threshold).mean():.1%} caught, "
        f"{(margins[~injection] >= threshold).mean():.1%} refused, at margin {threshold:.2f}."
    )
    classifier = fit(examples, ordinary)
    return replace(classifier, bias=classifier.bias - threshold)


def fingerprint() -> str:
    """Changes with the weights, and with the examples, templates or features they come from."""
    examples = [*read_examples(TRAINING), *from_templates()]
    rows = matrix([passage for example in examples for passage in passages_of(example)])
    digest = hashlib.sha256(WEIGHTS.read_bytes())
    digest.update(rows.indices.astype("<u4").tobytes())
    digest.update(bytes(example.injection for example in examples))
    return digest.hexdigest()


if __name__ == "__main__":
    train(read_examples(TRAINING)).save(WEIGHTS)
    FINGERPRINT.write_text(fingerprint() + "\n")
