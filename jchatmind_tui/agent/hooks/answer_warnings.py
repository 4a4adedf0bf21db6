"""Warning the user about an answer that may mislead."""

from dataclasses import dataclass

from jchatmind_tui.agent.hook import Hook
from jchatmind_tui.agent.report import TurnReport
from jchatmind_tui.core.events import Noticed, ReplyReceived
from jchatmind_tui.store.conversation import AgentLog
from jchatmind_tui.tools.registry import ToolRegistry

_ORDINARY_ENDINGS = ("", "stop", "tool_calls", "function_call", "eos")


@dataclass
class AnswerWarningsHook(Hook):
    """Says when an answer was cut off or filtered, or when every write before it failed. It must be the last hook."""

    registry: ToolRegistry
    log: AgentLog

    async def before_answer(self, reply: ReplyReceived) -> None:
        if reply.finish_reason == "length":
            self.log.record(Noticed("reply_cut_off"))
        elif reply.finish_reason.lower() not in _ORDINARY_ENDINGS:
            self.log.record(Noticed("reply_filtered", {"reason": reply.finish_reason}))
        report = TurnReport(self.log.current_turn())
        has_failed_write = any(self.registry.effect_of(call) == "write" for call in report.failed_calls)
        if has_failed_write and not report.changed_files:
            self.log.record(Noticed("nothing_changed"))
