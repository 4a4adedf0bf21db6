"""All that the assistant is told of the project and the user, as it stood when last read."""

from collections.abc import Callable

from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.proposals import Memo
from jchatmind_tui.knowledge.documents import DocumentReader
from jchatmind_tui.knowledge.instructions import Instructions
from jchatmind_tui.knowledge.memory import Memory
from jchatmind_tui.knowledge.roles import Roles
from jchatmind_tui.knowledge.skills import Skills
from jchatmind_tui.store.database import Database
from jchatmind_tui.workspace.boundary import Boundary


class ProjectContext:
    """The instructions, skills, roles and remembered facts for one project, as last read."""

    def __init__(
        self, boundary: Boundary, database: Database, notify: Callable[[Noticed], None], *, is_personal: bool
    ) -> None:
        """Unless `is_personal` is set, the user's own files and memory are not read."""
        self._reader = DocumentReader(boundary, is_personal)
        self._notify = notify
        self.instructions = Instructions(self._reader)
        self.skills = Skills(self._reader)
        self.roles = Roles(self._reader)
        self.memory = Memory(database, boundary.root, user="" if is_personal else f"user of {boundary.root}")
        self.memos: list[Memo] = []
        self._reported: list[Noticed] = []
        self.reload()

    def reload(self) -> None:
        self.instructions.reload()
        self.skills.reload()
        self.roles.reload()
        self.memos = self.memory.all()

    def report(self, *more: Noticed) -> None:
        """Tell the user of each file that could not be used, once."""
        problems = [*self._reader.problems, *more]
        self._reader.problems = []
        for problem in problems:
            if problem not in self._reported:
                self._reported.append(problem)
                self._notify(problem)
