"""Odd tool definitions reach the model in a form that providers take, and break no other tool."""

import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jchatmind_tui.core.messages import ToolSpec
from jchatmind_tui.llm.textcalls.names import fit_arguments
from jchatmind_tui.tools.mcp import Servers
from jchatmind_tui.tools.mcp.schema import parameters_of
from tests.support.request_rules import check_schema

TEXT = {"type": "string"}
LIST = {"type": "array", "items": TEXT}
KEYWORDS = ["type", "properties", "items", "required", "anyOf", "oneOf", "allOf", "$ref", "$defs", "a"]
LEAVES = st.sampled_from([None, True, 3, "array", "object", "null", "a", "#/$defs/a", "#/properties", "#"])
ODD = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS), inner)
)


def test_alternatives_at_the_root_become_one_object_that_requires_what_all_require():
    by_id = {"properties": {"action": {"const": "get"}, "id": TEXT}, "required": ["action", "id"]}
    by_name = {"properties": {"action": {"const": "find"}, "name": TEXT}, "required": ["action", "name"]}

    assert parameters_of({"oneOf": [by_id, by_name]}) == {
        "type": "object",
        "properties": {"action": {"anyOf": [{"const": "get"}, {"const": "find"}]}, "id": TEXT, "name": TEXT},
        "required": ["action"],
    }


def test_nested_alternatives_and_references_in_any_keyword_are_kept():
    pair = {"type": "array", "prefixItems": [{"$ref": "#/$defs/text"}]}
    nested = {"oneOf": [{"properties": {"pair": pair}}, {"properties": {"b": {"anyOf": [TEXT, {"type": "null"}]}}}]}

    properties = parameters_of({"anyOf": [nested], "$defs": {"text": TEXT}})["properties"]

    assert properties["pair"]["prefixItems"] == [TEXT] and {"type": "null"} in properties["b"]["anyOf"]


@pytest.mark.parametrize(
    ("items", "text", "mended"), [({}, "a", ["a"]), ({"enum": ["a"]}, "a", ["a"]), ({"type": "integer"}, "5", [5])]
)
def test_a_single_value_becomes_a_list_of_its_items_type(items, text, mended):
    spec = ToolSpec("t", "", parameters_of({"properties": {"a": {"type": "array", "items": items}}}))

    assert fit_arguments({"a": text}, spec) == {"a": mended}


def test_a_reference_to_itself_ends():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}, "text": TEXT}}

    assert parameters_of({"$ref": "#/$defs/node", "$defs": {"node": node}})["properties"] == {"next": {}, "text": TEXT}


def test_references_that_multiply_stay_small():
    levels = {f"{n}": {"properties": {f"{m}": {"$ref": f"#/$defs/{n + 1}"} for m in range(9)}} for n in range(9)}

    assert len(json.dumps(parameters_of({"$ref": "#/$defs/0", "$defs": levels}))) < 10_000


@given(ODD)
def test_any_schema_becomes_one_that_providers_take(schema):
    parameters = parameters_of(schema)

    check_schema(parameters, "odd")
    fit_arguments({"a": '["b"]', "type": "1"}, ToolSpec("odd", "", parameters))


@pytest.mark.parametrize(
    "labels",
    [
        LIST,
        {"type": ["array", "null"], "items": TEXT},
        {"anyOf": [LIST, {"type": "null"}]},
        {"allOf": [{"$ref": "#/$defs/labels"}]},
        {"$ref": "#/$defs/labels"},
    ],
)
@pytest.mark.parametrize(("given", "mended"), [('["a", "b"]', ["a", "b"]), ("bug", ["bug"]), (["a"], ["a"])])
def test_a_string_where_a_list_is_wanted_is_mended(labels, given, mended):
    inner = {"type": "object", "properties": {"labels": labels}}
    spec = ToolSpec(
        "t", "", parameters_of({"properties": {"labels": labels, "inner": inner}, "$defs": {"labels": LIST}})
    )

    fitted = fit_arguments({"labels": given, "inner": {"labels": given}}, spec)

    assert fitted == {"labels": mended, "inner": {"labels": mended}}


@pytest.mark.parametrize("schema", [{"type": ["string", "null"]}, {"anyOf": [TEXT, LIST]}, {}])
@pytest.mark.parametrize("text", ["[1]", "12"])
def test_a_string_stays_one_where_the_schema_allows_it(schema, text):
    assert fit_arguments({"a": text}, ToolSpec("t", "", parameters_of({"properties": {"a": schema}}))) == {"a": text}


async def test_an_odd_tool_does_not_cost_a_server_its_others(project):
    odd = [{"name": "bare"}, {"name": "choice", "inputSchema": {"oneOf": [{}, {}]}, "outputSchema": 3}, {"id": 1}, 7]
    config = {"command": sys.executable, "args": [str(Path(__file__).with_name("stdio_server.py"))]}
    servers = Servers({"s": config | {"env": {"ODD_TOOLS": json.dumps(odd)}}}, project, print)
    servers.start()
    await servers.settled(60)
    names = [tool.name for tool in servers.tools]
    await servers.aclose()

    assert {name.rpartition("_")[2] for name in names} >= {"echo", "bare", "choice"}
