"""The check command, run on a layer that holds the chosen changes while the user reads."""

import pytest

from jchatmind_tui.core.events import ApprovalAsked, ConnectionTried, ProposalChecked
from jchatmind_tui.core.proposals import Answer
from tests.support.actions import deleting, editing, exactly, moving, together, writing
from tests.support.assistant import until
from tests.support.script import call


def watching(seen, *choices):
    """An approver that waits for the check of the proposal and of each choice of its files, and then rejects."""

    async def answer(question):
        checks = question.checks
        with checks.watched(lambda: None):
            for choose in (tuple, *choices):
                checks.choose(choose(question.proposal.files))
                seen.append(checks.findings)
                await until(lambda: checks.findings.current_run)
                seen.append(checks.findings)
        return Answer("rejected", is_sent_back=True)

    return answer


async def test_the_check_sees_every_kind_of_change_and_the_disk_gets_none(start, project, put, layered):
    for name in ("edited", "gone", "src/moved"):
        put(name, "1\n")
    before, seen = exactly(project), []
    assistant = start(watching(seen), check_command="touch litter; grep -r . . | sort")

    await together(
        assistant, editing("edited"), deleting("gone"), moving("src/moved", "a/b/here"), writing("new", "3\n")
    )

    assert seen[-1].run.output.split() == ["./a/b/here:1", "./edited:2", "./new:3"]
    assert exactly(project) == before


async def test_another_choice_makes_the_result_stale_until_it_has_run(start, layered):
    seen = []
    assistant = start(watching(seen, lambda files: files[:1], tuple), check_command="test ! -e breaks")

    await together(assistant, writing("fine"), writing("breaks"))

    states = [(findings.run and findings.run.has_passed, findings.is_stale) for findings in seen]
    assert states == [(None, False), (False, False), (False, True), (True, False), (True, True), (False, False)]


async def test_a_commands_changes_are_checked_and_a_failure_goes_back_with_them(start, layered):
    assistant = start(watching([]), mode="preview", check_command="cat a; exit 3")

    [result] = await together(assistant, call("execute_command", command="printf 'made %s' here > a"))

    assert "`cat a; exit 3`, fails:]\nmade here" in result.output
    assert assistant.events(ProposalChecked)[-1].outcome == "sent_back"


async def test_the_answer_does_not_wait_for_the_check(start, project, layered):
    async def approve_meanwhile(question):
        if not question.checks:
            return Answer("rejected")
        with question.checks.watched(lambda: None):
            await until(lambda: question.checks.findings.command)
            return Answer("approved")

    await together(start(approve_meanwhile, check_command="sleep 3600"), writing("a"))

    assert (project / "a").exists()


async def test_the_check_of_a_proposal_asks_nothing_about_the_network(start, layered):
    assistant = start(watching([]), check_command="curl -s http://example.invalid/")

    await together(assistant, writing("a"))

    assert len(assistant.events(ApprovalAsked)) == 1
    assert [event.outcome for event in assistant.events(ConnectionTried)] == ["refused"]


@pytest.mark.parametrize(("sandbox", "deny"), [("no_layer", ()), ("no_sandbox", ()), ("layered", ("touch",))])
async def test_the_check_does_not_run_ahead_with_no_layer_or_against_a_deny_rule(start, request, sandbox, deny):
    request.getfixturevalue(sandbox)
    trials = start(deny=deny).agent.executor.checker.trials

    assert not await trials.can_run("touch a", ())


@pytest.mark.parametrize(
    ("command", "listing"),
    [
        ("rm -r lib; ln -s {outside} lib", "f f l lib"),
        ("rm -r lib; echo x > lib", "f f f lib"),
        ("rm f; mkdir f; echo x > f/g", "d f d lib d lib/sub f f/g f lib/a f lib/sub/c"),
    ],
)
async def test_a_path_that_changes_its_kind_is_checked_as_it_would_land(
    start, put, tmp_path, layered, command, listing
):
    for name in ("f", "lib/a", "lib/sub/c"):
        put(name)
    outside, seen = tmp_path / "outside", []
    outside.mkdir()
    assistant = start(watching(seen), mode="preview", check_command="find * -printf '%y %p\\n' | sort")

    await together(assistant, call("execute_command", command=command.format(outside=outside)))

    assert " ".join(seen[-1].run.output.split()) == listing
    assert list(outside.iterdir()) == []
