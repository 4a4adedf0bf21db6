"""The Chat Completions wire format."""

from jchatmind_tui.llm.chat.request import body
from jchatmind_tui.llm.chat.response import ChatReader
from jchatmind_tui.llm.wire import WireFormat, bearer

CHAT = WireFormat("/chat/completions", bearer, body, ChatReader)
