"""A project with a retriever on it, for the retrieval tests."""

import asyncio
from functools import cached_property

import pytest

from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.knowledge.retrieval import Retriever
from jchatmind_tui.knowledge.retrieval.cache import index_path
from jchatmind_tui.store.catalogue import ConversationChoice, choose, open_database
from jchatmind_tui.store.conversation import Conversation
from jchatmind_tui.workspace.boundary import Boundary


class Library:
    def __init__(self, project):
        self.project, self.database, self.redactor = project, open_database(), Redactor([])
        self.endpoint = None
        self.told, self.in_context, self.retrievers, self.conversations = [], [], [], []

    def open(self, document_dirs=(), **folders):
        boundary = Boundary(self.project, **folders)
        shared = (self.database, self.redactor, self.endpoint, self.told.append, lambda: self.in_context)
        self.retrievers.append(Retriever(boundary, document_dirs, *shared))
        return self.retrievers[-1]

    @cached_property
    def retriever(self):
        return self.open()

    def write(self, files):
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)

    async def settle(self):
        """What was written a moment ago is read again at every query, which would hide a missed change."""
        await asyncio.sleep(0.06)

    def converse(self, *events, folder=None):
        conversation = Conversation(self.database, choose(self.database, folder or self.project, ConversationChoice()))
        self.conversations.append(conversation)
        for event in events:
            conversation.record(event)
        return conversation

    async def find(self, query, retriever=None):
        return [passage.title for passage in (await (retriever or self.retriever).find(query)).passages]

    async def texts(self, query):
        return [passage.text for passage in (await self.retriever.find(query)).passages]

    async def hears(self, item):
        async with asyncio.timeout(10):
            while item not in self.told:
                await asyncio.sleep(0.005)

    def stored(self):
        return b"".join(path.read_bytes() for path in index_path(self.project).parent.iterdir())


@pytest.fixture
async def library(project):
    library = Library(project)
    yield library
    for retriever in library.retrievers:
        await retriever.aclose()
    for resource in (*library.conversations, library.database):
        resource.close()
