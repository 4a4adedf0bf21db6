"""A small model often asks the user to do its work: to paste a file, or to call a tool."""

import re
from dataclasses import dataclass

from jchatmind_tui.agent.context.active_model import ActiveModel
from jchatmind_tui.agent.hook import Continue, Hook
from jchatmind_tui.core.events import ModelNudged, ReplyReceived
from jchatmind_tui.store.conversation import AgentLog

DO_IT_YOURSELF = "Only you can call tools. Find what you need with them, and make the call now."

_HANDS_BACK = re.compile(
    r"\b(please|could you|can you|i need you to)\b.{0,20}\b(provide|share|paste|specify|give me|tell me|call)\b"
    r".{0,40}\b(path|location|contents?|code|function|tool)\b"
    r"|请.{0,6}(提供|告诉我|贴出|粘贴).{0,20}(路径|内容|代码)",
    re.IGNORECASE,
)
_MAX_CHARACTERS = 500


@dataclass
class HandedBackHook(Hook):
    """Sends the model back to work, once in a turn, if its short answer hands the work to the user."""

    model: ActiveModel
    log: AgentLog

    async def before_answer(self, reply: ReplyReceived) -> Continue | None:
        """If a short answer leaves the work to the user, tell the model to do it itself, at most once a turn."""
        text = reply.message.text
        if not self.model.profile.repairs.handed_back or len(text) >= _MAX_CHARACTERS or not _HANDS_BACK.search(text):
            return None
        was_sent_back = any(entry.event == ModelNudged(DO_IT_YOURSELF) for entry in self.log.current_turn())
        return None if was_sent_back else Continue(DO_IT_YOURSELF)
