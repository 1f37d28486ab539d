"""Finds runs by the words of their summaries, in SQL that every database takes."""

import re

from moot.text import storable

_SEARCHED = "LOWER(question || ' ' || COALESCE(position, '') || ' ' || panel || ' ' || id)"


def holding(search: str) -> dict[str, list[str]]:
    """The condition, with its parameters, that a run holds every word. Empty for no words."""
    patterns = [_patterns(word) for word in storable(search).split()]
    like = f"{_SEARCHED} LIKE LOWER(?) ESCAPE '!'"
    condition = " AND ".join(f"({' OR '.join([like] * len(it))})" for it in patterns)
    return {condition: [one for some in patterns for one in some]} if patterns else {}


def _patterns(word: str) -> list[str]:
    # SQLite's LOWER knows only ASCII, so other letters are tried in each usual case.
    cases = {word} if word.isascii() else {word, word.lower(), word.capitalize(), word.upper()}
    return ["%" + re.sub("[%_!]", r"!\g<0>", it) + "%" for it in sorted(cases)]
