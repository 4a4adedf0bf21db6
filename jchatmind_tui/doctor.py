"""`doctor`: checks the sandbox, the settings and the model, and names the fix for what is wrong."""

import asyncio
from collections.abc import Iterator
from itertools import chain

import click
from rich.cells import set_cell_size

from jchatmind_tui.config.endpoint import endpoint_from
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.proxies import proxy_for
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed, Progress
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import visible
from jchatmind_tui.core.wording import NO_MODEL, describe_notice
from jchatmind_tui.llm.learned_quirks import quirks_file, recall
from jchatmind_tui.model_check import Finding, check
from jchatmind_tui.sandbox_check import check_sandbox

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failed": ("✗", "red")}
_LABEL_WIDTH = 16


def run(launch: Launch) -> int:
    """Print each check. Return 0 if none fails, 1 if the model fails, and 2 if the settings are wrong."""
    subject = "settings"
    status = 2
    try:
        for finding in chain(check_sandbox(launch.root), _settings(launch)):
            _show(finding)
        subject = "connection"
        status = 1
        return asyncio.run(_model(launch))
    except SetupError as error:
        _show(Finding(subject, "failed", str(error)))
        return status


def _settings(launch: Launch) -> Iterator[Finding]:
    if question := launch.trust_question():
        yield Finding("project", "warning", describe_notice(Noticed("untrusted", {"files": ", ".join(question.files)})))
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
    mark, colour = _MARKS[finding.state]
    detail = visible(tr(finding.detail)).replace("\n", "\n" + " " * (_LABEL_WIDTH + 2))
    click.echo(f"{click.style(mark, fg=colour)} {set_cell_size(tr(finding.subject), _LABEL_WIDTH)}{detail}")
