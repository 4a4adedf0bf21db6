"""Finding the messages that a user can meet, by reading the source."""

import ast
import itertools
from pathlib import Path

import jchatmind_tui

SOURCE = Path(jchatmind_tui.__file__).parent
PART = "7"
"""Stands for each part of a message that is known only at run time."""

# These errors reach the user, and so do their subclasses.
ERRORS = {"SetupError", "ToolError", "DeniedError", "DefinitionError", "UnreadableError", "RefusedConnectionError"}
# For other calls, the positions of the arguments that are shown.
SHOWN_ARGUMENTS = {
    "tr": [0],
    "warning": [0],
    "remark": [0],
    "print_error": [0],
    "_print_to_stderr": [0],
    "_print_stderr": [0],
    "UsageError": [0],
    "Progress": [0],
    "ProviderError": [1],
    "RequestFailed": [1],
    "Finding": [0, 2],
}
# Their errors are sent as JSON, which stays English.
_FOR_PROGRAMS = {SOURCE / "acp/agent.py", SOURCE / "acp/content.py"}
_MAX_DEPTH = 4
_MAX_ALTERNATIVES = 24


def messages():
    """Each message in the source, with the place that it comes from."""
    modules = {path: ast.parse(path.read_text()) for path in SOURCE.rglob("*.py") if path not in _FOR_PROGRAMS}
    errors = _with_subclasses(ERRORS, modules.values())
    found = {}
    for path, module in modules.items():
        for call, scopes in _calls(module, [module]):
            for argument in _shown_arguments(call, scopes, errors):
                for text in _texts(argument, scopes):
                    found[text] = f"{path.relative_to(SOURCE)}:{call.lineno}"
    return found


def _name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _with_subclasses(names, modules):
    classes = [node for module in modules for node in module.body if isinstance(node, ast.ClassDef)]
    names = set(names)
    while subclasses := {c.name for c in classes if names & set(map(_name_of, c.bases))} - names:
        names |= subclasses
    return names


def _calls(node, scopes):
    """Each call, with the functions, classes and module around it, innermost first."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Call):
            yield child, scopes
        is_scope = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        yield from _calls(child, [child, *scopes] if is_scope else scopes)


def _shown_arguments(call, scopes, errors):
    name = _name_of(call.func)
    is_in_an_error = any(getattr(scope, "name", "") in errors for scope in scopes)
    if name in errors or (name == "__init__" and is_in_an_error):
        return call.args[:1]
    return [call.args[index] for index in SHOWN_ARGUMENTS.get(name, []) if index < len(call.args)]


def _texts(node, scopes, depth=0):
    """The texts that an expression can give. Variables are followed within their file."""
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.JoinedStr(values=parts):
            return _joined(parts, scopes, depth)
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            return _joined([left, right], scopes, depth)
        case ast.FormattedValue(value=value) | ast.Call(func=ast.Attribute(value=value, attr="strip")):
            return _texts(value, scopes, depth)
        case ast.IfExp(body=first, orelse=second) | ast.BoolOp(values=[first, second]):
            return _texts(first, scopes, depth) + _texts(second, scopes, depth)
        case ast.Name(id=name) if depth < _MAX_DEPTH:
            values = _assigned(name, scopes)
            return [text for value in values for text in _texts(value, scopes, depth + 1)] or [PART]
    return [PART]


def _joined(parts, scopes, depth):
    choices = [dict.fromkeys(_texts(part, scopes, depth)) for part in parts]
    return ["".join(texts) for texts in itertools.islice(itertools.product(*choices), _MAX_ALTERNATIVES)]


def _assigned(name, scopes):
    """The values that the innermost scope with this variable assigns to it."""
    for scope in scopes:
        nodes = scope.body if isinstance(scope, ast.Module | ast.ClassDef) else ast.walk(scope)
        values = [node.value for node in nodes if isinstance(node, ast.Assign) and _name_of(node.targets[0]) == name]
        if values:
            return values
    return []
