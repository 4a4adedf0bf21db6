"""The short list of commands that only read, and only inside the project."""

import glob
import os
import re
import shutil
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from jchatmind_tui.config.own_files import is_in_own_folder, read_bytes
from jchatmind_tui.core.shell_syntax import Words
from jchatmind_tui.workspace.boundary import Boundary, holds_private_key, is_inside
from jchatmind_tui.workspace.shell.protected_paths import ProtectedPathFinder

# Each program, with its options that write, run a program, follow links, or read files that are not named.
_PROGRAMS = {
    **dict.fromkeys(("pwd", "true", "echo", "cat", "head", "tail", "cut", "tr", "nl", "stat", "which", "uniq"), ""),
    "ls": "-L --dereference",
    "wc": "--files0-from",
    "sort": "-o -T --output --temporary-directory --compress-program --files0-from --random-source",
    "grep": "-f -R -d --file --dereference-recursive --directories --exclude-from",
    "rg": "-f -L -z --file --follow --pre --search-zip --hostname-bin --ignore-file",
    "find": "-exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls -follow -files0-from -L -H",
    "sed": "",
    "git": "-O -S --output --ext-diff --textconv --no-index --contents --ignore-revs-file --show-signature",
}
_GIT_NAMES = ("status", "ls-files", "rev-parse")
_GIT_CONTENTS = ("diff", "log", "show", "blame")
_GIT_BRANCH_LISTS = ("-a", "-r", "-v", "-vv", "--all", "--list", "--show-current")
_SED_RANGE = re.compile(r"\d+(,(\d+|\$))?p")
_SEARCH_FLAGS = re.compile(r"-[rniwlcvFH]+|--include=.*")
_MAX_MATCHES = 1000
_MAX_KEY_BYTES = 1 << 20


class ReadOnlyCommands:
    """Judges the parts of a command by their words, where nothing else can judge them."""

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary
        self._finder = ProtectedPathFinder(boundary)

    def accepts(self, parts: Sequence[Words], is_covered: Callable[[Words], bool], *, is_sandboxed: bool) -> bool:
        """Whether each part either `is_covered` by a rule, or only reads."""
        # A `cd` may have failed or been skipped, so a part may run in any of these.
        folders = [self._boundary.root]
        for words in parts:
            # In a folder that a command has prepared, git would run a program that the folder's settings name.
            if words[0] == "git" and len(folders) > 1 and not is_sandboxed:
                return False
            if words[0] == "cd":
                if not self._is_plain_cd(words, folders):
                    return False
                targets = (Path(os.path.realpath(folder / words[1])) for folder in folders)
                folders = list(dict.fromkeys([*folders, *filter(os.path.isdir, targets)]))
            elif not (is_covered(words) or self._only_reads(words, folders, is_sandboxed=is_sandboxed)):
                return False
        return True

    def _is_plain_cd(self, words: Words, folders: list[Path]) -> bool:
        """Whether a `cd` leads to a folder of the project that can be told from its one argument."""
        if len(words) != 2 or words[1].startswith("-") or glob.has_magic(words[1]) or "CDPATH" in os.environ:
            return False
        return self._names_only_the_project(words[1], folders)

    def _only_reads(self, words: Words, folders: list[Path], *, is_sandboxed: bool) -> bool:
        program, *arguments = words
        if program not in _PROGRAMS or not _has_harmless_arguments(program, arguments):
            return False
        if any(self._could_be_planted(folder, program) for folder in folders):
            return False
        operands = [word.partition("=")[2] if word.startswith("--") else word for word in arguments]
        if program == "git":
            operands += [word.rpartition(":")[2] for word in operands]
        if not all(self._names_only_the_project(word, folders) for word in operands if word):
            return False
        return is_sandboxed or not self._could_show_a_secret(program, arguments, folders)

    def _could_be_planted(self, folder: Path, program: str) -> bool:
        """Whether the program would come from the project, where any command can put one of that name."""
        entries = [os.path.join(folder, entry) for entry in os.get_exec_path()]
        found = shutil.which(program, path=os.pathsep.join(entries))
        planted = [self._boundary.root / name / "bin" / program for name in (".venv", "venv")]
        return not found or self._boundary.contains(Path(os.path.normpath(found))) or any(map(os.path.lexists, planted))

    def _names_only_the_project(self, word: str, folders: list[Path]) -> bool:
        """Whether a word, if it is a path or a glob, leads only to ordinary files and folders of the project."""
        if word.startswith("~") or "[[:" in word:
            return False
        for folder in folders:
            if not self._is_ordinary(folder / word):
                return False
            for count, match in enumerate(glob.iglob(word.replace("[^", "[!"), root_dir=folder)):
                # The shell would pass a file such as `--pre=x` on as an option.
                if count > _MAX_MATCHES or (match != word and match.startswith("-")):
                    return False
                if not self._is_ordinary(folder / match):
                    return False
        # Older shells take `.*` to match `..` too.
        return not any(part.startswith(".") and fnmatchcase("..", part) and part != ".." for part in word.split("/"))

    def _is_ordinary(self, written: Path) -> bool:
        boundary = self._boundary
        path = Path(os.path.realpath(written))
        if not boundary.contains(path) or is_in_own_folder(path) or boundary.denied.against_reading(path):
            return False
        if boundary.is_secret(path) or boundary.is_secret(written):
            return False
        try:
            return not (os.path.isfile(path) and holds_private_key(read_bytes(path, _MAX_KEY_BYTES)))
        except OSError:
            return False

    def _could_show_a_secret(self, program: str, arguments: list[str], folders: list[Path]) -> bool:
        """Whether a program that searches whole folders could print a file that the sandbox would hide."""
        is_recursive = program == "rg" or (program == "grep" and _has_option(arguments, ["-r", "--recursive"]))
        if not is_recursive and not (program == "git" and arguments[0] in _GIT_CONTENTS):
            return False
        protected = self._finder.find([self._boundary.root, *self._boundary.added])
        secrets = [*protected.hidden, *protected.npm_configs]
        if program == "git":
            is_repository = (self._boundary.root / ".git").exists()
            return not is_repository or bool(self._boundary.denied) or bool(self._finder.tracked(secrets))
        if program == "grep" or _has_option(arguments, ["-u", "-.", "-g", "--hidden", "--unrestricted", "--glob"]):
            secrets += protected.repositories
        return bool(secrets) and not self._searches_apart_from(secrets, arguments, folders)

    @staticmethod
    def _searches_apart_from(secrets: list[Path], arguments: list[str], folders: list[Path]) -> bool:
        """Whether a search names its folders, and none of those holds a secret."""
        # With any other option, a word that looks like a folder could be that option's value.
        operands = [word for word in arguments if not _SEARCH_FLAGS.fullmatch(word)]
        if (
            len(operands) < 2
            or any(word.startswith("-") for word in operands)
            or any(map(glob.has_magic, operands[1:]))
        ):
            return False
        searched = [Path(os.path.realpath(folder / word)) for folder in folders for word in operands[1:]]
        return not any(is_inside(secret, searched) for secret in secrets)


def _has_harmless_arguments(program: str, arguments: list[str]) -> bool:
    forbidden = _PROGRAMS[program].split()
    match program, arguments:
        case "find", _:
            return not set(forbidden) & set(arguments)
        case "sed", _:
            is_range = len(arguments) > 1 and arguments[0] == "-n" and _SED_RANGE.fullmatch(arguments[1])
            return bool(is_range) and not any(word.startswith("-") for word in arguments[2:])
        case "uniq", _:
            return all(word.startswith("-") and word not in ("-", "--") for word in arguments)
        case "git", ["branch", *options]:
            return set(options) <= set(_GIT_BRANCH_LISTS)
        case "git", _ if not arguments or arguments[0] not in (*_GIT_NAMES, *_GIT_CONTENTS):
            return False
    return not _has_option(arguments, forbidden)


def _has_option(arguments: list[str], options: list[str]) -> bool:
    """Whether any of these options is given, also in a group of letters or abbreviated."""
    for word in arguments:
        name = word.partition("=")[0]
        if name.startswith("--"):
            if len(name) > len("--") and any(option.startswith(name) for option in options):
                return True
        elif name.startswith("-") and any(f"-{letter}" in options for letter in word[1:]):
            return True
    return False
