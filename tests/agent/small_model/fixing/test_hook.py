"""The search for a fix, on real tests and a real layer, with the scripted server in the engine's place."""

import asyncio
import json
import threading

import pytest

from jchatmind_tui.agent.facts import facts_of
from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.core.events import Noticed, ProposalChecked
from jchatmind_tui.core.proposals import deny_unattended
from tests.support.assistant import approve, reject, until
from tests.support.script import calls, fails, says

pytestmark = pytest.mark.usefixtures("layered")

CODE = "LIMIT = 3\n\n\ndef double(x):\n    return x + 2\n\n\ndef other():\n    return 1\n"
TEST = """import unittest

from maths import double


class Doubling(unittest.TestCase):
    def test_it(self):
        self.assertEqual(double(5), 10)
"""
REQUEST = "test_maths.py fails. Fix it."
COMMAND = "python3 -m unittest -f test_maths.py"
YES = says('"yes"')
NOTHING = says("I see no bug.")


def function(expression, **details):
    return says(f"Here:\n```python\ndef double(x):\n    return {expression}\n\nprint(double(1))\n```", **details)


def line(wrong, corrected):
    return says(json.dumps({"wrong_line": wrong, "corrected_line": corrected}))


@pytest.fixture(autouse=True)
def source(project):
    (project / "test_maths.py").write_text(TEST)
    (project / "maths.py").write_bytes(CODE.replace("\n", "\r\n").encode())
    return project / "maths.py"


@pytest.fixture
def embedded(embedded):
    return lambda *approver, **settings: embedded(*approver, **{"mode": "preview"} | settings)


def answer_of(assistant):
    return TurnReport(assistant.log.current_turn()).answer


async def test_the_user_is_asked_once_about_the_attempt_that_passed(embedded, server, source):
    server.will(YES, function("x + 3"), line("return x + 2", "return x * 2"))
    seen = []

    async def look(question):
        seen.append((source.read_text(), question.checks.findings))
        return await approve(question)

    assistant = embedded(look)

    assert await assistant.turn(REQUEST) == "answered"

    [(on_disk, findings)] = seen
    assert on_disk == CODE and findings.command == COMMAND and findings.current_run.has_passed
    assert source.read_bytes() == CODE.replace("x + 2", "x * 2").replace("\n", "\r\n").encode()
    assert answer_of(assistant) == f"The tests pass with attempt 2: {COMMAND}"
    assert [event.findings.run.has_passed for event in assistant.events(ProposalChecked)] == [False, True]
    assert ("good", "Last check", COMMAND) in [fact[:3] for fact in facts_of(assistant.log.current_turn())]


async def test_the_prompts_are_short_and_open_alike_and_only_a_real_line_can_be_named(embedded, server):
    server.will(YES, NOTHING, NOTHING, NOTHING, function("x * 2"))

    await embedded().turn(REQUEST)

    rewrite, one_line, _, afresh = server.requests[-4:]
    assert "AssertionError: 7 != 10" in rewrite.last and "Traceback" not in rewrite.last
    assert one_line.last.startswith(rewrite.last.rpartition("\n")[0]) and "tools" not in rewrite.body
    assert afresh.last.startswith(rewrite.last.partition("The code")[0]) and "x + 2" not in afresh.last
    choices = one_line.body["response_format"]["json_schema"]["schema"]["properties"]["wrong_line"]["enum"]
    assert choices == ["LIMIT = 3", "return x + 2", "return 1"]


async def test_an_attempt_that_fails_in_a_new_way_is_fed_back(embedded, server, source):
    server.will(YES, function("x * 3"), NOTHING, NOTHING, NOTHING, function("2 * x"))

    await embedded().turn(REQUEST)

    assert "return x * 3" in server.requests[-1].last and "15 != 10" in server.requests[-1].last
    assert source.read_text() == CODE.replace("x + 2", "2 * x")


async def test_when_no_attempt_passes_the_user_is_told_so_and_asked_nothing(embedded, server, source):
    server.will(YES, *[says("I have fixed it.\n```\ndef double(x):\n    return x + 2\n```")] * 12)
    assistant = embedded()

    assert await assistant.turn(REQUEST) == "failed"

    assert answer_of(assistant).startswith("None of 12 attempts made the tests pass, so none was written")
    assert not assistant.questions and source.read_text() == CODE
    server.will(says("Hello."))
    await assistant.turn("Hi")
    assert b"I have fixed it" not in server.requests[-1].raw


async def test_a_fix_is_in_the_history_of_the_next_turn(embedded, server):
    server.will(YES, function("x * 2"), says("It doubles now."))
    assistant = embedded()
    await assistant.turn(REQUEST)

    assert await assistant.turn("What changed?") == "answered"

    assert b"return x * 2" in server.requests[-1].raw


async def test_a_reply_cannot_change_the_test_and_a_cut_off_one_is_not_tried(embedded, server, project):
    weakened = says("```\ndef test_it(self):\n    pass\n```")
    server.will(YES, weakened, line("self.assertEqual(double(5), 10)", "pass"), NOTHING)
    server.will(function("x * 2", finish="length"), line("return x + 2", "return x + x"))
    assistant = embedded()

    await assistant.turn(REQUEST)

    assert (project / "test_maths.py").read_text() == TEST and "attempt 5" in answer_of(assistant)


async def test_an_attempt_that_changes_a_test_beside_the_code_does_not_count(embedded, server, project):
    (project / "lib.rs").write_text("fn two() -> u8 {\n    3\n}\n#[test]\nfn it() {\n    assert_eq!(two(), 2);\n}\n")
    check = "! grep -q '^    3' lib.rs || ! grep -q assert lib.rs"
    server.will(YES, says("```\nfn it() {\n}\n```"), line("3", "2"))
    assistant = embedded(check_command=check)

    await assistant.turn("test_maths.py fails. Fix two in lib.rs.")

    assert "attempt_changed_test" in [notice.code for notice in assistant.events(Noticed)]
    assert "assert_eq" in (project / "lib.rs").read_text() and f"attempt 2: {check}" in answer_of(assistant)


async def test_a_rejected_fix_goes_to_the_model_with_the_reason(embedded, server, source):
    server.will(YES, function("10"), says("Sorry."))

    assert await embedded(reject("Do not hard-code it")).turn(REQUEST) == "answered"

    assert b"Do not hard-code it" in server.requests[-1].raw and source.read_text() == CODE


async def test_with_nobody_to_ask_the_fix_is_not_written(embedded, server, source):
    server.will(YES, function("x * 2"))
    assistant = embedded(deny_unattended)

    assert await assistant.turn(REQUEST) == "needs_approval"

    assert "which is not written" in answer_of(assistant) and source.read_text() == CODE


@pytest.mark.parametrize(
    ("request_text", "sorting", "settings"),
    [
        ("Why does test_maths.py fail?", [says('"no"')], {}),
        ("Fix the latest maths.py", [], {}),
        (REQUEST, [], {"mode": "plan"}),
        (REQUEST, [], {"model_profile": {"repairs": {"fix_tests": False}}}),
        (REQUEST, [], {"deny": ("python3 *",)}),
        (REQUEST, [YES], {"check_command": "true"}),
        (REQUEST, [YES], {"deny": ("read:maths.py",)}),
    ],
)
async def test_any_other_turn_takes_the_usual_steps(embedded, server, request_text, sorting, settings):
    server.will(*sorting, says("An answer."))
    assistant = embedded(**settings)

    assert await assistant.turn(request_text) == "answered"

    assert answer_of(assistant) == "An answer." and "tools" in server.requests[-1].body
    assert not any(b"x + 2" in request.raw for request in server.requests)


async def test_with_no_file_named_the_projects_runner_finds_the_test_and_a_long_file_shows_one_function(
    embedded, server, source
):
    padding = "".join(f"\n\ndef unrelated_{number}():\n    return {number}\n" for number in range(200))
    source.write_text(CODE + padding)
    server.will(YES, function("x * 2"))

    assert await embedded().turn("测试没通过，请修复。") == "answered"

    assert "unrelated" not in server.requests[-1].last
    assert source.read_text() == CODE.replace("x + 2", "x * 2") + padding


async def test_a_failed_request_ends_the_search(embedded, server):
    server.will(YES, fails(401, "Wrong key"))
    assistant = embedded()

    assert await assistant.turn(REQUEST) == "failed"

    assert "Wrong key" in TurnReport(assistant.log.current_turn()).failure_text


async def test_an_interrupted_search_says_that_nothing_passed_and_the_conversation_goes_on(embedded, server):
    gate = threading.Event()
    server.will(YES, function("x * 2", gate=gate), says("Hello."))
    assistant = embedded()
    turn = asyncio.create_task(assistant.turn(REQUEST))
    await until(lambda: len(server.requests) == 2)

    turn.cancel()
    await asyncio.wait([turn])
    gate.set()

    assert assistant.events(Noticed)[-1].code == "still_failing"
    assert await assistant.turn("Hi") == "answered"


async def test_a_message_from_the_user_ends_the_search_and_reaches_the_model(embedded, server):
    gate = threading.Event()
    server.will(YES, function("x * 3", gate=gate), says("Left as it is."))
    assistant = embedded()
    turn = asyncio.create_task(assistant.turn(REQUEST))
    await until(lambda: len(server.requests) == 2)

    assistant.agent.inbox.append("Never mind")
    gate.set()

    assert await turn == "answered" and "Never mind" in server.requests[-1].last


async def test_in_ask_mode_nothing_runs_unless_the_user_allows_the_tests(embedded, server):
    server.will(YES, says("Understood."))
    assistant = embedded(reject("They need the database"), mode="ask")

    await assistant.turn(REQUEST)

    assert [question.proposal.text for question in assistant.questions] == [COMMAND]
    assert "They need the database" in server.requests[-1].last and not assistant.events(ProposalChecked)


async def test_a_change_from_the_usual_steps_is_judged_by_the_tests_too(embedded, server, source):
    edit = calls("edit_file", file_path="maths.py", old_string="x + 2", new_string="x + 4")
    server.will(says('"no"'), edit, says("Fixed."), function("x * 2"))
    assistant = embedded(model_profile={"repairs": {"read_first": False, "rewrite": False}})

    assert await assistant.turn(REQUEST) == "answered"

    assert source.read_text() == CODE.replace("x + 2", "x * 2") and answer_of(assistant).startswith("The tests pass")


async def test_a_wanted_change_that_breaks_a_passing_test_is_not_taken_back(embedded, server, source):
    source.write_text(CODE.replace("x + 2", "x * 2"))
    edits = [calls("edit_file", file_path="maths.py", old_string=f"x * {n}", new_string=f"x * {n + 1}") for n in (2, 3)]
    server.will(says('"no"'), *edits, says("Done."))
    assistant = embedded(model_profile={"repairs": {"read_first": False, "rewrite": False}})

    assert await assistant.turn("Multiply by 4 in maths.py. I will update test_maths.py myself.") == "answered"

    assert source.read_text() == CODE.replace("x + 2", "x * 4") and answer_of(assistant) == "Done."


async def test_the_attempts_stop_at_the_users_budget(embedded, server, source):
    server.will(YES, NOTHING)
    assistant = embedded(deny_unattended, token_budget=1)

    assert await assistant.turn(REQUEST) == "cost_limit"

    assert len(server.requests) == 1 and source.read_text() == CODE


async def test_a_doctest_judges_its_function_and_may_not_be_changed(embedded, server, source):
    code = 'def double(x):\n    """\n    >>> double(5)\n    10\n    """\n    return x + 2\n'
    source.write_text(code)
    server.will(YES, says(f"```python\n{code.replace('10', '7')}```"), line("return x + 2", "return x * 2"))
    assistant = embedded(approve, check_command="python3 -m doctest maths.py")

    assert await assistant.turn("The tests fail. Fix it.") == "answered"

    assert source.read_text() == code.replace("x + 2", "x * 2")
    assert "attempt_changed_test" in [notice.code for notice in assistant.events(Noticed)]
    assert "Expected: 10\nGot: 7" in server.requests[-1].last


@pytest.mark.parametrize("setup", [">>> n = 8", ">>> n = 5\n    >>> n = 8"])
async def test_an_attempt_may_not_change_or_add_to_the_setup_of_a_doctest(embedded, server, source, setup):
    code = 'def double(x):\n    """\n    >>> n = 5\n    >>> double(n)\n    10\n    """\n    return x + 2\n'
    source.write_text(code)
    cheat = says(f"```python\n{code.replace('>>> n = 5', setup)}```")
    server.will(YES, cheat, line("return x + 2", "return x * 2"))

    await embedded(approve, check_command="python3 -m doctest maths.py").turn("The tests fail. Fix it.")

    assert source.read_text() == code.replace("x + 2", "x * 2")


async def test_an_attempt_may_add_a_doctest_to_a_file_that_has_none(embedded, server, source):
    server.will(
        YES, says('```python\ndef double(x):\n    """\n    >>> double(1)\n    2\n    """\n    return x * 2\n```')
    )

    assert await embedded(approve).turn(REQUEST) == "answered"
    assert ">>> double(1)" in source.read_text()
