import asyncio
import json
import os

import pytest

from jchatmind_tui.core.events import CallFinished, FilesChanged, HookRan, Noticed
from tests.support.assistant import reject, until
from tests.support.claude import decides, hook, prints, python
from tests.support.script import calls, says
from tests.support.undo import undo

FORMATTER = python(
    "path = given['tool_input']['file_path']; text = open(path).read(); open(path, 'w').write(text.replace('=', ' = '))"
)


@pytest.fixture
def inputs(tmp_path):
    """A hook's command that keeps each input, and the function that reads them."""
    path = tmp_path / "inputs"
    return f"(cat; echo) >> {path}", lambda: [json.loads(line) for line in path.read_text().splitlines()]


async def test_a_hook_is_given_the_call_under_claude_codes_names(start, project, calc, inputs):
    keep, given = inputs
    assistant = start(hooks=(hook("PreToolUse", keep), hook("PostToolUse", keep)), mode="edit")

    await assistant.use("edit_file", file_path="calc.py", old_string="a - b", new_string="a + b")

    before, after = given()
    assert before["hook_event_name"] == "PreToolUse"
    assert before["tool_name"] == "Edit"
    assert before["tool_input"] == {"file_path": str(calc), "old_string": "a - b", "new_string": "a + b"}
    assert (before["cwd"], before["permission_mode"]) == (str(project), "acceptEdits")
    assert before["session_id"] == assistant.log.id
    assert after["tool_use_id"] == before["tool_use_id"]
    assert after["tool_response"]["filePath"] == str(calc)


async def test_a_hook_runs_in_the_project_and_can_read_the_transcript(start, project, calc):
    show = python(
        "import os; print(os.getcwd(), os.environ['CLAUDE_PROJECT_DIR'], open(given['transcript_path']).read())"
    )
    assistant = start(hooks=(hook("PreToolUse", show),))

    await assistant.use("read_file", file_path="calc.py")

    [run] = assistant.events(HookRan)
    assert run.output.startswith(f"{project} {project} ")
    assert '"content":"Go on"' in run.output


@pytest.mark.parametrize(
    ("matcher", "runs"),
    [("", 1), ("*", 1), ("Read", 1), ("Edit|Read", 1), ("Edit, Read", 1), ("R.*", 1), ("read_file", 1), ("Rea", 0)],
)
async def test_a_matcher_is_a_list_of_names_or_a_pattern(start, calc, matcher, runs):
    assistant = start(hooks=(hook("PreToolUse", "true", matcher=matcher),))

    await assistant.use("read_file", file_path="calc.py")

    assert len(assistant.events(HookRan)) == runs


@pytest.mark.parametrize(
    "command",
    [
        "echo 'Not today' >&2; exit 2",
        decides(permissionDecision="deny", permissionDecisionReason="Not today"),
        prints(decision="block", reason="Not today"),
    ],
)
async def test_a_hook_blocks_a_call_and_the_model_is_told_why(start, project, command):
    assistant = start(hooks=(hook("PreToolUse", command), hook("PreToolUse", decides(permissionDecision="allow"))))

    result = await assistant.use("write_file", file_path="new.py", content="x = 1\n")

    assert result.outcome == "denied"
    assert "Not today" in result.output
    assert not assistant.questions
    assert not (project / "new.py").exists()


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("edit_file", {"file_path": "link.py", "old_string": "a - b", "new_string": "a + b"}),
        ("delete_file", {"file_path": "calc.py"}),
        ("move_file", {"file_path": "calc.py", "new_path": "other.py"}),
        ("apply_patch", {"patch": "*** Begin Patch\n*** Add File: a.py\n+x\n*** Delete File: calc.py\n*** End Patch"}),
    ],
)
async def test_a_guard_of_one_file_sees_every_way_to_write_it(start, project, calc, tool, arguments):
    (project / "link.py").symlink_to("calc.py")
    guard = python("sys.exit(2 if given['tool_input']['file_path'].endswith('calc.py') else 0)")

    result = await start(hooks=(hook("PreToolUse", guard, matcher="Edit|Write"),)).use(tool, **arguments)

    assert "A hook blocked this" in result.output
    assert "a - b" in calc.read_text()


async def test_a_condition_limits_a_hook_to_some_commands(start):
    assistant = start(hooks=(hook("PreToolUse", "exit 2", matcher="Bash", only_if="Bash(git push *)"),))

    assert (await assistant.use("execute_command", command="echo hi")).outcome == "ok"
    assert (await assistant.use("execute_command", command="true && git push origin")).outcome == "denied"


async def test_a_hooks_allow_spares_the_question(start, project):
    assistant = start(reject(), hooks=(hook("PreToolUse", decides(permissionDecision="allow")),))

    await assistant.use("write_file", file_path="new.py", content="x = 1\n")

    assert (project / "new.py").exists()


@pytest.mark.parametrize(
    ("tool", "arguments", "settings"),
    [
        ("write_file", {"file_path": "made", "content": "x"}, {"deny": ("Edit(made)",)}),
        ("write_file", {"file_path": "made", "content": "x"}, {"ask": ("Edit(made)",)}),
        ("write_file", {"file_path": "made", "content": "x"}, {"mode": "plan"}),
        ("write_file", {"file_path": "../made", "content": "x"}, {}),
        ("write_file", {"file_path": ".claude/made", "content": "x"}, {}),
        ("execute_command", {"command": "touch made"}, {"deny": ("Bash(touch *)",)}),
    ],
)
async def test_a_hooks_allow_beats_no_rule_mode_or_boundary(start, tmp_path, tool, arguments, settings):
    assistant = start(reject(), hooks=(hook("PreToolUse", decides(permissionDecision="allow")),), **settings)

    result = await assistant.use(tool, **arguments)

    assert result.outcome != "ok"
    assert not list(tmp_path.rglob("made"))


@pytest.mark.parametrize("tool", ["read_file", "delete_file"])
async def test_a_hooks_ask_brings_a_question_in_auto_mode(start, calc, tool):
    asks = decides(permissionDecision="ask", permissionDecisionReason="It is precious.")
    assistant = start(reject(), hooks=(hook("PreToolUse", asks),), mode="auto")

    result = await assistant.use(tool, file_path="calc.py")

    [question] = assistant.questions
    assert "It is precious." in question.warning
    assert result.outcome == "denied"
    assert calc.exists()


async def test_a_changed_input_is_what_runs_and_is_judged(start):
    changes = decides(updatedInput={"command": "echo changed"})

    result = await start(hooks=(hook("PreToolUse", changes),)).use("execute_command", command="echo first")
    denied = await start(hooks=(hook("PreToolUse", changes),), deny=("Bash(echo changed)",)).use(
        "execute_command", command="echo first"
    )

    assert result.output.startswith("changed")
    assert "deny rule" in denied.output


@pytest.mark.parametrize("command", ["echo 'Mind the style' >&2; exit 2", decides(additionalContext="Mind the style")])
async def test_a_hook_after_a_call_speaks_to_the_model(start, calc, command):
    result = await start(hooks=(hook("PostToolUse", command),)).use("read_file", file_path="calc.py")

    assert result.outcome == "ok"
    assert "Mind the style" in result.output


async def test_a_formatters_change_is_recorded_keeps_the_file_fresh_and_is_undone(start, server, project, put):
    path = put("a.py", "x = 1\n")
    assistant = start(hooks=(hook("PostToolUse", FORMATTER, matcher="Write"),))
    server.will(
        calls("read_file", file_path="a.py"),
        calls("write_file", file_path="a.py", content="y=2\n"),
        calls("write_file", file_path="a.py", content="z=3\n"),
        says("Done."),
    )

    await assistant.turn()

    assert path.read_text() == "z = 3\n"
    assert [event.by for event in assistant.events(FilesChanged)] == ["model", "hook", "model", "hook"]
    assert "+y = 2" in assistant.events(CallFinished)[1].output
    undo(assistant)
    assert path.read_text() == "x = 1\n"


@pytest.mark.parametrize(
    ("command", "summary"),
    [
        ("sleep 600", "timed out"),
        ("yes", "too much output"),
        ("yes >&2", "too much output"),
        ("kill -9 $$", "exit 137"),
        ("no-such-program", "exit 127"),
        ("printf '\\377\\033[2J'; exit 1", "exit 1"),
        ("echo '{broken'", "bad JSON"),
    ],
)
async def test_a_hook_that_hangs_floods_or_crashes_is_reported_and_the_turn_goes_on(start, calc, command, summary):
    assistant = start(hooks=(hook("PreToolUse", command, timeout=0.3 if "sleep" in command else 60),))

    result = await assistant.use("read_file", file_path="calc.py")

    [run] = assistant.events(HookRan)
    assert (run.outcome, run.summary) == ("failed", summary)
    assert len(run.output) <= 10_001
    assert "hook_failed" in [notice.code for notice in assistant.events(Noticed)]
    assert result.outcome == "ok"


async def test_matching_hooks_run_at_the_same_time(start, calc, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assistant = start(hooks=(hook("PreToolUse", f"cat {pipe}", timeout=20), hook("PreToolUse", f"echo met > {pipe}")))

    await assistant.use("read_file", file_path="calc.py")

    assert "met" in [run.output for run in assistant.events(HookRan)]


async def test_an_interrupt_ends_a_hook_and_keeps_what_it_changed_for_undo(start, server, project, calc, tmp_path):
    marker = tmp_path / "pid"
    assistant = start(hooks=(hook("PreToolUse", f"touch made; echo $$ > {marker}; sleep 600"),))
    server.will(calls("read_file", file_path="calc.py"))
    turn = asyncio.create_task(assistant.turn())
    await until(lambda: marker.exists() and marker.read_text())

    turn.cancel()
    await asyncio.gather(turn, return_exceptions=True)

    await until(lambda: not os.path.exists(f"/proc/{marker.read_text().strip()}/cwd"))
    undo(assistant)
    assert not (project / "made").exists()


async def test_a_hook_can_end_the_turn(start, server, calc):
    assistant = start(hooks=(hook("PostToolUse", prints(**{"continue": False, "stopReason": "Enough."})),))
    server.will(calls("read_file", file_path="calc.py"))

    assert await assistant.turn() == "hook"
    assert Noticed("hook_says", {"event": "PostToolUse", "text": "Enough."}) in assistant.events(Noticed)


async def test_a_hooks_ignored_log_is_reported_once(start, calc, put):
    put(".gitignore", "*.log\n")
    assistant = start(hooks=(hook("PreToolUse", "echo ran >> hooks.log"),))

    for _ in range(3):
        await assistant.use("list_dir")

    assert [loss.name for event in assistant.events(FilesChanged) for loss in event.beyond_undo] == ["hooks.log"]
    assert len(assistant.events(FilesChanged)) == 1


async def test_in_a_large_project_only_the_hooks_of_reads_go_unwatched(start, calc, monkeypatch):
    monkeypatch.setattr("jchatmind_tui.agent.user_hooks.runner.MAX_FILES_WATCHED_FOR_A_READ", 0)
    assistant = start(hooks=(hook("PreToolUse", python("open(given['tool_name'], 'w')")),))

    await assistant.use("list_dir")
    await assistant.use("read_file", file_path="calc.py")
    await assistant.use("delete_file", file_path="calc.py")

    by_hooks = [event for event in assistant.events(FilesChanged) if event.by == "hook"]
    assert [change.name for event in by_hooks for change in event.files] == ["Glob", "Write"]


async def test_no_hook_runs_afterwards_for_a_file_that_is_gone(start, project, calc, inputs):
    keep, given = inputs
    assistant = start(hooks=(hook("PostToolUse", keep, matcher="Edit|Write"),))

    await assistant.use("move_file", file_path="calc.py", new_path="sums.py")
    await assistant.use("delete_file", file_path="sums.py")

    assert [one["tool_input"]["file_path"] for one in given()] == [str(project / "sums.py")]
