"""Telling from a shell command's words whether it runs tests, a linter or a type checker. It only labels."""

import re

from jchatmind_tui.core.shell_syntax import Words, deciding_commands, visible_commands

_CHECKERS = re.compile(
    r"pytest|unittest|tox|nox|mypy|(based)?pyright|flake8|pylint|jest|vitest|mocha|tsc|eslint|rspec|phpunit|ctest"
)
_RUNNERS = re.compile(r"python[\d.]*|uvx?|poetry|pdm|hatch|coverage|npx|npm|pnpm|yarn|bunx?|bundle|node|deno")
_BUILD_TOOLS = re.compile(r"cargo|go|make|just|mvnw?|gradlew?|dotnet|ruff|ty|swift|mix")
_CHECK_TASKS = re.compile(r"(--)?(tests?|check|lint|typecheck|clippy|vet|verify)(:.*)?")
_NOT_RUNNING = {"install", "add", "i", "remove", "uninstall", "pip", "--version", "--help", "-h", "--collect-only"}
_FILTERS = ("tail", "head", "grep")


def runs_a_check(text: str) -> bool:
    return any(map(_is_checker, visible_commands(text)))


def hides_its_status(text: str) -> bool:
    """Whether a command could succeed although a check in it fails, as `pytest | tail` can."""
    return sum(map(_is_checker, deciding_commands(text))) < sum(map(_is_checker, visible_commands(text)))


def ends_in_a_check(text: str) -> bool:
    """Whether nothing but checks and filters of their output follows the first check in a command."""
    # The commands are listed from the last to the first.
    commands = list(visible_commands(text))
    first_check = max((index for index, words in enumerate(commands) if _is_checker(words)), default=0)
    return all(_is_checker(words) or words[0] in _FILTERS for words in commands[:first_check])


def _is_checker(words: Words) -> bool:
    """Whether a simple command runs tests, a linter or a type checker."""
    program, *arguments = words
    if not _NOT_RUNNING.isdisjoint(arguments):
        return False
    if _RUNNERS.fullmatch(program):
        return any(_CHECKERS.fullmatch(word) or _CHECK_TASKS.fullmatch(word) for word in arguments)
    if _BUILD_TOOLS.fullmatch(program):
        return any(map(_CHECK_TASKS.fullmatch, arguments))
    return bool(_CHECKERS.fullmatch(program))
