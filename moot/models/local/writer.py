"""Turns a model's predictions into one reply: sampling, and a check on repetition."""

import codecs
import json
import math
import random
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llguidance import LLTokenizer
from numpy.typing import NDArray

from moot.models.local.request import FinishReason, LocalRequest
from moot.models.local.rules import NULL

Logits = NDArray[np.float32]

# Tokens this much less likely than the best are never drawn.
LEAST_ODDS = 0.03
# A phrase may recur freely up to this many tokens; going on with it costs more with each one.
FREE_REPEAT = 5
LONGEST_REPEAT = 48
_NEEDS_ESCAPE = re.compile(rb'["\\\t\n]')


class Vocabulary:
    def __init__(self, tokenizer: Any, size: int, ends: list[int]) -> None:
        source = tokenizer.backend_tokenizer
        self.size = size
        self.ends = ends
        self.guide = LLTokenizer(
            source.to_str(),
            n_vocab=max(size, source.get_vocab_size()),
            eos_token=ends,
            slices=LLTokenizer.json_slices(),
        )
        self.pieces = [
            b"" if self.guide.is_special_token(token) else self.guide.decode_bytes([token])
            for token in range(size)
        ]
        self.silent = np.array([not piece for piece in self.pieces])
        self.silent[ends] = False
        self.quote = self.pieces.index(b'"')
        self.period, self.comma = self.pieces.index(b"."), self.pieces.index(b",")
        self.null = self.guide.greedy_tokenize(NULL)[0]
        self.closers = np.array([piece.startswith(b'"') for piece in self.pieces])
        self.past_quote = np.array([b'"' in piece[:-1] for piece in self.pieces])
        self.enders = np.isin(np.arange(size), ends)
        self.markup = np.array([it.lstrip(b' \n":')[:1] in (b"{", b"<") for it in self.pieces])
        self.markup |= [b'"""' in piece for piece in self.pieces]
        self.stops = self.enders | [piece[:1] in (b".", b'"', b"\n") for piece in self.pieces]
        self._by_word: dict[bytes, list[int]] = {}
        for token, piece in enumerate(self.pieces):
            self._by_word.setdefault(piece.lower(), []).append(token)
        spellings = {
            token: self.guide.tokenize_bytes(_NEEDS_ESCAPE.sub(_escape, piece))
            for token, piece in enumerate(self.pieces)
            if _NEEDS_ESCAPE.search(piece)
        }
        self.chat_spellings = spellings | {end: [self.quote] for end in ends}
        """How the tokens of an ordinary reply are written in a JSON string."""
        self.breaks = {it: spellings[it] for it in spellings if not {*self.pieces[it]} & {*b'"\\'}}
        """Models write lists and code with real line breaks, even in a JSON string."""

    def starting(self, word: str) -> list[int]:
        """The tokens that would begin `word` after a space, in either case."""
        data = f" {word}".encode()
        starts = (data[:end] for end in range(min(len(data), 4), len(data) + 1))
        return [token for start in starts for token in self._by_word.get(start, ())]

    def spelling(self, word: str) -> list[int]:
        """The tokens that are `word` or its plural, in either case, after a space or not."""
        forms = (f"{space}{word}{end}".encode() for space in ("", " ") for end in ("", "s"))
        return [token for form in forms for token in self._by_word.get(form, ())]


class Writer:
    """A reply in free text."""

    def __init__(self, vocabulary: Vocabulary, request: LocalRequest, space: int) -> None:
        self.vocabulary = vocabulary
        self.tokens: list[int] = []
        self.finish: FinishReason | None = None
        self.reminders = 0  # Tokens that the model was shown but did not write.
        self._space = space
        self._max_tokens = request.max_tokens
        self._temperature = request.temperature
        self._random = random.Random(request.seed)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unsent = b""
        self._passage: list[int] = []  # The tokens among which repetition counts.

    @property
    def room(self) -> int:
        return min(self._space, self._max_tokens + self.reminders) - len(self.tokens)

    def write(self, logits: Logits) -> None:
        """Add the next token, and any that must follow it."""
        logits[self.vocabulary.silent] = -np.inf
        self._discourage_repeats(logits)
        token = self._draw(logits, lambda _: True)
        if token is None or token in self.vocabulary.ends:
            self.finish = "stop"
        else:
            self._passage.append(token)
            self._add(token, self.vocabulary.pieces[token])

    def take_text(self) -> str:
        """The whole characters written since the last call."""
        data, self._unsent = self._unsent, b""
        return self._decoder.decode(data)

    def _add(self, token: int, data: bytes) -> None:
        self.tokens.append(token)
        self._unsent += data
        if not (self.room or self.finish):
            self.finish = "length"

    def _draw(self, logits: Logits, accepts: Callable[[int], bool]) -> int | None:
        tokens: list[int] = []
        odds: list[float] = []
        for token in _likeliest(logits):
            gap = float(logits[token] - logits[tokens[0]]) if tokens else 0.0
            if tokens and gap <= self._temperature * math.log(LEAST_ODDS):
                break
            if accepts(token):
                tokens.append(token)
                odds.append(math.exp(gap / self._temperature) if gap else 1.0)
            if len(tokens) == 40:
                break
        return self._random.choices(tokens, odds)[0] if tokens else None

    def _discourage_repeats(self, logits: Logits) -> None:
        passage, longest = self._passage, dict[int, int]()
        for end in range(len(passage) - 1):
            length = 0
            while length <= min(end, LONGEST_REPEAT) and passage[end - length] == passage[~length]:
                length += 1
            if length >= FREE_REPEAT:
                longest[passage[end + 1]] = max(length, longest.get(passage[end + 1], 0))
        for token, length in longest.items():
            piece = self.vocabulary.pieces[token]
            if length > LONGEST_REPEAT:
                logits[token] -= 1000
            # Only at the start of a word, so that no figure or name is changed halfway.
            elif piece.startswith(b" ") and piece[1:2].isalpha():
                logits[token] -= 0.7 * (length - FREE_REPEAT + 1)


def _escape(found: re.Match[bytes]) -> bytes:
    return json.dumps(found[0].decode())[1:-1].encode()


def _likeliest(logits: Logits) -> Iterator[int]:
    """Possible tokens, best first. The first few are nearly always enough, so they come cheap."""
    near = logits > logits.max() - 8
    for band in (near, ~near & (logits > -np.inf)):
        tokens = np.flatnonzero(band)
        yield from tokens[np.argsort(-logits[tokens])].tolist()
