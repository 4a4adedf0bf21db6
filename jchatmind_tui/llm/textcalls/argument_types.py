"""Giving an argument the type that its schema asks for, since some formats carry only text or bare words."""

from contextlib import suppress
from typing import Any

from jchatmind_tui.core.messages import Json
from jchatmind_tui.llm.textcalls.lenient_json import Bare, UnreadableError, parse


def typed(value: Any, schema: Any) -> Any:
    """The value, converted to its schema's type where that can be done."""
    forms = _forms_of(schema)
    if isinstance(value, str) and forms and "string" not in forms:
        value = _read(value, forms)
    if isinstance(value, dict) and "object" in forms:
        properties = forms["object"].get("properties", {})
        return {name: typed(inner, properties.get(name)) for name, inner in value.items()}
    if isinstance(value, list) and "array" in forms:
        return [typed(item, forms["array"].get("items")) for item in value]
    is_text = isinstance(value, Bare) or (type(value) is int and forms.keys() - {"null"} == {"string"})
    return str(value) if is_text else value


def _read(text: str, forms: dict[str, Json]) -> Any:
    """The value that a text spells. Where a list of plain values is wanted, other text is its only item."""
    wants_list = forms.keys() - {"null"} == {"array"} and "object" not in _forms_of(forms["array"].get("items"))
    if wants_list and text.strip() not in ("", "null") and not text.lstrip().startswith("["):
        return [text]
    with suppress(UnreadableError):
        parsed = parse(text.lower() if "boolean" in forms and len(text) <= len("false") else text)
        if parsed.exact and parsed.end == len(text.rstrip()):
            return parsed.value
    return text


def _forms_of(schema: Any) -> dict[str, Json]:
    """Each JSON type that a schema allows, with the part of it that describes that type. Empty if it allows any."""
    if not isinstance(schema, dict):
        return {}
    if "type" in schema:
        names = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        return dict.fromkeys(map(str, names), schema)
    options = [_forms_of(option) for option in schema.get("anyOf") or schema.get("oneOf") or ()]
    return {name: form for option in options for name, form in option.items()} if all(options) else {}
