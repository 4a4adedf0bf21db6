"""Checking a request body against the type that a provider's own SDK declares for it."""

import types
from collections import abc
from functools import cache
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035 - the SDKs use these


def declared_type(path):
    from anthropic.types.message_create_params import MessageCreateParamsStreaming
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    by_ending = {
        "messages": MessageCreateParamsStreaming,
        "completions": CompletionCreateParamsStreaming,
        "responses": ResponseCreateParamsStreaming,
    }
    return by_ending[path.rpartition("/")[2]]


def fits(value, kind, allows_more):
    """Whether a JSON value has this type. Unless `allows_more`, an object may have no field that is not declared."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Required, NotRequired, Annotated):
        return fits(value, arguments[0], allows_more)
    if origin in (Union, types.UnionType):
        return any(fits(value, option, allows_more) for option in arguments)
    if origin is Literal:
        return value in arguments
    if is_typeddict(kind):
        return isinstance(value, dict) and _fits_fields(value, _fields_of(kind), allows_more)
    if origin is dict:
        return isinstance(value, dict) and all(fits(inner, arguments[1], allows_more) for inner in value.values())
    if origin in (list, abc.Iterable, abc.Sequence) or getattr(origin, "__name__", "") == "SequenceNotStr":
        return isinstance(value, list) and all(fits(item, arguments[0], allows_more) for item in value)
    if kind is float:
        return isinstance(value, int | float)
    return kind is Any or isinstance(value, origin or kind)


@cache
def _fields_of(kind):
    return get_type_hints(kind, include_extras=True)


def _fits_fields(value, fields, allows_more):
    if any(name not in value for name, kind in fields.items() if get_origin(kind) is Required):
        return False
    return all(
        fits(inner, fields[name], allows_more) if name in fields else allows_more for name, inner in value.items()
    )
