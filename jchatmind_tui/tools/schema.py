"""The JSON schema of a tool's parameter, from its type."""

import types
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from jchatmind_tui.core.messages import Json

# The keywords that every provider accepts. Other constraints are still checked when a call is parsed.
_PORTABLE_KEYWORDS = ("type", "properties", "required", "items", "enum", "description")


def schema_of(hint: Any) -> Json:
    """A schema with no references and no alternatives. Raises `TypeError` for a type that a model cannot send."""
    schema = msgspec.json.schema(_simplified(hint))
    portable = _portable(schema, schema.get("$defs", {}))
    if "type" not in portable:
        raise TypeError(f"{hint} has no JSON type")
    return portable


def _simplified(hint: Any) -> Any:
    """The type that the model is told of: each union is its first option, and a plain string is a description."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in (bytes, bytearray, memoryview):
        raise TypeError("JSON has bytes only as base64, which a model cannot write reliably")
    if origin is Annotated:
        notes = [msgspec.Meta(description=note) if isinstance(note, str) else note for note in arguments[1:]]
        # The first description counts, and msgspec takes the last.
        return Annotated[_simplified(arguments[0]), *reversed(notes)]
    if origin in (Union, types.UnionType):
        return _simplified(next(option for option in arguments if option is not types.NoneType))
    if origin is Literal:
        return Annotated[type(arguments[0]), msgspec.Meta(extra_json_schema={"enum": list(arguments)})]
    if origin is dict:
        return dict
    if origin is list:
        return types.GenericAlias(list, _simplified(arguments[0]))
    if isinstance(hint, type) and issubclass(hint, msgspec.Struct):
        fields = [
            (field.name, _simplified(field.type), msgspec.NODEFAULT if field.required else None)
            for field in msgspec.structs.fields(hint)
        ]
        return msgspec.defstruct(hint.__name__, fields, kw_only=True)
    return hint


def _portable(schema: Json, definitions: Json) -> Json:
    """The schema with each reference written out, and with only the keywords that every provider accepts."""
    if reference := schema.get("$ref"):
        schema = definitions[reference.rpartition("/")[2]] | schema
    kept = {keyword: schema[keyword] for keyword in _PORTABLE_KEYWORDS if schema.get(keyword)}
    if "properties" in kept:
        kept["properties"] = {name: _portable(field, definitions) for name, field in kept["properties"].items()}
    if kept.get("type") == "array":
        kept["items"] = _portable(kept.get("items", {}), definitions)
    return kept
