"""Finds the words that would carry on an echo of a text."""

import re
from collections import defaultdict

# Two words in a row are a term. More are a copy, and each further one costs more.
FREE_WORDS = 2
COST_A_WORD = 4.0
LONGEST_ECHO = 6
_WORD = re.compile(r"\w+")


class Echoes:
    def __init__(self, text: str) -> None:
        spelled = _WORD.findall(text)
        said = [it.lower() for it in spelled]
        self._follows: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for end, word in enumerate(spelled):
            # A name or a figure must stay whole, however long it is.
            if word.isalpha() and word.islower():
                for length in range(FREE_WORDS, min(end, LONGEST_ECHO) + 1):
                    self._follows[tuple(said[end - length : end])].add(word)

    def costs(self, written: str) -> dict[str, float]:
        """For each word that would go on copying after `written`, how much to discourage it."""
        said = _WORD.findall(written.lower())[-LONGEST_ECHO:]
        return {
            word: COST_A_WORD * (length - FREE_WORDS + 1)
            for length in range(FREE_WORDS, len(said) + 1)
            for word in self._follows.get(tuple(said[-length:]), ())
        }
