"""Features added from outside the core, as docs/architecture.md describes."""

import asyncio
from contextlib import aclosing, contextmanager

from msgspec.structs import replace

from jchatmind_tui import tool
from jchatmind_tui.agent.hook import Continue, Hook, Stop
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import CallFinished, Entry, TurnEnded
from jchatmind_tui.core.proposals import deny_unattended
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.runtime.session import Session
from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.workspace.shell.process import Invocation
from jchatmind_tui.workspace.shell.sandbox import Support
from tests.support.actions import writing
from tests.support.assistant import until
from tests.support.script import call, calls, says, step


@tool
def count_words(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


class HouseRules(Hook):
    """Uses all four points of a hook."""

    def __init__(self):
        self.requests = 0

    async def before_request(self):
        self.requests += 1
        return Stop("step_limit") if self.requests > 3 else None

    async def before_call(self, call):
        if call.text_argument("file_path").endswith(".lock"):
            raise ToolError("Lock files are generated.")
        return call

    async def after_call(self, call, output):
        return replace(output, content=f"{output.text} [seen]")

    async def before_answer(self, reply):
        return None if reply.message.text.endswith(".") else Continue("End with a full stop.")


async def test_a_hook_and_a_tool_from_outside_take_part_in_a_turn(start, server, project):
    server.will(step(call("count_words", text="one two"), writing("a.lock")), says("Two"), says("Two."))
    assistant = start()
    assistant.runtime.extensions.own.append(count_words)
    assistant.agent.hooks.insert(0, HouseRules())

    assert await assistant.turn() == "answered"
    assert server.requests[1].results == ["2 [seen]", "Error: Lock files are generated. [seen]"]
    assert server.requests[2].last == "End with a full stop." and not (project / "a.lock").exists()
    assert await assistant.turn() == "step_limit" and len(server.requests) == 3


async def test_writes_that_have_landed_are_reported_even_if_the_turn_is_stopped_inside_a_hook(start, server):
    class Hanging(Hook):
        is_reached = False

        async def after_call(self, call, output):
            self.is_reached = True
            await asyncio.Event().wait()

    server.will(step(writing("a.py"), writing("b.py")))
    assistant, hook = start(), Hanging()
    assistant.agent.hooks.insert(0, hook)
    turn = asyncio.create_task(assistant.turn())
    await until(lambda: hook.is_reached)
    turn.cancel()
    await asyncio.wait([turn])

    assert [result.output for result in assistant.events(CallFinished)] == ["Created a.py.", "Created b.py."]


async def test_a_sandbox_back_end_from_outside_is_told_what_to_protect(run, put, project, monkeypatch):
    given = []

    class Recording:
        def __init__(self, folders):
            pass

        def start(self, project):
            return Support(layer_problem="this back end has none")

        @staticmethod
        def is_available():
            return True

        @contextmanager
        def confine(self, arguments, access):
            given.append(access)
            yield Invocation(arguments, {**access.environment, "BACK_END": "recording"})

        def close(self):
            pass

    monkeypatch.setattr("jchatmind_tui.workspace.shell.launcher.SANDBOXES", (Recording,))
    secret = put(".env", "PASSWORD=1\n")

    assert (await run("echo $BACK_END")).output == "recording\n[Exit status 0]"
    [access] = given
    assert (access.project, access.hidden, access.has_network) == ([project], [secret], False)
    assert project / ".git" in access.reserved


async def test_a_front_end_from_outside_needs_only_a_session(server, project):
    server.will(calls("list_dir"), says("First."), says("Third."))
    launch = Launch(project, {"base_url": server.url, "model": "scripted"}, {})
    runtime = await Runtime.open(launch, ConversationChoice(), deny_unattended)
    heard = []

    async with aclosing(Session(runtime)) as session:
        session.subscribe(heard.append)
        turns = [session.submit(text) for text in ("One", "Two", "Three")]
        turns[1].interrupt()
        results = [await turn.result() for turn in turns]

    assert [(one.outcome, one.answer) for one in results] == [
        ("answered", "First."),
        ("interrupted", ""),
        ("answered", "Third."),
    ]
    assert [item.event for item in heard if isinstance(item, Entry)].count(TurnEnded("answered")) == 2
    assert b"Two" not in server.requests[-1].raw
