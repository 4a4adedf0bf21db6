"""What travels over HTTP. These are a public interface: add fields, and rename nothing."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from jchatmind_tui.core.proposals import Changes, FileChange
from jchatmind_tui.core.wording import describe_question
from jchatmind_tui.server.turns import PendingApproval
from jchatmind_tui.workspace.textfile import displayed_sides

SessionId = Annotated[str, Field(pattern=r"^[^/\x00-\x1f]*$", max_length=200)]


class _Request(BaseModel):
    # A misspelt `session_id` would otherwise start a new conversation with no warning.
    model_config = ConfigDict(extra="forbid", strict=True)


class Message(_Request):
    """A user's message, which starts a turn."""

    message: str = Field(pattern=r"\S")
    session_id: SessionId | None = Field(None, description="An earlier reply's, or a name of your own. Else a new one.")


class Decision(_Request):
    """A client's answer to an approval request."""

    verdict: Literal["approved", "rejected"]
    reason: str = Field("", max_length=10_000, description="Why it is rejected. The model is told.")


class Reply(BaseModel):
    """The assistant's answer to a message."""

    response: str
    session_id: str


class Problem(BaseModel):
    """The body of an error response."""

    detail: str = Field(description="The cause and the next step.")
    session_id: str | None = None


class Cancelled(BaseModel):
    """The result of cancelling a conversation's turns."""

    cancelled: int = Field(description="How many turns were running or waiting.")


class Conversation(BaseModel):
    """One conversation in the server's folder."""

    session_id: str
    title: str
    updated: datetime
    busy: bool


class File(BaseModel):
    """A file's text before and after a proposed change."""

    name: str
    before: str | None = Field(description="Null if the file is new.")
    after: str | None = Field(description="Null if the file is deleted.")

    @classmethod
    def of(cls, change: FileChange) -> "File":
        before, after = displayed_sides(change)
        return cls(name=change.name, before=before, after=after)


class Approval(BaseModel):
    """A proposed action that waits for a client's decision."""

    id: str
    session_id: str
    title: str
    detail: str
    warning: str
    files: list[File]

    @classmethod
    def of(cls, pending: PendingApproval) -> "Approval":
        question = pending.question
        changes = question.proposal.files if isinstance(question.proposal, Changes) else ()
        title, detail = describe_question(question)
        return cls(
            id=pending.id,
            session_id=pending.session_id,
            title=title,
            detail=detail,
            warning=question.warning,
            files=[File.of(change) for change in changes if not change.summary],
        )
