"""Exact arithmetic. The length of an expression and of every number in it bound its time."""

import ast
import math
import operator
import re
from collections.abc import Callable
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from typing import Any

from moot.protocol.transcript import Excerpt
from moot.tools.base import OfferedTool, ToolInputError, ToolUse

MOST_CHARACTERS = 1000
MOST_DIGITS = 2000
SHOWN_DIGITS = 15
_MOST_BITS = math.ceil(MOST_DIGITS * math.log2(10))
_SIGNS = str.maketrans({"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "$": "", "\n": " "})
_GROUPED = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?![\d,])")
_PERCENT = re.compile(r"(?<![\w.])(\d*\.?\d+)%(?!\s*[\w(.])")

Number = Fraction | float


def _power(base: Number, exponent: Number) -> Number:
    if not (isinstance(base, Fraction) and isinstance(exponent, Fraction)):
        return math.pow(base, exponent)
    is_exact = exponent.denominator == 1 and _bits(base) * abs(exponent.numerator) <= _MOST_BITS
    return base**exponent.numerator if is_exact else math.pow(base, exponent)


def _whole(function: Callable[..., int], most: float = math.inf) -> Callable[..., int]:
    def apply(*numbers: Number) -> int:
        if any(not -most <= it <= most for it in numbers):
            raise OverflowError
        if any(it != int(it) for it in numbers):
            raise ValueError("it takes whole numbers")
        return function(*map(int, numbers))

    return apply


def _round(number: Number, places: Number = 0) -> Number:
    """A half goes away from zero, as people round it."""
    scale = Fraction(10) ** _whole(int, MOST_DIGITS)(places)
    rounded = math.floor(abs(Fraction(number)) * scale + Fraction(1, 2)) / scale
    return rounded if number >= 0 else -rounded


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FROM_MATH = "floor ceil sqrt exp log log2 log10 sin cos tan asin acos atan radians degrees"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "round": _round,
    "ln": math.log,
    **{name: getattr(math, name) for name in _FROM_MATH.split()},
    **{name: _whole(getattr(math, name)) for name in ("gcd", "lcm")},
    **{name: _whole(getattr(math, name), 5000) for name in ("factorial", "comb", "perm")},
}
_CONSTANTS = {"pi": math.pi, "e": math.e}
_SYNTAX = f"+ - * / // % ** ( ) pi e, and the functions {' '.join(_FUNCTIONS)}"


def calculate(expression: str) -> str:
    """The expression as it was read, and its value. Raises `ToolInputError`."""
    if len(expression) > MOST_CHARACTERS:
        raise ToolInputError(f"The expression is past the limit of {MOST_CHARACTERS:,} characters.")
    text = _PERCENT.sub(r"(\1/100)", expression.translate(_SIGNS).strip().rstrip("= "))
    if not re.search(r"[a-z]\w*\s*\(", text):  # Or else a comma may part two arguments.
        text = _GROUPED.sub(lambda it: it[0].replace(",", ""), text)
    try:
        if not text.isascii() or re.search("[#'\"]", text):
            raise SyntaxError
        return f"{text} {_equals(_value(ast.parse(text, mode='eval').body, text))}"
    except (SyntaxError, RecursionError, MemoryError):
        raise ToolInputError(f"Give one expression, of numbers and {_SYNTAX}.") from None
    except ZeroDivisionError:
        raise ToolInputError("It divides by zero.") from None
    except ArithmeticError:
        raise ToolInputError("A number in it is too large or too small to work with.") from None
    except (ValueError, TypeError) as error:
        raise ToolInputError(f"It has no value: {error}.") from None


def _value(node: ast.expr, text: str) -> Number:
    value: Any
    match node:
        case ast.Constant(value=literal) if type(literal) in (int, float):
            # From its digits, since the nearest float to 0.1 is not a tenth.
            written = Decimal(text[node.col_offset : node.end_col_offset])
            if abs(written.adjusted()) > MOST_DIGITS:
                raise OverflowError
            value = Fraction(written)
        case ast.Name(id=name) if name in _CONSTANTS:
            value = _CONSTANTS[name]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](_value(operand, text))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](_value(left, text), _value(right, text))
        case ast.Call(ast.Name(id=name), arguments, []) if name in _FUNCTIONS:
            value = _FUNCTIONS[name](*(_value(it, text) for it in arguments))
        case _:
            raise SyntaxError
    number = value if isinstance(value, float) else Fraction(value)
    if not math.isfinite(number) if isinstance(number, float) else _bits(number) > _MOST_BITS:
        raise OverflowError
    return number


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _equals(number: Number) -> str:
    if isinstance(number, float):
        return f"≈ {number:.{SHOWN_DIGITS}g}"
    if number.denominator == 1:
        return f"= {number}"
    context = Context(prec=SHOWN_DIGITS)
    decimal = context.divide(number.numerator, number.denominator)
    if not context.flags[Inexact]:
        return f"= {decimal:g}"
    return f"= {number} ≈ {decimal:g}" if _bits(number) <= 32 else f"≈ {decimal:g}"


async def _run(use: ToolUse) -> list[Excerpt]:
    return [Excerpt.of("calculator", "", calculate(use.input))]


CALCULATOR = OfferedTool(
    "calculator",
    f"Exact arithmetic. Input: one expression with no words or units, of numbers and {_SYNTAX}.",
    _run,
    brings_outside_text=False,
)
