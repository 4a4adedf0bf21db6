"""calculate: arithmetic on a syntax tree, with no `eval` and a bound on every result."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.text import one_line
from jchatmind_tui.tools.definition import tool

Number = int | float
MAX_DIGITS = 1000
_MAX_CHARACTERS = 1000
_SPELLINGS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "（": "(", "）": ")"})


def _check_digits(digits: float) -> None:
    if digits > MAX_DIGITS:
        raise OverflowError(f"the result would have over {MAX_DIGITS} digits")


def _power(base: Number, exponent: Number) -> Any:
    if abs(base) > 1:
        _check_digits(exponent * math.log10(abs(base)))
    return base**exponent


def _factorial(number: int) -> int:
    _check_digits(math.lgamma(max(number, 0) + 1) / math.log(10))
    return math.factorial(number)


def _round(number: Number, digits: int | None = None) -> Number:
    _check_digits(abs(digits or 0))
    return round(number, digits)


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
_FROM_MATH = (
    "sqrt",
    "exp",
    "log",
    "log2",
    "log10",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "floor",
    "ceil",
    "gcd",
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in _FROM_MATH},
    **{"abs": abs, "min": min, "max": max, "round": _round, "pow": _power, "factorial": _factorial},  # noqa: PIE800
}
_CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau}


@tool(aliases="calculator calc math 计算")
def calculate(expression: str) -> ToolOutput:
    """Work out arithmetic, such as (2 + 3) ** 4 / sqrt(2)."""
    if len(expression) > _MAX_CHARACTERS:
        raise ToolError(f"The expression is over {_MAX_CHARACTERS} characters. Split it up.")
    try:
        value = _evaluate(ast.parse(expression.translate(_SPELLINGS).replace("math.", "").strip(), mode="eval").body)
    except (SyntaxError, ArithmeticError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise ToolError(
            f"Cannot calculate that: {error}. Use numbers, + - * / // % **, {', '.join(_FUNCTIONS)}, pi and e."
        ) from None
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    return ToolOutput(text, one_line(f"= {text}", 24))


def _evaluate(node: ast.expr) -> Number:
    match node:
        case ast.Constant(value=int() | float() as value):
            result: Any = value
        case ast.Name(id=name) if name in _CONSTANTS:
            result = _CONSTANTS[name]
        case ast.UnaryOp(op=op) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_evaluate(node.operand))
        case ast.BinOp(op=op) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_evaluate(node.left), _evaluate(node.right))
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in _FUNCTIONS:
            result = _FUNCTIONS[name](*map(_evaluate, node.args))
        case _:
            raise ValueError(f"{one_line(ast.unparse(node), 40)} is not arithmetic")
    if not isinstance(result, int | float):
        raise ValueError("the result is not a real number")
    _check_digits(math.log10(abs(result) or 1))
    return result
