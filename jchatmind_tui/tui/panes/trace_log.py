"""Folding the log into the rows of the trace."""

from itertools import islice, takewhile
from typing import TypeVar

from jchatmind_tui.core.events import (
    MAIN_AGENT,
    ApprovalAnswered,
    ApprovalAsked,
    Briefed,
    CallAdded,
    CallFinished,
    CallStarted,
    ChangesProposed,
    CommandOutput,
    ConnectionTried,
    ContextCompacted,
    Delta,
    Entry,
    Event,
    FilesChanged,
    HookRan,
    ModelNudged,
    Noticed,
    ProposalChecked,
    ReplyReceived,
    RequestFailed,
    RequestSent,
    Signal,
    TurnEnded,
    UserSpoke,
    agent_of,
)
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.tools.labels import label_of
from jchatmind_tui.tui.panes.trace_rows import (
    CallRow,
    ChecksRow,
    ConnectionRow,
    HookRow,
    MessageRow,
    RemarkRow,
    RequestRow,
    Row,
    ThoughtRow,
)

R = TypeVar("R", bound=Row)
_MAX_HOSTS_COMPARED = 10


class TraceRows:
    """The main agent's rows, with each subagent's under the call that started it."""

    def __init__(self) -> None:
        self._agents = {MAIN_AGENT: _AgentRows(is_nested=False)}
        self._latest = self._agents[MAIN_AGENT]

    @property
    def rows(self) -> list[Row]:
        rows: list[Row] = []
        for row in self._agents[MAIN_AGENT].rows:
            subagent = self._agents.get(row.call.id) if isinstance(row, CallRow) else None
            rows += [row, *subagent.rows] if subagent else [row]
        return rows

    @property
    def open_requests(self) -> list[RequestRow]:
        return [agent.request for agent in self._agents.values() if agent.request and agent.request.is_open]

    def observe(self, item: Entry | Signal) -> bool:
        """Update the rows from an entry or signal. Returns whether rows may have been added or removed."""
        name = agent_of(item)
        if name not in self._agents:
            self._agents[name] = _AgentRows(is_nested=True)
        # A command runs alone, so its output belongs to whichever agent started a call last.
        agent = self._latest if isinstance(item, CommandOutput) else self._agents[name]
        if isinstance(item, Entry) and isinstance(item.event, CallStarted):
            self._latest = agent
        count = len(agent.rows)
        agent.observe(item)
        return isinstance(item, Entry) or count != len(agent.rows)


class _AgentRows:
    """One agent's trace rows. Rows of the open request are provisional until its reply comes."""

    def __init__(self, *, is_nested: bool) -> None:
        self._is_nested = is_nested
        self.rows: list[Row] = []
        self.request: RequestRow | None = None
        self._latest: Entry | None = None
        self._provisional: list[Row] = []
        self._asked: tuple[str, ...] = ()
        self._calls: dict[str, CallRow] = {}

    def observe(self, item: Entry | Signal) -> None:
        if isinstance(item, Entry):
            self._latest = item
        request = self.request
        match item.event if isinstance(item, Entry) else item:
            case Delta() as delta if request:
                self._stream(request, delta)
            case UserSpoke() as message if not self._is_nested:
                self._add(MessageRow(message))
            case ModelNudged() | Noticed() | ContextCompacted() | Briefed() as remark:
                self._add(RemarkRow(remark))
                if request and isinstance(remark, Noticed) and remark.in_trace_only:
                    request.repairs.append(remark)
            case HookRan() as run:
                self._add(HookRow(run))
            case RequestSent() as sent if isinstance(item, Entry):
                failed_attempts = request.attempt if request and request.failure and request.turn == item.turn else 0
                number = request.number + 1 if request else 1
                row = RequestRow(entry=item, sent=sent, previous=request, number=number, attempt=failed_attempts + 1)
                self.request = self._add(row)
            case ReplyReceived() as reply if request:
                self._settle(request, reply)
            case RequestFailed() as failure if request and failure.kind != "local":
                request.failure = failure
            case TurnEnded() if request:
                request.abandoned = True
            case event:
                self._observe_calls(event)
        if request:
            request.forget()

    def _observe_calls(self, event: Event | Signal) -> None:
        match event:
            case CallAdded(call=call, by=by):
                users_mark = "@" if label_of(call).kind == "read" else "!"
                label = "check" if by == "check" else users_mark
                self._calls[call.id] = self._add(CallRow(call, label=label))
            case ConnectionTried():
                self._add_connection(event)
            case ProposalChecked(findings=findings):
                self._add(ChecksRow(findings))
            case CommandOutput(call_id=call_id, text=text):
                self._call(call_id).output = text
            case FilesChanged(by="command", call_id=call_id, files=files):
                self._call(call_id).files = files
            case ApprovalAnswered():
                for call_id in self._asked:
                    self._call(call_id).state = "running"
            case CallStarted(call_id=call_id):
                self._call(call_id).state = "running"
            case ChangesProposed(call_ids=call_ids, files=files):
                for call_id in call_ids:
                    self._call(call_id).files = files
            case ApprovalAsked(call_ids=call_ids):
                self._asked = call_ids
                for call_id in call_ids:
                    self._call(call_id).state = "waiting"
            case CallFinished() as result:
                self._call(result.call_id).result = result

    def _add_connection(self, event: ConnectionTried) -> None:
        """An install makes hundreds of connections to a few hosts, so equal ones in one run share a row."""
        latest = takewhile(lambda row: isinstance(row, ConnectionRow), reversed(self.rows))
        for row in islice(latest, _MAX_HOSTS_COMPARED):
            if isinstance(row, ConnectionRow) and row.event == event:
                row.count += 1
                row.forget()
                return
        self._add(ConnectionRow(event))

    def _call(self, call_id: str) -> CallRow:
        """The row of a call, marked for redrawing. A replayed file may name an unknown call, which gets a dummy row."""
        row = self._calls.get(call_id) or CallRow(ToolCall("", ""))
        row.forget()
        return row

    def _add(self, row: R) -> R:
        if self._latest:
            row.turn = self._latest.turn
            row.position = self._latest.id
        row.is_nested = self._is_nested
        self.rows.append(row)
        return row

    def _stream(self, request: RequestRow, delta: Delta) -> None:
        request.streamed_bytes += len(delta.text.encode(errors="replace"))
        last = self._provisional[-1] if self._provisional else None
        if delta.channel == "reasoning":
            thought = last if isinstance(last, ThoughtRow) else self._add_provisional(ThoughtRow())
            thought.pieces.append(delta.text)
            thought.forget()
        elif delta.tool and not (isinstance(last, CallRow) and last.call.name == delta.tool):
            self._add_provisional(CallRow(ToolCall(delta.tool, ""), "being written"))

    def _add_provisional(self, row: R) -> R:
        self._provisional.append(row)
        return self._add(row)

    def _settle(self, request: RequestRow, reply: ReplyReceived) -> None:
        request.reply = reply
        while self._provisional:
            self.rows.remove(self._provisional.pop())
        thought = reply.message.thought
        if thought.strip():
            self._add(ThoughtRow([thought], is_open=False))
        for call in reply.message.calls if reply.purpose == "step" and reply.state != "discarded" else ():
            self._calls[call.id] = self._add(CallRow(call))
