"""Reads an answer that is one number, with or without a unit.

Only known shapes are read. Missing one splits a position, which critics can mend; misreading
`5 or more` as 5 would hide a disagreement.
"""

import re
from fractions import Fraction
from typing import NamedTuple

_LONGEST = 200


def _by_spelling(table: str) -> dict[str, str]:
    """Each spelling in a comma-separated entry, to the entry's first."""
    entries = [entry.split() for entry in table.split(",")]
    return {spelling: entry[0] for entry in entries for spelling in entry}


_MONEY = _by_spelling(
    """$ us$ usd dollar, € eur euro, £ gbp, ¥ jpy yen, ₹ inr rupee, chf franc, peso,
    cent ¢, penny pennies pence, nickel, dime"""
)
_MEASURES = _by_spelling(
    """% percent, ° deg degree, °c, °f, radian rad, mg milligram, g gram, kg kilogram kilo,
    lb pound, oz ounce, ton, tonne, mm millimeter millimetre, cm centimeter centimetre,
    m meter metre, km kilometer kilometre, inch inches, ft foot feet, yd yard, mi mile, acre,
    ml milliliter millilitre, l liter litre, gal gallon, cup, pint, quart, ms millisecond,
    s sec second, minute min, h hr hour, day, week, month, year yr, w watt, kw kilowatt, kwh,
    volt, hz hertz, khz, ghz, joule, kj, calorie cal, kcal, bit, byte, KB kB kilobyte,
    MB megabyte, GB gigabyte, TB terabyte, MW megawatt, mW milliwatt, MHz megahertz"""
)
_SPEEDS = {"mph": ("mi", "h"), "kph": ("km", "h"), "kmh": ("km", "h")}
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman"}
_UNCHANGING = ("sheep", "fish", "deer")
_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# Words that look like a thing counted, but change the number or make it a date.
_NOT_COUNTED = re.compile(
    r"""(?:\w*illi[oa]|mi[lo]|mrd|hundred|thousand|tausend|dozen|lakh|crore)\w* | \w+(?:ss|us|ths?)
    | (?:ten|half|halve|third|quarter|score|grand|more|fewer|max|maximum|minimum|squared|cubed
        |jan|january|feb|february|mar|march|apr|april|may|jun|june|jul|july|aug|august|sep|sept
        |september|oct|october|nov|november|dec|december|bce|not|was|yes|perhap|ago|below|above
        |\w+ward|moins|menos|mais|mas|fails|exceeds)s?""",
    re.VERBOSE,
)
_QUANTITY = re.compile(
    rf"""(?: (?P<subject> [a-z] | [-+*/×÷^=$€£().,\d\ ]+ ) \ ?=\ ? )?
    (?: (?:about|approximately|roughly|exactly)\  | [~≈]\ ? )?
    (?P<sign>[-+])? (?: (?P<money>us\$|[$€£¥₹]|usd|eur|gbp|chf)\ ? (?P<late_sign>-)? )?
    (?: (?P<dotted> [1-9]\d{{0,2}} (?: (?:\.\d{{3}})+ ,\d+ | (?:\.\d{{3}}){{2}} ) )
      | (?P<grouped> [1-9]\d{{0,2}} (?P<gap>[,\ '’]) \d{{3}} (?:(?P=gap)\d{{3}})* (?:\.\d+)? )
      | (?P<ratio> [1-9]\d* / [1-9]\d* )
      | (?P<plain> (?:0|[1-9]\d*) (?:[.,]\d+)? (?:e[-+]?\d{{1,3}})? | \.\d+ )
      | (?P<word> {"|".join(_WORDS)} )\b
    )
    (?: \ (?P<scale>{"|".join(_SCALES)})\b )?
    (?: (?P<space>\ )? (?P<power>(?:square|cubic)\ )? (?P<unit>[A-Za-z]+|°[cf]?|[%$€£¥₹¢]) )?
    (?: (?:\ ?/\ ?|\ per\ ) (?P<per>[a-z]+) )?
    (?: \ (?:in\ )?total )?""",
    re.VERBOSE | re.ASCII,
)


class Details(NamedTuple):
    """What an answer says besides its number. Each is empty where it is left unsaid."""

    kind: str = ""
    """The currency or measure."""
    noun: str = ""
    """The thing counted, or the measure again: `$5` may be `5 eggs`, but `5 kg` is neither."""
    per: str = ""
    subject: str = ""
    """What stands before an equals sign."""
    spelling: str = ""
    """The digits, where they may not mean a number: 3.10 can be a version, and 1/2 a date."""


class Quantity(NamedTuple):
    number: Fraction
    details: Details = Details()
    is_ambiguous: bool = False
    """Whether it is written like `2.000`, which is two in English and two thousand in German."""


def read_quantity(text: str) -> Quantity | None:
    """The quantity that is the whole of `text`, which is folded and free of markup."""
    found = _QUANTITY.fullmatch(text.replace("−", "-")) if len(text) <= _LONGEST else None
    if not found or (found["sign"] and found["late_sign"]):
        return None
    number = _number(found)
    if (details := _unit(found, is_one=number == 1)) is None:
        return None
    digits = found["plain"] or ""
    may_be_version = details == Details() and re.fullmatch(r"[1-9]\.10?", digits)
    return Quantity(
        -number if "-" in (found["sign"], found["late_sign"]) else number,
        details._replace(
            subject=(found["subject"] or "").replace(" ", ""),
            spelling=digits if may_be_version else found["ratio"] or "",
        ),
        is_ambiguous=bool(re.fullmatch(r"[1-9]\d{0,2}\.\d\d0", digits)),
    )


def _number(found: re.Match[str]) -> Fraction:
    if found["word"]:
        digits = str(_WORDS.index(found["word"]))
    elif found["grouped"]:
        digits = found["grouped"].replace(found["gap"], "")
    elif found["dotted"]:
        digits = found["dotted"].replace(".", "")
    else:
        digits = found["ratio"] or found["plain"]
    return Fraction(digits.replace(",", ".")) * _SCALES.get(found["scale"], 1)


def _unit(found: re.Match[str], is_one: bool) -> Details | None:
    """None if what follows the number may be something other than a unit."""
    money, word = _MONEY.get(found["money"], ""), found["unit"]
    per = _look_up(found["per"], _MEASURES) or found["per"] or ""
    if per and _NOT_COUNTED.fullmatch(per) and per not in _MEASURES:
        return None
    if not word:
        return Details(kind=money, per=per)
    if len(word) == 1 and word.isalpha() and not found["space"]:
        return None  # 5m, 5G and 1990s.
    if named := _look_up(word, _MONEY):
        return Details(kind=named, per=per) if money in ("", named) else None
    measure, per = _SPEEDS.get(word, (_look_up(word, _MEASURES), per))
    if measure:
        measure = (found["power"] or "") + measure
        return None if money else Details(measure, measure, per)
    is_noun = is_one or word.endswith("s") or word in _IRREGULAR or word in _UNCHANGING
    if not is_noun or not found["space"] or len(word) < 3 or _NOT_COUNTED.fullmatch(word):
        return None
    noun = (found["power"] or "") + _IRREGULAR.get(word, word.removesuffix("s"))
    return Details(money, noun, per)


def _look_up(word: str | None, table: dict[str, str]) -> str:
    if not word:
        return ""
    return table.get(word) or (table.get(word.removesuffix("s"), "") if len(word) > 2 else "")
