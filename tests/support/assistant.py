"""Running the real runtime, with no screen."""

import asyncio

from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.events import CallFinished, Noticed
from jchatmind_tui.core.proposals import Answer
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.runtime.services import Services
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support.script import calls, says


async def approve(_question):
    return Answer("approved")


def reject(reason=""):
    async def answer(_question):
        return Answer("rejected", reason)

    return answer


async def until(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)


class Assistant:
    def __init__(self, server, root, approver=approve, choice=None, attaches_files=False, **settings):
        self.server, self.questions = server, []

        async def ask(question):
            self.questions.append(question)
            return await approver(question)

        settings = {"model": "scripted", "base_url": server.url} | settings
        self.runtime = Runtime(
            Services(root, Settings(**settings)), choice or ConversationChoice(), ask, attaches_files=attaches_files
        )
        self.agent, self.log = self.runtime.agent, self.runtime.log

    async def turn(self, text="Go on"):
        self.agent.inbox.append(text)
        return await self.agent.run_turn()

    async def use(self, name, /, **arguments):
        """Have the model make one call, and return how it finished."""
        self.server.will(calls(name, **arguments), says("Done."))
        await self.turn()
        return self.events(CallFinished)[-1]

    def events(self, kind):
        return [entry.event for entry in self.log.entries if isinstance(entry.event, kind)]


def codes(assistant):
    """The codes of the notices that an assistant has recorded."""
    return [notice.code for notice in assistant.events(Noticed)]
