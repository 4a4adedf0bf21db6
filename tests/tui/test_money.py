import json

import pytest
from click.testing import CliRunner

from jchatmind_tui.cli import commands
from jchatmind_tui.config.settings import save_user_settings
from tests.support.script import calls, says, step

PRICES = {"scripted": {"input": 100, "output": 1000, "cached": 10}}
"""The scripted usage of 60 fresh, 40 cached and 20 output tokens then costs $0.0264."""


def run(server, project, *flags):
    arguments = ["-C", str(project), "--base-url", server.url, "--output-format", "json", *flags, "-p", "Go"]
    return CliRunner().invoke(commands, arguments, input="")


@pytest.fixture(autouse=True)
def nothing_piped_in(monkeypatch):
    monkeypatch.setattr("jchatmind_tui.cli.read_piped_input", lambda *_: "")


@pytest.mark.parametrize(
    ("model", "prices", "cost"),
    [("scripted", PRICES, 0.0264), ("scripted", {}, None), ("gpt-4o", {}, 0.0004), ("deepseek-chat", {}, None)],
    ids=["the user's", "unknown", "the library's", "an open model on one's own server"],
)
def test_cost_is_from_a_known_price_or_else_unknown(server, project, model, prices, cost):
    save_user_settings({"prices": prices})
    server.will(says("Hi."))

    assert json.loads(run(server, project, "-m", model).stdout)["cost_usd"] == pytest.approx(cost)


@pytest.mark.parametrize("limit", [("--max-cost", "0.05"), ("--token-budget", "200")])
def test_a_budget_stops_a_headless_run(server, project, limit):
    save_user_settings({"prices": PRICES})
    server.will(*(calls("calculate", expression=str(n)) for n in range(5)))

    result = run(server, project, "-m", "scripted", *limit)

    assert (result.exit_code, json.loads(result.stdout)["outcome"], len(server.requests)) == (3, "cost_limit", 2)


def test_a_cost_limit_on_an_unknown_price_is_a_settings_error(server, project):
    result = run(server, project, "-m", "scripted", "--max-cost", "1")

    assert result.exit_code == 2 and "price of scripted" in result.stderr and not server.requests


async def test_the_app_pauses_at_the_budget_and_shows_the_cost_of_turn_and_conversation(app, server):
    server.will(says("One."), calls("list_dir"), says("Two."))
    async with app(prices=PRICES, max_cost=0.05) as user:
        await user.talk(("First", "One."))
        await user.say("Second")
        await user.sees("This run has used $0.0528")
        assert len(server.requests) == 2

        await user.press("ctrl+y")
        for expected in ("Two.", "$0.0792", "turn $0.0528", "requests ███"):
            await user.sees(expected)


async def test_an_unknown_cost_is_never_shown_as_zero(app, server):
    server.will(says("One."))
    async with app() as user:
        await user.talk(("First", "cost     unknown"))


async def test_context_lists_items_and_they_can_be_pinned_dropped_and_compacted(app, server, calc):
    read = calls("read_file", file_path="calc.py")
    server.will(step(*read.calls), says("DROP-ME."), says("Summary."), says("Last."))
    async with app() as user:
        await user.talk(("First", "DROP-ME."))
        await user.say("/context")
        await user.sees("tool schemas")
        await user.press("end", "d", "end", "p")
        await user.sees("◆   read_file calc.py")
        await user.press("c")
        await user.sees("Summary.")
        await user.finishes()
        await user.talk(("Second", "Last."))

    assert "return a - b" in server.requests[-1].results[0]
    assert not any(b"DROP-ME" in request.raw for request in server.requests)
