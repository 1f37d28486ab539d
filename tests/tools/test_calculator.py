from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot.tools.base import ToolInputError
from moot.tools.calculator import calculate


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("0.1 + 0.2", "0.1 + 0.2 = 0.3"),
        ("$1,200.50 × 3 =", "1200.50 * 3 = 3601.5"),
        ("2^64", "2**64 = 18446744073709551616"),
        ("15% * 80", "(15/100) * 80 = 12"),
        ("17%5", "17%5 = 2"),
        ("max(1,200)", "max(1,200) = 200"),
        ("1/3", "1/3 = 1/3 ≈ 0.333333333333333"),
        ("round(2.675, 2)", "round(2.675, 2) = 2.68"),
        ("sqrt(2)", "sqrt(2) ≈ 1.4142135623731"),
        ("comb(52, 5)", "comb(52, 5) = 2598960"),
        ("round(1.0001 ** 10000, 3)", "round(1.0001 ** 10000, 3) = 2.718"),
    ],
)
def test_sums_as_people_write_them(expression, shown):
    assert calculate(expression) == shown


@pytest.mark.parametrize(
    ("expression", "why"),
    [
        *((it, "too large") for it in ("9**9**9**9", "1e999999999", "factorial(10**9)")),
        *((it, "too large") for it in ("round(1, 10**9)", "factorial(4000)", "1e308 * pi")),
        *((it, "one expression") for it in ("open(1)", "(1).real", "'a' * 9", "1,5", "", "True")),
        *((it, "one expression") for it in ("1 # the contract allows it", "(" * 400, "1 << 9")),
        ("1+" * 600 + "1", "limit"),
        ("1/0", "zero"),
        ("(-8) ** 0.5", "no value"),
    ],
    ids=lambda it: it[:20],
)
def test_what_is_not_bounded_arithmetic_is_refused(expression, why):
    with pytest.raises(ToolInputError, match=why):
        calculate(expression)


@given(st.lists(st.sampled_from([*"0179.+-*/%^(), ", "**", "pi", "round(", "gcd(", "99999"])))
def test_any_input_gives_a_value_or_a_reason(pieces):
    with suppress(ToolInputError):
        assert len(calculate("".join(pieces))) < 3100


@given(*[st.decimals(-9999, 9999, places=2)] * 3)
def test_decimals_are_exact(a, b, c):
    value = calculate(f"({a}) * ({b}) - ({c})").rpartition("= ")[2]
    assert Fraction(value) == Fraction(a) * Fraction(b) - Fraction(c)
