"""What a request must get past before any of it is read, and how errors are worded."""

import logging
import secrets

from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jchatmind_tui.config.crashes import log_crash
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.text import one_line
from jchatmind_tui.store.conversation import InUseError

MAX_BYTES = 4 << 20
DESCRIPTION = "/openapi.json"
_NO_TOKEN = "Send the header `Authorization: Bearer TOKEN`, with the token that the server was started with."
_TOO_LARGE = "The request is over 4 MB. Save the text in the project, and name the file in the message."
_MAX_ERRORS_NAMED = 3


class Guard:
    """ASGI middleware that checks the bearer token and limits the size of a request."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Require the bearer token and limit the body's size, for every HTTP request but the API's description."""
        if scope["type"] != "http" or scope["path"] == DESCRIPTION:
            return await self._app(scope, receive, send)
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.strip().encode(), self._token):
            response = JSONResponse({"detail": _NO_TOKEN}, 401, {"WWW-Authenticate": "Bearer"})
            return await response(scope, receive, send)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        return await self._app(scope, receive_within_limit, send)


def explained(error: Exception) -> tuple[int, str]:
    """The HTTP status for an error, and a message that is safe to show to a client."""
    match error:
        case RequestValidationError():
            problems = (
                f"{one_line('.'.join(map(str, e['loc'])), 60)}: {e['msg']}" for e in error.errors()[:_MAX_ERRORS_NAMED]
            )
            return 422, f"{'; '.join(problems)}. Send application/json, as {DESCRIPTION} describes."
        case InUseError():
            return 409, str(error)
        case SetupError():
            return 503, str(error)
    logging.getLogger("uvicorn.error").error(log_crash(error))
    return 500, "An unexpected error, which is in the server's log. The conversation so far is saved."
