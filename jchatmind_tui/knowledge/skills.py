"""Skills: instructions for one kind of task, kept out of the prompt until that task comes."""

import json
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.slash_commands import SKILL_PREFIX, parse_command
from jchatmind_tui.core.text import one_line
from jchatmind_tui.knowledge.documents import Document, DocumentReader

FOLDERS = (".agents/skills", ".claude/skills")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_ONE_LINE_VALUE = re.compile(r"""^([\w-]+):[ \t]+([^\s>|"'].*)$(?!\n[ \t]+\S)""", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\$ARGUMENTS(?:\[(\d{1,3})\])?")
_MAX_DESCRIPTION_CHARACTERS = 1024


class Skill(NamedTuple):
    """Instructions for one kind of task, with a name and a description."""

    name: str
    description: str
    body: str
    folder: Path | None = None
    is_users: bool = False
    for_the_model: bool = True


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
    """The skills of the project and the user, by name."""

    def __init__(self, reader: DocumentReader) -> None:
        self._reader = reader
        self.by_name: dict[str, Skill] = {}

    @property
    def for_the_model(self) -> list[Skill]:
        """The skills that the model may load by itself."""
        return [skill for skill in self.by_name.values() if skill.for_the_model]

    def reload(self) -> None:
        """Read all the skills again. Of two with the same name, the one nearer to the working folder is used."""
        found: dict[str, Skill] = {}
        for place in dict.fromkeys([*self._reader.folders[::-1], Path.home()]):
            for path in (path for folder in FOLDERS for path in sorted((place / folder).glob("*/SKILL.md"))):
                if skill := self._read(path, is_users=place == Path.home()):
                    found.setdefault(skill.name, skill)
        self.by_name = found | {INIT.name: found.get(INIT.name, INIT)}

    def called_by(self, message: str) -> Document | None:
        """The skill that a `/name arguments` message calls, with its arguments filled in. None if there is none."""
        name, arguments = parse_command(message) or ("", "")
        skill = self.by_name.get(name.removeprefix(SKILL_PREFIX))
        if not skill:
            return None
        words = arguments.split()
        with suppress(ValueError):
            words = shlex.split(arguments)

        def fill(placeholder: re.Match[str]) -> str:
            if not placeholder[1]:
                return arguments
            index = int(placeholder[1])
            return words[index] if index < len(words) else ""

        return Document(f"/{skill.name}", _PLACEHOLDER.sub(fill, self._full_text(skill)))

    def load(self, wanted: str) -> str:
        """The text of the skill `name`, or of its file `name/path`. Raises `ToolError` if there is none."""
        name, _, inner = wanted.strip().removeprefix("/").partition("/")
        skill = self.by_name.get(name)
        if not (skill and skill.for_the_model and skill.folder):
            raise ToolError(f"There is no skill {name!r}. Use one of: {', '.join(s.name for s in self.for_the_model)}.")
        if not inner:
            return self._full_text(skill)
        path = Path(os.path.realpath(skill.folder / inner))
        is_inside = path.is_relative_to(os.path.realpath(skill.folder))
        text = self._reader.read(path, is_users=skill.is_users) if is_inside else ""
        if not text:
            raise ToolError(f"The skill {name} has no readable file {inner}.")
        return text

    def _full_text(self, skill: Skill) -> str:
        """The skill's body, with a note on where its other files are if it has any."""
        if not (skill.folder and any(path.name != "SKILL.md" for path in skill.folder.glob("*"))):
            return skill.body
        where = self._reader.name(skill.folder)
        return f"{skill.body}\n\n[Its files are in {where}. load_skill reads one, as {skill.name}/PATH.]"

    def _read(self, path: Path, *, is_users: bool) -> Skill | None:
        """Parse a SKILL.md. None if it gives no text, or if its front matter is invalid, which is reported."""
        import yaml

        text = self._reader.read(path, is_users=is_users)
        if not text:
            return None
        head = _FRONT_MATTER.match(text)
        # People write "description: Use when: …", which is not YAML until it is quoted.
        quoted = _ONE_LINE_VALUE.sub(
            lambda m: f"{m[1]}: {json.dumps(m[2], ensure_ascii=False)}", head[1] if head else ""
        )
        try:
            fields = yaml.load(quoted, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", error)
            self._reader.skip(path, f"line {mark.line + 2 if mark else 2}: {problem}. Correct its front matter.")
            return None
        given = {k: v.strip() for k, v in fields.items() if isinstance(v, str)} if isinstance(fields, dict) else {}
        body = text[head.end() :].strip() if head else text
        name = given["name"] if re.fullmatch(r"[\w-]+", given.get("name", "")) else path.parent.name
        description = one_line(
            given.get("description") or body.partition("\n")[0].lstrip("#"), _MAX_DESCRIPTION_CHARACTERS
        )
        is_hidden = given.get("disable-model-invocation", "").lower().startswith("true")
        return Skill(
            name=re.sub(r"[^\w-]", "-", name),
            description=description,
            body=body,
            folder=path.parent,
            is_users=is_users,
            for_the_model=not is_hidden,
        )
