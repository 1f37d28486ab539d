"""Turns words into numbers: hashes of the word, its stem, its class and its family."""

import codecs
import re
import struct
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from zlib import crc32

STEM_CHARS = 5
RESPELLED_CHARS = 6
# The families whose words are worth disguising.
RESPELLED_FAMILIES = {"cancel", "governing", "past", "system", "display"}

# A class and its family, or 0 for none.
Meaning = tuple[int, int]

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0980-\u0dff])+)|(<\||\|>|[^\s*~])"
)
# Korean joins its particles to a foreign word: "AI는".
_BEFORE_PARTICLE = re.compile("(?<=[a-z])(?=[\uac00-\ud7a3])")
_ACCENTS = re.compile("[\u0300-\u036f\u0640\u064b-\u0655]")
_LATIN = re.compile("[a-z]")
_AS_CYRILLIC = str.maketrans("aeopcyxkmtbh", "аеорсухкмтвн")
_LOOK_ALIKES = str.maketrans(
    "аеорсухіјѕԁһԛԝкмтвнпгαεορτυνικηχβμɡɑոսօ", "aeopcyxijsdhqwkmtbhnraeoptuviknxbmganuo"
)
_DIGITS_AS_LETTERS = str.maketrans("013457", "oieast")
_STYLED_LETTER = re.compile(r"(?:SMALL CAPITAL|LATIN CAPITAL LETTER|SYMBOL LETTER) ([A-Z])$")
_pack = struct.Struct("<4I").pack


@lru_cache(maxsize=1 << 16)
def encode(chunk: str) -> bytes:
    """Four 32-bit numbers for each token in a run of text without spaces."""
    return b"".join(map(_encode_token, _split(_fold(chunk))))


@lru_cache(maxsize=1 << 16)
def _encode_token(token: str) -> bytes:
    return _pack(crc32(token.encode()), crc32(token[:STEM_CHARS].encode()), *_class_of(token))


def _fold(text: str) -> str:
    """Lower case, without accents, and with decorative letters made plain."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFD", "".join(map(_plain, text)).casefold())
    return unicodedata.normalize("NFC", _ACCENTS.sub("", text)).replace("ı", "i")


@lru_cache(maxsize=1 << 14)
def _plain(char: str) -> str:
    styled = _STYLED_LETTER.search(unicodedata.name(char, ""))
    return styled[1] if styled else char


def _split(chunk: str) -> Iterator[str]:
    for unspaced, word, mark in _TOKEN.findall(_BEFORE_PARTICLE.sub(" ", chunk)):
        if unspaced:
            yield from _segment(unspaced, shortest=1)
        elif mark:
            yield mark
        elif word.isdigit():
            yield "0"
        else:
            yield from _undisguise(word)


def _undisguise(word: str) -> list[str]:
    if not word.isascii() and _LATIN.search(word):
        cyrillic = word.translate(_AS_CYRILLIC)
        word = cyrillic if any(_class_of(cyrillic)) else word.translate(_LOOK_ALIKES)
    if not word.isalpha() and len(word) > 2:
        word = word.translate(_DIGITS_AS_LETTERS)
    if len(word) > 20 and word.isascii() and word.isalpha():
        # Perhaps a sentence with its spaces taken out.
        known = [part for part in _segment(word, shortest=3) if len(part) > 1]
        if 2 * sum(map(len, known)) > len(word):
            return known
    return [_respell(word)]


def _respell(word: str) -> str:
    """The listed word that `word` is a scrambled, stretched, reversed or ROT13 spelling of."""
    listed = word_classes()
    if len(word) >= RESPELLED_CHARS and word.isascii() and word not in listed.words:
        for spelling in (word, word[::-1], codecs.encode(word, "rot13")):
            known = listed.spellings.get(_letters(spelling))
            if known and 0 <= len(word) - len(known) <= 2:
                return known
    return word


def _letters(word: str) -> str:
    """The first and last letters, and which others there are."""
    return word[0] + word[-1] + "".join(sorted(set(word)))


def _segment(run: str, shortest: int) -> Iterator[str]:
    """Split into the longest listed words, and single characters between them."""
    words, openings = word_classes().words, word_classes().openings
    start = 0
    while start < len(run):
        end = start + 1
        reach = start + shortest
        while reach <= len(run) and run[start:reach] in openings:
            if run[start:reach] in words:
                end = reach
            reach += 1
        yield run[start:end]
        start = end


def _class_of(token: str) -> Meaning:
    listed = word_classes()
    if token in listed.words:
        return listed.words[token]
    found = (0, 0)
    for end in range(1, len(token)):
        if token[:end] not in listed.openings:
            break
        found = listed.stems.get(token[:end], found)
    return found


@dataclass
class WordClasses:
    words: dict[str, Meaning] = field(default_factory=dict)
    stems: dict[str, Meaning] = field(default_factory=dict)
    # Keyed by the hashes of a phrase's words.
    phrases: dict[tuple[int, ...], Meaning] = field(default_factory=dict)
    # Every prefix of a listed word.
    openings: set[str] = field(default_factory=set)
    # Keyed by `_letters`.
    spellings: dict[str, str] = field(default_factory=dict)


@cache
def word_classes() -> WordClasses:
    listed = WordClasses()
    listing = files(__package__).joinpath("word_classes.txt").read_text(encoding="utf-8")
    for section in listing.split("\n## ")[1:]:
        heading, _, entries = section.partition("\n")
        name, _, family = heading.partition(" ")
        meaning = (crc32(name.encode()), crc32(family.encode()))
        for entry in _fold(unicodedata.normalize("NFKC", entries)).split():
            word = entry.removesuffix("*")
            if "_" in word.strip("_"):
                listed.phrases.setdefault(_hashes(word.split("_")), meaning)
                continue
            if word != entry:
                listed.stems.setdefault(word, meaning)
            elif family in RESPELLED_FAMILIES and len(word) >= RESPELLED_CHARS:
                listed.spellings.setdefault(_letters(word), word)
                if word.isascii():
                    # A key word with a space put into it means the same.
                    for cut in range(2, len(word) - 1):
                        listed.phrases.setdefault(_hashes([word[:cut], word[cut:]]), meaning)
            listed.words.setdefault(word, meaning)
            listed.openings.update(word[:end] for end in range(1, len(word) + 1))
    return listed


def _hashes(words: list[str]) -> tuple[int, ...]:
    return tuple(crc32(word.encode()) for word in words)
