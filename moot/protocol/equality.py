"""When two answers are one: a number, unit or markup written another way, and never two values."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import compress

from moot.protocol.quantities import Details, Quantity, read_quantity

_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_MOST_LAYERS = 4

# A megabyte is not a megabit, nor a megawatt a milliwatt.
_CASED_UNIT = re.compile(r"(?<=\d)( ?(?:[kKMGT][bB](?:ps)?|[mM](?:Wh?|Hz|J|V|Pa)|M))\b")
_LEAD_IN = re.compile(r"^(?:the )?(?:final |correct )?answer(?: is:?|:) ")
_BOLD = re.compile(r"(?<!\S)\*\*([^*\s][^*]*+)\*\*(?![\w*(])")
_WRAPPED = re.compile(
    r"""\*([^*]++)\* | `([^`]++)` | "([^"]++)" | “([^”]++)” | \$\$?((?:\\.|[^$\\])++)\$\$?
    | \\[(\[](.+)\\[)\]] | \\boxed\{(.+)\} | __?([\d.,]++)__?""",
    re.VERBOSE,
)
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm)\{([^{}]*+)\}")
_LATEX_NUMBERS = (
    (re.compile(r"^(-?)\\[dt]?frac\{(\d++)\}\{(\d++)\}$"), r"\1\2/\3"),
    (re.compile(r"\\([$%])|(?<=\d)\{(,)\}"), r"\1\2"),
    (re.compile(r"(?<=\d)\\[, ]"), " "),
)
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})++(?!,?\d)")
# Elsewhere in prose a trailing zero can matter: Python 3.10 is not Python 3.1.
_AMOUNT = re.compile(r"(?<=[$€£¥])\d++\.\d\d?(?!\d)|(?<![\d.])\d++\.\d\d?(?= ?%)")


def fold(text: str) -> str:
    """Text without its differences of case and spacing."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def group_answers(answers: Sequence[str]) -> list[list[int]]:
    """The indexes of equal answers, in order of first appearance.

    An answer that leaves a detail unsaid joins those that state it, unless they disagree:
    `5` joins `5 kg`, but beside `5 kg` and `5 lb` it joins neither.
    """
    texts = {answer: _plain(answer) for answer in set(answers)}
    quantities = {text: it for text in texts.values() if (it := read_quantity(text))}
    keys = _quantity_keys(quantities)
    keys |= {text: _prose_key(text) for text in texts.values() if text not in quantities}
    groups: dict[Hashable, list[int]] = {}
    for index, answer in enumerate(answers):
        groups.setdefault(keys[texts[answer]], []).append(index)
    return list(groups.values())


def same_answer(a: str, b: str) -> bool:
    """Whether two answers are equal. It is not transitive, so use `group_answers` for more."""
    return len(group_answers([a, b])) == 1


def values_differ(a: str, b: str) -> bool:
    """Whether both are plain values (a quantity, yes or no, true or false), and unequal."""
    texts = _plain(a), _plain(b)
    if all(text in _TRUTHS for text in texts):
        return _TRUTHS[texts[0]] != _TRUTHS[texts[1]]
    return all(text in _TRUTHS or read_quantity(text) for text in texts) and not same_answer(a, b)


@lru_cache(maxsize=256)  # Each step of a run groups the same few answers again.
def _plain(answer: str) -> str:
    """An answer folded, and without markup, a lead-in or a final stop."""
    pieces = _CASED_UNIT.split(" ".join(answer.split()))
    # The bars keep the spaces at a piece's ends from being trimmed.
    text = "".join(it if n % 2 else fold(f"|{it}|")[1:-1] for n, it in enumerate(pieces))
    text = _LATEX_TEXT.sub(r"\1", _BOLD.sub(r"\1", text))
    for _ in range(_MOST_LAYERS):
        text = _LEAD_IN.sub("", _without_stop(text))
        if not (wrapped := _WRAPPED.fullmatch(text)):
            break
        text = wrapped[wrapped.lastindex or 0].strip() or text
    if "\\" in text or "{,}" in text:
        for pattern, replacement in _LATEX_NUMBERS:
            text = pattern.sub(replacement, text)
    return " ".join(text.split())


def _without_stop(text: str) -> str:
    # After a number `!` is a factorial, and several dots say that digits go on.
    has_stop = text.endswith((".", "。")) and not text.endswith("..")
    if has_stop or (text.endswith("!") and text[:-1] in _TRUTHS):
        return text[:-1].rstrip() or text
    return text


def _prose_key(text: str) -> str:
    if not any(bracket in text for bracket in "([{"):  # In `[1,200]` the comma parts two items.
        text = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text)
    return _AMOUNT.sub(lambda number: number[0].rstrip("0").removesuffix("."), text)


def _quantity_keys(quantities: dict[str, Quantity]) -> dict[str, Hashable]:
    """A key for each text: its number, and those details on which that number's answers differ."""
    bare = {it.number for it in quantities.values() if not it.details.kind + it.details.noun}
    by_number: defaultdict[Hashable, dict[str, Details]] = defaultdict(dict)
    for text, (number, details, is_ambiguous) in quantities.items():
        # 35% is 0.35 if anyone says so, and otherwise 35 with a unit. But 0.5% is never 0.5.
        if details.kind == "%" and (number / 100 in bare or abs(number) <= 1):
            number, details = number / 100, details._replace(kind="share", noun="share")
        by_number[number, is_ambiguous][text] = details
    keys: dict[str, Hashable] = {}
    for value, said in by_number.items():
        disputed = [len(set(stated) - {""}) > 1 for stated in zip(*said.values(), strict=True)]
        for text, details in said.items():
            keys[text] = value, tuple(compress(details, disputed))
    return keys
