"""The methods that an editor calls."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, Client, RequestError, schema
from acp.connection import StreamDirection, StreamEvent
from msgspec.structs import replace

from jchatmind_tui import __version__
from jchatmind_tui.acp.content import servers_from
from jchatmind_tui.acp.conversation import MODES, EditorConversation
from jchatmind_tui.acp.editor import Editor
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.store.catalogue import ConversationInfo, listings, open_database, reserve

_INVALID_PARAMS = -32602
_CAPABILITIES = schema.AgentCapabilities(
    load_session=True,
    prompt_capabilities=schema.PromptCapabilities(embedded_context=True, image=True),
    mcp_capabilities=schema.McpCapabilities(http=True),
    session_capabilities=schema.SessionCapabilities(
        list=schema.SessionListCapabilities(),
        close=schema.SessionCloseCapabilities(),
        additional_directories=schema.SessionAdditionalDirectoriesCapabilities(),
    ),
)


class EditorAgent:
    """The agent side of the Agent Client Protocol: one method for each request that an editor can send."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._conversations: dict[str, EditorConversation] = {}
        self._opening = asyncio.Lock()

    def on_connect(self, client: Client) -> None:
        self._client = client

    def on_message(self, event: StreamEvent) -> None:
        """List a new conversation's commands once its id has been sent. Editors drop an update that comes earlier."""
        match event.direction, event.message:
            case StreamDirection.OUTGOING, {"result": {"sessionId": session_id}} if session_id in self._conversations:
                self._conversations[session_id].commands.announce()

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=_CAPABILITIES,
            agent_info=schema.Implementation(name="jchatmind-tui", version=__version__),
            auth_methods=[],
        )

    async def new_session(self, **request: Any) -> schema.NewSessionResponse:
        conversation = await self._open(**request)
        return schema.NewSessionResponse(session_id=conversation.id, modes=conversation.modes)

    async def load_session(self, session_id: str, **request: Any) -> schema.LoadSessionResponse:
        conversation = self._conversations.get(session_id) or await self._open(session_id=session_id, **request)
        await conversation.replay()
        return schema.LoadSessionResponse(modes=conversation.modes)

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        with _setup_errors_as_invalid_params(), closing(open_database()) as database:
            found = listings(database, Path(cwd).resolve() if cwd else None)
        return schema.ListSessionsResponse(sessions=[*map(_info, found)])

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        async with self._opening:
            conversation = self._conversation(session_id)
            del self._conversations[session_id]
        conversation.cancel()
        await conversation.aclose()
        await conversation.editor.caught_up()
        return schema.CloseSessionResponse()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> schema.SetSessionModeResponse:
        if mode_id not in MODES:
            raise RequestError(_INVALID_PARAMS, f"There is no mode {mode_id}. Choose from: {', '.join(MODES)}.")
        self._conversation(session_id).choose_mode(mode_id)
        return schema.SetSessionModeResponse()

    async def prompt(self, session_id: str, prompt: Sequence[object], **_: Any) -> schema.PromptResponse:
        conversation = self._conversation(session_id)
        is_cancelled = conversation.editor.watch_cancellation()
        with _setup_errors_as_invalid_params():
            if await conversation.wins_trust():
                conversation = await self._reopen(conversation)
            return await conversation.prompt(prompt, is_cancelled)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if conversation := self._conversations.get(session_id):
            conversation.cancel()

    async def aclose(self) -> None:
        while self._conversations:
            _, conversation = self._conversations.popitem()
            await conversation.aclose()

    def _conversation(self, session_id: str) -> EditorConversation:
        if session_id not in self._conversations:
            raise RequestError(_INVALID_PARAMS, f"The conversation {session_id} is not open. Load it first.")
        return self._conversations[session_id]

    async def _open(
        self,
        cwd: str,
        session_id: str = "",
        mcp_servers: Sequence[object] | None = None,
        additional_directories: Sequence[str] | None = None,
        **_: Any,
    ) -> EditorConversation:
        with _setup_errors_as_invalid_params():
            if not (Path(cwd).is_absolute() and Path(cwd).is_dir()):
                raise SetupError(f"{cwd} is not the absolute path of a folder. Open the project's.")
            added = [*self._launch.flags.get("add_dirs", ()), *(additional_directories or ())]
            flags = self._launch.flags | {"mcp_servers": servers_from(mcp_servers or ()), "add_dirs": added}
            launch = replace(self._launch, root=Path(cwd).resolve(), flags=flags)
            if not session_id:
                with closing(open_database()) as database:
                    session_id = reserve(database, launch.root).id
            async with self._opening:
                return await self._start(launch, Editor(self._client, session_id, launch.root))

    async def _reopen(self, old: EditorConversation) -> EditorConversation:
        """Open a conversation again, with the settings that the user has just trusted."""
        async with self._opening:
            if self._conversation(old.id) is not old:
                return self._conversation(old.id)
            await old.aclose()
            try:
                new = await self._start(old.launch, old.editor)
            except BaseException:
                self._conversations.pop(old.id, None)
                raise
        new.take_over_from(old)
        return new

    async def _start(self, launch: Launch, editor: Editor) -> EditorConversation:
        conversation = await EditorConversation.open(launch, editor, list(self._conversations.values()))
        self._conversations[editor.session_id] = conversation
        return conversation


@contextmanager
def _setup_errors_as_invalid_params() -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise RequestError(_INVALID_PARAMS, str(error)) from error


def _info(listing: ConversationInfo) -> schema.SessionInfo:
    updated = datetime.fromtimestamp(listing.updated, UTC).isoformat()
    return schema.SessionInfo(session_id=listing.id, cwd=listing.folder, title=listing.title, updated_at=updated)
