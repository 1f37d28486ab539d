"""Hashed n-grams of words and of word classes, for many passages at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from moot.guards.injection.tokens import encode, word_classes

BITS = 20
# A passage's number and a feature's hash share 32 bits, which makes sorting them quick.
BATCH = 1 << (32 - BITS)
NEAR_TOKENS = 4
REACH = 6
# The family of words such as "AI", "model" and "assistant".
MACHINE = crc32(b"machine")

_MULTIPLIER = np.uint32(0x9E3779B1)

Numbers = NDArray[np.uint32]
Grams = Iterator[tuple[Numbers, Numbers]]


@dataclass(frozen=True)
class Features:
    """Passage `rows[i]` has feature `columns[i]`; `scale` evens out the passages' lengths."""

    rows: Numbers
    columns: Numbers
    scale: NDArray[np.float64]
    names_ai: NDArray[np.bool_]


def features(passages: Sequence[str]) -> Features:
    """The distinct features of each of at most `BATCH` passages."""
    # The caret marks the start, where a verb is likely to be a command.
    encoded = [b"".join(map(encode, f"^ {passage}".split())) for passage in passages]
    tokens = np.frombuffer(b"".join(encoded), "<u4").reshape(-1, 4)
    words, stems, classes, families = tokens.T.copy()
    lengths = np.array([len(passage) // 16 for passage in encoded])
    rows = np.repeat(np.arange(len(passages), dtype=np.uint32), lengths)
    _mark_phrases(words, classes, families)
    grams = chain(
        _word_grams(rows, words, stems),
        _class_grams(10, rows, classes),
        _class_grams(20, rows, families),
    )
    keys = np.concatenate([row << BITS | gram >> (32 - BITS) for row, gram in grams])
    keys.sort()
    keys = keys.compress(np.append(True, keys[1:] != keys[:-1]))
    names_ai = np.bincount(rows[families == MACHINE], minlength=len(passages)) > 0
    return Features(keys >> BITS, keys & ((1 << BITS) - 1), (lengths + 8.0) ** -0.5, names_ai)


def _mark_phrases(words: Numbers, classes: Numbers, families: Numbers) -> None:
    """Give a listed phrase's class to its first word, and none to its other words."""
    for size, (begins, hashes, meanings) in _phrases().items():
        count = max(len(words) - size + 1, 0)
        runs = _mix(0, *(words[offset : offset + count] for offset in range(size)))
        starts = np.flatnonzero(begins[runs >> 16])
        starts = starts[hashes.take(hashes.searchsorted(runs[starts]), mode="clip") == runs[starts]]
        for offset in range(1, size):
            classes[starts + offset] = families[starts + offset] = 0
        classes[starts], families[starts] = meanings[hashes.searchsorted(runs[starts])].T


@cache
def _phrases() -> dict[int, tuple[NDArray[np.bool_], Numbers, Numbers]]:
    """For each length of phrase: which 16 bits begin a hash, the sorted hashes, their meanings."""
    listed = word_classes().phrases
    tables = {}
    for size in sorted(set(map(len, listed))):
        phrases = [phrase for phrase in listed if len(phrase) == size]
        hashes = _mix(0, *np.array(phrases, np.uint32).T)
        meanings = np.array([listed[phrase] for phrase in phrases], np.uint32)
        begins = np.zeros(1 << 16, np.bool_)
        begins[hashes >> 16] = True
        tables[size] = begins, np.sort(hashes), meanings[hashes.argsort()]
    return tables


def _word_grams(rows: Numbers, words: Numbers, stems: Numbers) -> Grams:
    yield rows, _mix(1, words)
    yield rows, _mix(2, stems)
    same = rows[1:] == rows[:-1]
    yield rows[1:][same], _mix(3, stems[:-1], stems[1:])[same]


def _class_grams(seed: int, rows: Numbers, classes: Numbers) -> Grams:
    """Words without a class are skipped, so a phrase is the same whatever is put inside it."""
    places = np.flatnonzero(classes)
    rows, classes = rows[places], classes[places]
    yield rows, _mix(seed, classes)
    for gap in range(1, REACH + 1):
        same = np.flatnonzero(rows[gap:] == rows[:-gap])
        row, first, last = rows[same], classes[same], classes[gap:][same]
        # Unordered, since languages differ in word order.
        yield row, _mix(seed + 1, np.minimum(first, last), np.maximum(first, last))
        if gap <= NEAR_TOKENS:
            apart = (places[gap:] - places[:-gap])[same]
            for number, most in enumerate((1, NEAR_TOKENS)):
                near = np.flatnonzero(apart <= most)
                yield row[near], _mix(seed + 2 + number, first[near], last[near])
        if gap <= 3:
            for middle in range(1, gap):
                yield row, _mix(seed + 4, first, classes[middle:][same], last)


def _mix(seed: int, *parts: Numbers) -> Numbers:
    start = seed * 0x85EBCA6B % 2**32
    mixed = (parts[0] ^ np.uint32(start ^ start >> 15)) * _MULTIPLIER
    for part in parts[1:]:
        mixed = (mixed ^ mixed >> 15 ^ part) * _MULTIPLIER
    return mixed
