"""What a capable model is told of the machine and the project, so that it need not spend calls on finding out."""

import platform
from datetime import date
from pathlib import Path

from jchatmind_tui.core.text import listed, one_line
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.git import changed_paths, current_branch, repositories_above
from jchatmind_tui.workspace.listing import is_folder, walk
from jchatmind_tui.workspace.shell.launcher import available_sandbox

_MAX_TOP_ENTRIES = 30
_MAX_CHANGED_PATHS = 8
_MAX_NAME_CHARACTERS = 60
_TOOLS_BY_FILE = {
    "pyproject.toml": "Python",
    "setup.py": "Python",
    "requirements.txt": "Python",
    "uv.lock": "uv",
    "poetry.lock": "Poetry",
    "pdm.lock": "PDM",
    ".venv": "a virtual environment in .venv",
    "package.json": "Node.js",
    "tsconfig.json": "TypeScript",
    "package-lock.json": "npm",
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "Yarn",
    "bun.lock": "Bun",
    "deno.json": "Deno",
    "Cargo.toml": "Cargo",
    "go.mod": "Go",
    "pom.xml": "Maven",
    "build.gradle": "Gradle",
    "build.gradle.kts": "Gradle",
    "Gemfile": "Bundler",
    "composer.json": "Composer",
    "CMakeLists.txt": "CMake",
    "Makefile": "make",
    "justfile": "just",
}


def describe_environment(boundary: Boundary, *, shares_network: bool) -> str:
    """The folder, system, date, git state, top of the tree, toolchain and sandbox. Call it in a thread."""
    root = boundary.root
    facts = {
        "Folder": str(root),
        "System": f"{platform.system()} {platform.machine()}",
        "Date": date.today().isoformat(),
        "Git": _git_state(boundary),
        "Files": _top_of_tree(boundary),
        "Toolchain": _toolchain(root),
        "Commands": _sandbox(shares_network),
    }
    return "\n".join(["When this conversation began:", *(f"- {name}: {fact}" for name, fact in facts.items() if fact)])


def _git_state(boundary: Boundary) -> str:
    root = boundary.root
    tops = repositories_above(root)
    if not tops:
        return "not a repository"
    branch = one_line(current_branch(root), _MAX_NAME_CHARACTERS)
    head = f"branch {branch}" if branch else "no branch"
    paths = changed_paths(tops[0], root)
    if paths is None:
        return head
    names = [boundary.name(path) for path in paths if not boundary.denied.against_reading(str(path))]
    return f"{head}; uncommitted: {_short_list(names, _MAX_CHANGED_PATHS)}" if names else f"{head}; clean"


def _top_of_tree(boundary: Boundary) -> str:
    """The project's top folders and then its top files, with the hidden ones last."""
    entries = list(walk(boundary, boundary.root, recursive=False))
    entries.sort(key=lambda entry: (entry.name.startswith("."), not is_folder(entry)))
    names = [f"{entry.name}/" if is_folder(entry) else entry.name for entry in entries]
    return _short_list(names, _MAX_TOP_ENTRIES) or "none"


def _short_list(names: list[str], limit: int) -> str:
    return listed([one_line(name, _MAX_NAME_CHARACTERS) for name in names], limit)


def _toolchain(root: Path) -> str:
    return ", ".join(dict.fromkeys(tool for file, tool in _TOOLS_BY_FILE.items() if (root / file).exists()))


def _sandbox(shares_network: bool) -> str:
    if not available_sandbox():
        return "bash, with no sandbox"
    network = "The network is open" if shares_network else "A new host needs the user's approval"
    return f"bash, in a sandbox that writes only to the project and /tmp. {network}."
