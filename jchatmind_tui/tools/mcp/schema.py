"""A server's tool definitions, in a form that every provider takes. One odd schema would fail every request."""

from collections.abc import Iterator
from typing import Any

from jchatmind_tui.core.messages import Json, dig

_ALTERNATIVES = ("anyOf", "oneOf")
_LEFT_OUT = ("$schema", "$id", "$defs", "definitions")
_NOT_AT_THE_ROOT = (*_ALTERNATIVES, "allOf", "enum", "const", "not", "if", "then", "else", "required")
_HOLD_ONE = ("items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else")
_HOLD_A_LIST = (*_ALTERNATIVES, "prefixItems")
_HOLD_BY_NAME = ("properties", "patternProperties", "dependentSchemas")
_MAX_DEPTH = 20
# References can name each other so often that writing all of them out would never end.
_MAX_REFERENCES = 200


def usable_listing(entries: Any) -> list[Json]:
    """The name, description and parameters of each listed tool that has a name."""
    named = (entry for entry in entries if isinstance(dig(entry, "name"), str)) if isinstance(entries, list) else ()
    return [
        {
            "name": entry["name"],
            "description": str(entry.get("description") or "").strip(),
            "inputSchema": parameters_of(entry.get("inputSchema")),
        }
        for entry in named
    ]


def parameters_of(schema: Any) -> Json:
    """A tool's input schema as one object with properties, with its references written out."""
    root = _Simplifier(schema).simplified(schema, ())
    options = list(_options_of(root))
    properties: Json = {}
    for part in (root, *options):
        for name, own in part.get("properties", {}).items():
            properties[name] = _either(properties[name], own) if name in properties else own
    required = root.get("required", [])
    if options:
        required = [*required, *(name for name in properties if all(name in o.get("required", ()) for o in options))]
    required = [name for name in dict.fromkeys(required) if name in properties]
    rest = {keyword: value for keyword, value in root.items() if keyword not in _NOT_AT_THE_ROOT}
    return rest | {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _options_of(schema: Json) -> Iterator[Json]:
    """The alternatives of a schema. One that has alternatives itself stands for those."""
    for keyword in _ALTERNATIVES:
        for option in schema.get(keyword, ()):
            inner = [_joined([option, nested]) for nested in _options_of(option)]
            yield from inner or [option]


def _either(first: Json, second: Json) -> Json:
    """The schema of a parameter that two alternatives define, as the name of an action often is."""
    options = first["anyOf"] if first.keys() == {"anyOf"} else [first]
    return first if second in options else {"anyOf": [*options, second]}


class _Simplifier:
    """Rewrites the parts of one schema without references or `allOf`."""

    def __init__(self, document: Any) -> None:
        self._document = document
        self._references_left = _MAX_REFERENCES

    def simplified(self, schema: Any, path: tuple[str, ...]) -> Json:
        """`path` has a step for each schema that encloses this one: the reference to it, or an empty string."""
        if not isinstance(schema, dict) or len(path) > _MAX_DEPTH:
            return {}
        own = {keyword: value for keyword, value in schema.items() if keyword not in _LEFT_OUT}
        inner = (*path, "")
        parts = [self.simplified(part, inner) for part in _as_list(own.pop("allOf", None))]
        if "$ref" in own:
            parts.append(self._followed(str(own.pop("$ref")), path))
        return _joined([*parts, self._with_children(own, inner)])

    def _followed(self, reference: str, path: tuple[str, ...]) -> Json:
        """The schema that a reference names. Any value will do for one that contains itself, or lies elsewhere."""
        self._references_left -= 1
        if reference in path or self._references_left < 0 or not reference.startswith("#/"):
            return {}
        return self.simplified(dig(self._document, *reference.split("/")[1:]), (*path, reference))

    def _with_children(self, own: Json, path: tuple[str, ...]) -> Json:
        """The schema with the schemas inside it simplified."""
        for keyword in _HOLD_ONE:
            if not isinstance(own.get(keyword, False), bool):
                own[keyword] = self.simplified(own[keyword], path)
        for keyword in _HOLD_A_LIST:
            if children := _as_list(own.pop(keyword, None)):
                own[keyword] = [self.simplified(child, path) for child in children]
        for keyword in _HOLD_BY_NAME:
            if isinstance(named := own.pop(keyword, None), dict):
                own[keyword] = {name: self.simplified(child, path) for name, child in named.items()}
        if required := [name for name in _as_list(own.pop("required", None)) if isinstance(name, str)]:
            own["required"] = required
        return own


def _joined(parts: list[Json]) -> Json:
    """One schema that says what all the parts say. A later part wins where they differ."""
    joined: Json = {}
    for part in parts:
        properties = joined.get("properties", {}) | part.get("properties", {})
        required = [*joined.get("required", ()), *part.get("required", ())]
        joined |= part | {name: value for name, value in (("properties", properties), ("required", required)) if value}
    if "array" in _as_list(joined.get("type")):
        joined.setdefault("items", {})
    return joined


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
