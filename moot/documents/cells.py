"""A cell's value as its sheet shows it. openpyxl gives the number format but can't apply it."""

import datetime
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

# Quoted text, an escaped character, a currency, padding or a colour, digits, or anything else.
_PIECE = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]|([#0?][#0?,.]*)|(.)')
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


class _Format(NamedTuple):
    before: str
    digits: str
    after: str
    is_percent: bool


def shown(value: object, number_format: str) -> str:
    """Numbers keep their rounding, units and leading zeros. Dates are ISO, which is unambiguous."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.15g}"), number_format)  # A spreadsheet's own precision.
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return "" if value is None else str(value)


def _number(number: Decimal, number_format: str) -> str:
    if not number.is_finite() or (form := _parsed(number_format[:255])) is None:
        return f"{number:f}" if abs(number.adjusted()) < 20 else str(number)
    digits = form.digits.rstrip(",")
    # Each comma after the digits shows the number in thousands.
    number = number.scaleb(2 * form.is_percent - 3 * (len(form.digits) - len(digits)))
    whole, _, decimals = digits.partition(".")
    rounded = abs(number).quantize(Decimal(1).scaleb(-min(len(decimals), 30)), context=_EXACT)
    left, _, right = f"{rounded:{',' if ',' in whole else ''}f}".partition(".")
    right = right.rstrip("0").ljust(decimals.count("0"), "0")
    text = f"{left.zfill(whole.count('0'))}.{right}".rstrip(".")
    return f"{'-' if number < 0 else ''}{form.before}{text}{form.after}".strip()


@lru_cache(maxsize=256)
def _parsed(number_format: str) -> _Format | None:
    """None for what is better left as a plain number: fractions, exponents and conditions."""
    if re.search(r"\[[<>=]", number_format):
        return None
    texts, digits, is_percent = [""], [], False
    for quoted, escaped, currency, run, other in _PIECE.findall(number_format):
        if other == ";":  # The rest is for negative numbers, which always get a minus sign here.
            break
        if run:
            digits.append(run)
            texts.append("")
        texts[-1] += quoted + escaped + currency + other
        is_percent = is_percent or other == "%"
    if len(digits) != 1 or texts[0].endswith("."):
        return None
    return _Format(texts[0].lstrip(), digits[0], texts[1], is_percent)
