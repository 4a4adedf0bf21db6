from datetime import UTC, datetime

import pytest

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.tools.calculator import calculate


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        (" 2 + 3 * 4 ", "14"),
        ("-7 // 2 % 3", "2"),
        ("0.1 + 0.2", "0.3"),
        ("2 ** 100", "1267650600228229401496703205376"),
        ("1 + 2^3", "9"),
        ("（6 × 7）÷ 2", "21"),
        ("math.sqrt(16) + max(1, 2)", "6"),
        ("round(pi, 2)", "3.14"),
        ("factorial(20)", "2432902008176640000"),
        ("1 ** 10 ** 99", "1"),
    ],
)
def test_arithmetic_is_worked_out(expression, answer):
    assert calculate.function(expression).text == answer


@pytest.mark.parametrize(
    "expression",
    [
        *("9**9**9", "pow(9, 9**9)", "factorial(10**9)", "10**999 * 10**999", "round(1, -10**9)", "1 << 10**9"),
        *("1e999", "1 / 0", "sqrt(-1)", "(-8) ** 0.5", "sqrt()", "", "1 +", "'a' * 9", "[1] * 9", "x"),
        *("__import__('math')", "().__class__", "(lambda: 1)()", "-" * 999 + "x", "(" * 400 + "1", "1+" * 999 + "1"),
    ],
    ids=lambda expression: expression[:20],
)
def test_what_is_too_large_or_not_arithmetic_is_refused(expression):
    with pytest.raises(ToolError, match=r"Cannot calculate|Split it up"):
        calculate.function(expression)


async def test_the_model_is_told_why_a_tower_of_powers_is_refused(start):
    result = await start().use("calculate", expression="9**9**9")

    assert result.outcome == "failed" and "digits" in result.output


async def test_the_time_is_now_with_its_zone_and_weekday(start):
    before = datetime.now(UTC).replace(microsecond=0)

    result = await start().use("get_current_time")

    told = datetime.fromisoformat(result.output.split()[0])
    assert before <= told <= datetime.now(UTC) and f"{told:%A}" in result.output
