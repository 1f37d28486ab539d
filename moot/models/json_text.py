"""Finds the JSON object in a model's text, and keeps the backslashes that it forgot to double."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

MOST_FALSE_STARTS = 20
_DECODER = json.JSONDecoder(strict=False)  # It lets a string hold a line break.
_TAGS = r"(?:think(?:ing)?|thought|reasoning)"
# A chat template may have opened the block itself, so that only its end is in the reply.
_THINKING = re.compile(
    rf"\s*<{_TAGS}>.*?(?:</{_TAGS}>|\Z)|(?!\s*(?:\{{\s*\"|```)).*?</{_TAGS}>", re.DOTALL
)
_START = re.compile(r'\{\s*"')
_WORD_END = r"(?![A-Za-z])"
_ESCAPE = re.compile(
    r"(?P<doubled>\\\\)"
    r"|(?P<path>(?<![\w\\])[A-Z]:(?:\\(?!n[A-Z])[A-Za-z_$.][\w$.~-]*(?: [A-Z(][\w()]*){0,2})+)"
    r"|(?P<sure>\\(?:[bfr][A-Za-z]|u(?![0-9a-fA-F]{4})|[^\"/bfnrtu']"
    rf"|(?:times|theta|tilde|triangle[a-z]*|tfrac|therefore|nabla|notin){_WORD_END}|text[a-z]*\{{))"
    rf"|(?P<likely>\\(?:to|top|tanh?|tau|nu|neq?|neg|not|ni){_WORD_END})"
    r"|(?P<apostrophe>\\')"
    r"|\\.",
    re.DOTALL,
)
_LABEL = re.compile(
    r"(?i:option|plan|proposal|choice|answer|case|part|step|phase|section|appendix|class) $"
)
_MATH_BEFORE = re.compile(r"\$[^\s\d$\"][^$\"]{0,80}$|\$$|\$\d[^$\"]{0,20} $")


def object_in(text: str, field: str) -> str | None:
    """The last object that has `field`, as JSON; failing that, the first object of all."""
    text, found = with_backslashes_kept(after_thinking(text)), []
    position, false_starts = 0, 0
    while (start := _START.search(text, position)) and false_starts < MOST_FALSE_STARTS:
        try:
            value, position = _DECODER.raw_decode(text, start.start())
            found.append(_unwrapped(value, field))
        except (ValueError, RecursionError):
            position, false_starts = start.end(), false_starts + 1
    # What lies inside a broken object is no reply of its own.
    others = [] if false_starts else found[:1]
    chosen = [it for it in found if field in it][-1:] or others
    return json.dumps(chosen[0]) if chosen else None


def after_thinking(text: str) -> str:
    thinking = _THINKING.match(text)
    return text[thinking.end() :] if thinking else text


def readable(partial: str, field: str) -> str:
    """As much of one field as has been written."""
    text = with_backslashes_kept(after_thinking(partial))
    if start := _START.search(text):
        with suppress(ValueError, LookupError, TypeError):
            value = from_json(text[start.start() :], allow_partial="trailing-strings")[field]
            return "\n".join(value) if isinstance(value, list) else str(value)
    return ""


def with_backslashes_kept(text: str) -> str:
    r"""JSON would read `\frac` as a form feed and "rac", and `C:\new` as two lines."""
    kinds = {it.lastgroup for it in _ESCAPE.finditer(text)} if "\\" in text else set()
    if kinds <= {None, "doubled"}:
        return text

    def is_meant(found: re.Match[str]) -> bool:
        before = text[max(found.start() - 90, 0) : found.start()]
        if found.lastgroup == "path":
            return _is_path(found[0], before, doubles_others="doubled" in kinds)
        if found.lastgroup == "likely" and "doubled" not in kinds:
            closes = "$" in text[found.end() : found.end() + 80]
            is_in_math = closes and before.count("$") % 2 and _MATH_BEFORE.search(before)
            return bool(is_in_math or ("sure" in kinds and before[-1:] in ' "('))
        return found.lastgroup == "sure"

    def mended(found: re.Match[str]) -> str:
        if found.lastgroup == "apostrophe":
            return "'"
        return found[0].replace("\\", "\\\\") if is_meant(found) else found[0]

    return _ESCAPE.sub(mended, text)


def _is_path(text: str, before: str, doubles_others: bool) -> bool:
    """Whether `C:\\new` is a path, and not "C:" at the end of a line."""
    if re.search(r"\\(?![nt]|u[0-9a-fA-F]{4}|r\\)", text):
        return True
    is_usual = re.match(r"[C-H]:\\[nt][a-z]", text)
    return bool(is_usual and not doubles_others and not _LABEL.search(before))


def _unwrapped(value: dict[str, Any], field: str) -> dict[str, Any]:
    """A model that was offered a tool may write its call out as text."""
    if field not in value:
        for inner in value.values():
            if isinstance(inner, str) and inner.startswith("{"):
                with suppress(ValueError, RecursionError):
                    inner = _DECODER.decode(inner)
            if isinstance(inner, dict) and field in inner:
                return inner
    return value
