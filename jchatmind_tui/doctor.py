"""`doctor`: checks the sandbox, the set-up and the model, and names the fix for what is wrong."""

import asyncio
from collections.abc import Iterator

import click
from rich.cells import set_cell_size

from jchatmind_tui.config.endpoint import endpoint_from
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.proxies import proxy_for
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed, Progress
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.setup import SetupItem, in_sections
from jchatmind_tui.core.text import visible
from jchatmind_tui.core.wording import NO_MODEL, describe_notice
from jchatmind_tui.llm.learned_quirks import quirks_file, recall
from jchatmind_tui.model_check import Finding, check
from jchatmind_tui.runtime.setup import setup_of
from jchatmind_tui.sandbox_check import check_sandbox

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failed": ("✗", "red")}
_LABEL_WIDTH = 16


def run(launch: Launch) -> int:
    """Print each check. Return 0 if none fails, 1 if the model fails, and 2 if the settings are wrong."""
    subject = "settings"
    status = 2
    try:
        for finding in check_sandbox(launch.root):
            _show(finding)
        for title, items in in_sections(setup_of(launch)):
            _print(title, "warning" if items[0].problem else "ok", "\n".join(map(_lines_of, items)))
        for finding in _settings(launch):
            _show(finding)
        subject = "connection"
        status = 1
        return asyncio.run(_model(launch))
    except SetupError as error:
        _show(Finding(subject, "failed", str(error)))
        return status


def _settings(launch: Launch) -> Iterator[Finding]:
    if warning := launch.trust_warning():
        yield Finding("project", "warning", warning)
    settings = launch.settings()
    if not settings.names_a_model:
        raise SetupError(NO_MODEL)
    if settings.local:
        yield Finding("settings", "ok", "The embedded model")
        return
    endpoint = endpoint_from(settings)
    facts = [f"{endpoint.model or 'The first model'} at {endpoint.host}", f"{endpoint.api} API"]
    facts.append("with a key" if endpoint.api_key else "no key")
    if proxy := proxy_for(endpoint.base_url):
        facts.append(f"through {proxy.variable}")
    yield Finding("settings", "ok", ", ".join(facts))
    if learned := recall(endpoint):
        yield Finding("learned", "ok", f"{learned}\nDelete {quirks_file()} to forget that.")


async def _model(launch: Launch) -> int:
    failed = False
    async for finding in check(launch.settings(), _notify):
        _show(finding)
        failed |= finding.state == "failed"
    return int(failed)


def _notify(notice: Noticed | Progress) -> None:
    if isinstance(notice, Noticed):
        click.echo(visible(tr(describe_notice(notice))), err=True)


def _show(finding: Finding) -> None:
    _print(finding.subject, finding.state, tr(finding.detail))


def _lines_of(item: SetupItem) -> str:
    heading = f"{item.name}  ({tr(item.file)})"
    return f"{heading}\n  {item.detail}" if item.detail else heading


def _print(subject: str, state: str, text: str) -> None:
    mark, colour = _MARKS[state]
    detail = visible(text).replace("\n", "\n" + " " * (_LABEL_WIDTH + 2))
    click.echo(f"{click.style(mark, fg=colour)} {set_cell_size(tr(subject), _LABEL_WIDTH)}{detail}")
