"""The routes."""

import asyncio
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.sse import EventSourceResponse, ServerSentEvent

from jchatmind_tui import __version__
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Delta, Entry, Signal
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.proposals import Answer
from jchatmind_tui.server.guard import DESCRIPTION, Guard, explained
from jchatmind_tui.server.schemas import Approval, Cancelled, Conversation, Decision, Message, Problem, Reply
from jchatmind_tui.server.turns import PendingApproval, TurnManager, session_id_of
from jchatmind_tui.store.transcript import flattened

_FAILURES = {"failed": 502, "too_long": 413}
_PROBLEMS = {
    400: "The body cannot be read",
    401: "The token is missing or wrong",
    404: "There is no such thing",
    409: "Another process has the conversation open",
    413: "Over 4 MB, or too long for the model",
    422: "Not as described here",
    502: "The model failed. The message is saved.",
    503: "The server's settings or store must be fixed",
}


def _documented_errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _PROBLEMS[status]} for status in statuses}


async def _manager(request: Request) -> TurnManager:
    manager: TurnManager = request.app.state.manager
    return manager


Manager = Annotated[TurnManager, Depends(_manager)]
# The guard checks the token. This puts it in the description.
routes = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))], responses=_documented_errors(401))


@routes.post("/chat", response_model=Reply, responses=_documented_errors(400, 409, 413, 422, 502, 503))
async def chat(body: Message, manager: Manager) -> Response:
    """One turn, with nobody to approve anything. The header `X-Outcome` says how it ended."""
    session_id, turn = manager.begin(body.message, body.session_id or None)
    try:
        result = await turn.result()
    except Exception as error:
        status, detail = explained(error)
        return JSONResponse({"detail": manager.redactor.clean(detail), "session_id": session_id}, status)
    status = _FAILURES.get(result.outcome, 200)
    content = {"response": result.answer} if status == 200 else {"detail": turn.report.failure_text}
    return JSONResponse(content | {"session_id": session_id}, status, {"X-Outcome": result.outcome})


@routes.post("/chat/stream", response_class=EventSourceResponse, responses=_documented_errors(400, 413, 422))
async def chat_stream(body: Message, manager: Manager) -> AsyncIterator[ServerSentEvent]:
    """One turn, as server-sent events, each a JSON object with a `type`.

    `session` comes first. Then come `delta`, `approval` and the conversation's stored events, and last `result` or
    `error`. The turn waits at an `approval` until it is answered. Closing the stream interrupts the turn.
    """

    def event(data: Json) -> ServerSentEvent:
        return ServerSentEvent(data=manager.redactor.clean(data))

    def failure(error: Exception) -> Json:
        status, message = explained(error)
        return {"type": "error", "status": status, "detail": message}

    queue: asyncio.Queue[Entry | Signal | PendingApproval | None] = asyncio.Queue()
    try:
        session_id, turn = manager.begin(body.message, body.session_id or None, queue.put_nowait)
    except SetupError as error:
        yield event(failure(error))
        return
    turn.when_over(lambda: queue.put_nowait(None))
    session = {"session_id": session_id}
    try:
        yield event({"type": "session"} | session)
        while item := await queue.get():
            if data := _event_data(item):
                yield event(data)
    finally:
        turn.interrupt()
    try:
        result = await turn.result()
        detail = {"detail": turn.report.failure_text} if result.outcome in _FAILURES else {}
        last = {"type": "result"} | msgspec.to_builtins(result) | detail
    except Exception as error:
        last = failure(error)
    yield event(last | session)


@routes.get("/approvals")
async def approvals(manager: Manager) -> list[Approval]:
    """What streamed turns are waiting for."""
    return [Approval(**manager.redactor.clean(Approval.of(one).model_dump())) for one in manager.pending.values()]


@routes.post("/approvals/{approval_id}", status_code=204, responses=_documented_errors(400, 404, 413, 422))
async def answer(approval_id: str, body: Decision, manager: Manager) -> None:
    """Approve or reject one."""
    pending = manager.pending.get(approval_id)
    if not pending or pending.answer.done():
        raise HTTPException(404, "No such approval is waiting. GET /approvals lists those that are.")
    pending.answer.set_result(Answer(body.verdict, body.reason))


@routes.get("/conversations", responses=_documented_errors(503))
async def conversations(manager: Manager) -> list[Conversation]:
    """The conversations of the server's folder, latest first."""
    return [
        Conversation(
            session_id=session_id_of(listing),
            title=listing.title,
            updated=datetime.fromtimestamp(listing.updated, UTC),
            busy=manager.session_of(listing.id) is not None,
        )
        for listing in await manager.conversations()
    ]


@routes.post("/conversations/{session_id}/cancel", responses=_documented_errors(404, 422))
async def cancel(session_id: str, manager: Manager) -> Cancelled:
    """Interrupt its turn, and drop the messages that wait behind that."""
    session = manager.session_of(session_id)
    return Cancelled(cancelled=session.interrupt() if session else 0)


def _event_data(item: Entry | Signal | PendingApproval) -> Json | None:
    """The item as the data of a server-sent event, or None for a signal that clients are not sent."""
    match item:
        case Entry():
            return flattened(item)
        case Delta():
            return {"type": "delta"} | msgspec.structs.asdict(item)
        case PendingApproval():
            return {"type": "approval"} | Approval.of(item).model_dump()
    return None


def make_app(manager: TurnManager, token: str) -> FastAPI:
    """The FastAPI app, with the routes, the token check and the error handlers."""

    async def report(_: Request, error: Exception) -> Response:
        status, detail = explained(error)
        return JSONResponse({"detail": manager.redactor.clean(detail)}, status)

    # No /docs: that page loads its scripts from another site.
    app = FastAPI(title="jchatmind-tui", version=__version__, openapi_url=DESCRIPTION, docs_url=None, redoc_url=None)
    app.state.manager = manager
    app.include_router(routes)
    app.add_middleware(Guard, token=token)
    for kind in (RequestValidationError, SetupError, Exception):
        app.add_exception_handler(kind, report)
    return app
