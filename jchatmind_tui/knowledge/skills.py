"""Skills: instructions for one kind of task, kept out of the prompt until that task comes. A command file is one."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.config.folders import CLAUDE_FOLDER, user_skill_folders
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.setup import SetupItem
from jchatmind_tui.core.slash_commands import SKILL_PREFIX, SlashCommand, as_name
from jchatmind_tui.core.text import one_line
from jchatmind_tui.knowledge.documents import SKILL_FILE, DocumentReader, Source
from jchatmind_tui.knowledge.header import Header
from jchatmind_tui.knowledge.template import Template

MAX_DESCRIPTION_CHARACTERS = 1024
MODEL_NOTE = "It uses the current model, unless model_aliases maps `{}`."
_MAX_HINT_CHARACTERS = 80
_FOLDERS = (".agents/skills", f"{CLAUDE_FOLDER}/skills")
_KEYS = (
    *("name", "description", "when_to_use", "argument-hint", "arguments", "allowed-tools", "model"),
    *("disable-model-invocation", "user-invocable"),
)


class Skill(NamedTuple):
    """Instructions for one kind of task, with a name and a description."""

    name: str
    description: str
    body: str
    source: Source | None = None
    """Its file. None for one that is built in."""
    for_the_model: bool = True
    for_the_user: bool = True
    hint: str = ""
    argument_names: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    """The permission rules that let the commands in its body run unasked. A project's file has none."""
    model: str = ""

    @property
    def folder(self) -> Path | None:
        """The folder of its own files. A command file has none."""
        return self.source.path.parent if self.source and self.source.kind == "skills" else None


INIT = Skill(
    "init",
    "Draft an AGENTS.md for this project",
    "Write AGENTS.md, the notes that a coding assistant reads before it works here. First look: list the files, and "
    "read the README, the build settings and any AGENTS.md or CLAUDE.md. Then say, in under 40 lines: what the project "
    "is; the commands that build, test and lint it; where things live; and the conventions that a newcomer would miss. "
    "Write only what you saw. If AGENTS.md exists, improve it and keep what it says.",
    for_the_model=False,
)


class Skills:
    """The skills and the command files of the project and the user, by name."""

    def __init__(self, reader: DocumentReader) -> None:
        self._reader = reader
        self.by_name: dict[str, Skill] = {}

    @property
    def for_the_model(self) -> list[Skill]:
        """The skills that the model may load by itself."""
        return [skill for skill in self.by_name.values() if skill.for_the_model]

    @property
    def slash_commands(self) -> list[SlashCommand]:
        """The skills that the user may call, as a menu shows them."""
        return [
            SlashCommand(skill.name, skill.description if skill.source else tr(skill.description), skill.hint)
            for skill in self.by_name.values()
            if skill.for_the_user
        ]

    def reload(self) -> None:
        """Read them all again. Of two with one name, a skill wins over a command file, and then the nearer one."""
        found: dict[str, Skill] = {}
        for source, default_name in self._files():
            if skill := self._reader.parse(source, _KEYS, partial(self._build, source, default_name)):
                winner = found.setdefault(skill.name, skill)
                if winner is not skill and winner.source:
                    self._reader.ignore(source, f"{self._reader.name(winner.source.path)} is used instead.", skill.name)
        self.by_name = found | {INIT.name: found.get(INIT.name, INIT)}

    def setup_items(self) -> list[SetupItem]:
        return [
            SetupItem(skill.source.kind, skill.name, self._reader.name(skill.source.path), note=_note_on(skill))
            for skill in self.by_name.values()
            if skill.source
        ]

    def called(self, command: str) -> Skill | None:
        """The skill that a slash command calls. `folder:name` is also called by `name`, if only one has that name."""
        name = command.removeprefix(SKILL_PREFIX)
        offered = {skill.name: skill for skill in self.by_name.values() if skill.for_the_user}
        in_folders = [skill for skill in offered.values() if skill.name.endswith(f":{name}")]
        return offered.get(command) or offered.get(name) or (in_folders[0] if len(in_folders) == 1 else None)

    def template(self, skill: Skill, session_id: str) -> Template:
        """The skill's body, ready for arguments. A note says where its other files are, if it has any."""
        text = skill.body
        if skill.folder and any(path.name != SKILL_FILE for path in skill.folder.glob("*")):
            where = self._reader.name(skill.folder)
            text += f"\n\n[Its files are in {where}. load_skill reads one, as {skill.name}/PATH.]"
        variables = {"CLAUDE_PROJECT_DIR": str(self._reader.boundary.root), "CLAUDE_SESSION_ID": session_id}
        if skill.source:
            variables["CLAUDE_SKILL_DIR"] = str(skill.source.path.parent)
        return Template(text, variables, skill.argument_names)

    def load(self, wanted: str, session_id: str) -> str:
        """The text of the skill `name`, or of its file `name/path`. Raises `ToolError` if there is none."""
        name, _, inner = wanted.strip().removeprefix("/").partition("/")
        skill = self.by_name.get(name)
        if not (skill and skill.for_the_model):
            raise ToolError(f"There is no skill {name!r}. Use one of: {', '.join(s.name for s in self.for_the_model)}.")
        if not inner:
            return self.template(skill, session_id).for_the_model()
        text = ""
        if skill.folder:
            path = Path(os.path.realpath(skill.folder / inner))
            text = self.read_for(skill, path) if path.is_relative_to(os.path.realpath(skill.folder)) else ""
        if not text:
            raise ToolError(f"The skill {name} has no readable file {inner}.")
        return text

    def read_for(self, skill: Skill, path: Path) -> str:
        """The text of a file that a skill needs, or "" if its owner may not have that read."""
        return self._reader.read(skill.source.at(path)) if skill.source else ""

    def _files(self) -> Iterator[tuple[Source, str]]:
        """Each skill's file and each command file, the strongest first, with the name that its path gives it."""
        in_project = [folder / name for folder in self._reader.folders[::-1] for name in _FOLDERS]
        for place in self._reader.existing("skills", in_project, user_skill_folders()):
            for source in self._reader.markdown_files(place):
                if source.path.name.lower() == SKILL_FILE.lower() or not os.path.exists(source.path):
                    yield source, as_name(source.path.parent.name)
                else:
                    self._reader.ignore(source, f"A skill is a folder with a {SKILL_FILE} in it.")
        for place in self._reader.places("commands", "commands"):
            for source in self._reader.markdown_files(place):
                yield source, ":".join(map(as_name, source.path.relative_to(place.path).with_suffix("").parts))

    def _build(self, source: Source, default_name: str, header: Header) -> Skill:
        is_command = source.kind == "commands"
        given_name = header.word("name")
        name = given_name if not is_command and re.fullmatch(r"[\w-]+", given_name) else default_name
        if given_name not in ("", name, name.rpartition(":")[2]):
            self._reader.ignore(source, f"Its name comes from its path: /{name}", "name")
        description = f"{header.text('description')} {header.text('when_to_use')}".strip()
        is_hidden = header.flag("disable-model-invocation", default=False)
        argument_names = header.items("arguments")
        if not all(re.fullmatch(r"[\w-]+", one) for one in argument_names):
            self._reader.ignore(source, "It must be a list of plain names.", "arguments")
            argument_names = []
        hint = header.text("argument-hint") or " ".join(f"[{one}]" for one in argument_names)
        return Skill(
            name=name,
            description=one_line(description or header.body.partition("\n")[0].lstrip("#"), MAX_DESCRIPTION_CHARACTERS),
            body=header.body,
            source=source,
            for_the_model=not is_hidden and bool(description or not is_command),
            for_the_user=header.flag("user-invocable", default=True),
            hint=one_line(hint, _MAX_HINT_CHARACTERS),
            argument_names=tuple(argument_names),
            allowed=self._allowed(source, header),
            model=model_in(header),
        )

    def _allowed(self, source: Source, header: Header) -> tuple[str, ...]:
        """The rules of `allowed-tools` that take effect. No trust question shows a project's, so those never do."""
        if not header.has("allowed-tools"):
            return ()
        if not source.is_users:
            reason = "A project's file cannot allow anything. Your mode and your rules decide."
            self._reader.ignore(source, reason, "allowed-tools")
            return ()
        reason = "It allows only the !`commands` in this file. The model's own calls follow your mode and your rules."
        self._reader.ignore(source, reason, "allowed-tools")
        return tuple(rule for rule in header.items("allowed-tools") if rule.partition("(")[0] == "Bash")


def model_in(header: Header) -> str:
    """The alias of the model that a header asks for. Empty for the current model."""
    model = header.word("model")
    return "" if model == "inherit" else model


def _note_on(skill: Skill) -> str:
    return MODEL_NOTE.format(skill.model) if skill.model else ""
