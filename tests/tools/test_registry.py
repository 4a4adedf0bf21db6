from typing import Annotated, Literal

import pytest

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.tools.builtin import BUILT_IN
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.registry import ToolRegistry
from jchatmind_tui.tools.schema import schema_of
from tests.support.actions import in_turn


@tool()
def paint(
    limits: ToolLimits,
    /,
    walls: list[str],
    coats: Annotated[int, "How many"] = 1,
    finish: Literal["matt", "gloss"] = "matt",
    litres: float | None = None,
    dry: bool = False,
) -> str:
    """Paint some
    walls."""
    return f"{walls[0]} {coats} {limits.context_window}"


def test_a_schema_is_derived_from_the_signature_and_the_docstring():
    assert (paint.spec.name, paint.spec.description) == ("paint", "Paint some walls.")
    assert paint.spec.parameters == {
        "type": "object",
        "properties": {
            "walls": {"type": "array", "items": {"type": "string"}},
            "coats": {"type": "integer", "description": "How many"},
            "finish": {"type": "string", "enum": ["matt", "gloss"]},
            "litres": {"type": "number"},
            "dry": {"type": "boolean"},
        },
        "required": ["walls"],
    }


@pytest.mark.parametrize(
    ("signature", "effect"),
    [
        ("read_file(file_path, offset?, limit?)", "read"),
        ("write_file(file_path, content)", "write"),
        ("edit_file(file_path, old_string, new_string, replace_all?)", "write"),
        ("move_file(file_path, new_path)", "write"),
        ("delete_file(file_path)", "write"),
        ("list_dir(path?, pattern?)", "read"),
        ("search(pattern, path?, glob?, ignore_case?, context?, output?)", "read"),
        ("apply_patch(patch)", "write"),
        ("fetch_url(url, offset?)", "read"),
        ("calculate(expression)", "read"),
        ("get_current_time()", "read"),
    ],
)
def test_each_built_in_tool_has_its_promised_signature(signature, effect):
    assert (signature, effect) in [(each.signature, each.effect) for each in BUILT_IN]


def test_quoted_numbers_and_nulls_are_taken_as_the_model_meant_them():
    parsed = paint.parse('{"walls": [], "coats": "2", "dry": "true", "litres": null}')

    assert parsed == {"walls": [], "coats": 2, "dry": True}


async def test_the_runtime_supplies_what_the_model_does_not():
    report = await ToolRegistry([paint], [ToolLimits(99)]).run(ToolCall("paint", '{"walls": ["north"]}'))

    assert report.text == "north 1 99"


async def test_an_exception_in_a_tool_becomes_advice():
    with pytest.raises(ToolError, match=r"paint failed: IndexError.*Check the arguments"):
        await ToolRegistry([paint], [ToolLimits()]).run(ToolCall("paint", '{"walls": []}'))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "`file_path` is missing"),
        ('{"file_path": null}', "`file_path` is missing"),
        ('{"where": "a.py"}', "`where` is not an argument"),
        ('{"file_path": "a.py", "workspace": "/"}', "`workspace` is not an argument"),
        ('{"file_path": ["a.py"]}', "`file_path`: Expected `str`"),
        ('{"file_path": "a.py", "offset": "top"}', "`offset`: Expected `int`"),
        ('["a.py"', "not a JSON object"),
    ],
)
async def test_bad_arguments_are_answered_with_the_right_way_to_call(start, arguments, complaint):
    result = await in_turn(start(), ("read_file", arguments))

    assert result.outcome == "failed"
    assert complaint in result.output and "read_file(file_path, offset?, limit?)" in result.output


async def test_an_unknown_tool_is_answered_with_the_known_ones(start):
    result = await start().use("teleport", file_path="a.py")

    assert result.outcome == "failed" and "read_file" in result.output


@pytest.mark.parametrize(
    ("hint", "schema"),
    [
        (dict[str, object], {"type": "object"}),
        (dict[str, list[int] | list[str]], {"type": "object"}),
        (Annotated[int, "First", "Second"], {"type": "integer", "description": "First"}),
        (list[int | str], {"type": "array", "items": {"type": "integer"}}),
    ],
)
def test_an_unusual_type_gives_a_plain_schema(hint, schema):
    assert schema_of(hint) == schema
