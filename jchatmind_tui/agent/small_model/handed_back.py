"""What to tell a model whose reply was neither a call nor a real answer."""

import re

from jchatmind_tui.core.events import ReplyReceived, RequestFailed

LOOK_YOURSELF = "You can find that out yourself: use list_dir, search or read_file, then go on with the task."
_ASKS_FOR_A_FILE = re.compile(
    r"\b(please|could you|can you|i need you to)\b.{0,20}\b(provide|share|paste|specify|give me|tell me)\b"
    r".{0,40}\b(path|location|contents?|code)\b|请.{0,6}(提供|告诉我|贴出|粘贴).{0,20}(路径|内容|代码)",
    re.IGNORECASE,
)
CALL_IT_YOURSELF = "Only you can call tools. Make that call now."
_ASKS_FOR_A_CALL = re.compile(r"\bplease call the `?(read|write|edit)_file`? (function|tool)\b", re.IGNORECASE)
_SHORT_REPLY = 500


def correction(reply: ReplyReceived | RequestFailed, *, is_first_step: bool) -> str:
    if isinstance(reply, RequestFailed):
        return f"Your tool call could not be read: {reply.message} Try again." if reply.kind == "bad_call" else ""
    text = reply.message.text
    if reply.message.calls:
        return ""
    if len(text) < _SHORT_REPLY and _ASKS_FOR_A_CALL.search(text):
        return CALL_IT_YOURSELF
    if text:
        return LOOK_YOURSELF if is_first_step and len(text) < _SHORT_REPLY and _ASKS_FOR_A_FILE.search(text) else ""
    if reply.finish_reason == "length":
        return "Your reply was cut off by the output limit, and nothing was run. Send less at once."
    return "Your reply was empty. Call a tool, or give your answer."
