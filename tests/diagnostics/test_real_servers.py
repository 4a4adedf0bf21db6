"""Real language servers find errors in text that was never written. Those that are not on PATH are skipped."""

import pytest

from jchatmind_tui.core.proposals import Answer
from tests.support.actions import editing, exactly, moving, together, writing
from tests.support.assistant import until
from tests.support.language_servers import only_real

PYTHON = {"pyproject.toml": "", "a.py": "def old():\n    return lost\n\n\ndef f(x: int) -> int:\n    return x\n"}
TYPESCRIPT = {
    "tsconfig.json": '{"compilerOptions": {"strict": true}}',
    "a.ts": "export const old: number = lost;\nexport function f(x: number): number {\n  return x;\n}\n",
}
GO = {
    "go.mod": "module example.invalid/a\n\ngo 1.20\n",
    "a.go": "package a\n\nvar Old int = lost\n\nfunc F(x int) int {\n\treturn x\n}\n",
}
RUST = {
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn old() -> i32 {\n    true\n}\npub fn f(x: i32) -> i32 {\n    return x;\n}\n",
}


def rejecting_once_checked(found):
    async def answer(question):
        await until(
            lambda: question.checks.findings.servers and not question.checks.findings.servers_that("waiting"), 90
        )
        found.append(question.checks.findings)
        return Answer("rejected")

    return answer


@pytest.fixture
def check(start, project, put, sandboxed, monkeypatch):
    """Returns what one real server finds in a step, which the user then rejects."""

    async def check(name, files, *calls):
        for file, text in files.items():
            put(file, text)
        before, found = exactly(project), []
        await together(start(rejecting_once_checked(found), **only_real(name, monkeypatch)), *calls)
        assert exactly(project) == before
        if found[0].servers == {"tsc": "failed"}:
            pytest.skip("needs TypeScript 7")
        assert found[0].servers == {name: "answered"}
        return found[0].errors

    return check


@pytest.mark.parametrize(
    ("name", "files", "new", "line", "word"),
    [
        ("ruff", PYTHON, "return missing", 6, "missing"),
        ("ty", PYTHON, "return missing", 6, "missing"),
        ("ty", PYTHON, "return str(x)", 6, "str"),
        ("basedpyright", PYTHON, "return str(x)", 6, "str"),
        ("tsc", TYPESCRIPT, "return `${x}`", 3, "string"),
        ("typescript-language-server", TYPESCRIPT, "return `${x}`", 3, "string"),
        ("gopls", GO, "return missing", 6, "missing"),
        ("rust-analyzer", RUST, 'return "x"', 5, "i32"),
    ],
)
async def test_the_new_error_is_found_before_the_answer_and_the_old_one_is_left_out(
    check, name, files, new, line, word
):
    file = [*files][-1]

    [error] = await check(name, files, editing(file, "return x", new))

    assert (error.file, error.line) == (file, line)
    assert word in error.message


@pytest.mark.parametrize(
    ("name", "files", "module", "text", "old", "new"),
    [
        *(
            (name, PYTHON, "b.py", "y = 1\n", "return x", "from b import y\n\n    return x + y")
            for name in ("ty", "basedpyright")
        ),
        *(
            (
                name,
                TYPESCRIPT,
                "b.ts",
                "export const y = 1;\n",
                "export const old",
                'export { y } from "./b.js";\nexport const old',
            )
            for name in ("tsc", "typescript-language-server")
        ),
        ("gopls", GO, "b.go", "package a\n\nvar Y = 1\n", "return x", "return x + Y"),
        ("rust-analyzer", RUST, "src/b.rs", "pub const Y: i32 = 1;\n", "pub fn old", "pub mod b;\npub fn old"),
    ],
)
async def test_using_a_module_that_the_same_step_creates_is_no_error(check, name, files, module, text, old, new):
    assert await check(name, files, writing(module, text), editing([*files][-1], old, new)) == ()


PACKAGE = {"pyproject.toml": "", "app/__init__.py": "name = 1\n", "app/state.py": "request = 1\n"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("app/new.py", "from .state import request\nfrom . import name, state\nfrom app.state import request\n"),
        ("app/new.py", "from .state import (\n    request,\n)\nif request: from .state import request\n"),
        ("app/new.py", "from .state import *\nprint(request)\n"),
        ("app/sub/__init__.py", "from ..state import request\nfrom .. import name\n"),
        ("app/sub/new.pyi", "from ..state import request\n"),
    ],
)
async def test_a_new_files_relative_imports_are_no_errors(check, path, text):
    assert await check("ty", PACKAGE, writing(path, text)) == ()


async def test_a_moved_file_has_an_error_only_for_the_import_that_the_move_breaks(check):
    files = PACKAGE | {"app/a.py": "from .state import request\n", "app/b.py": "from .state import request\n"}

    moves = moving("app/a.py", "app/c.py"), moving("app/b.py", "app/sub/b.py")
    edits = (editing(path, "request", "request as current") for path in ("app/c.py", "app/sub/b.py"))

    errors = await check("ty", files, *moves, *edits)

    assert [(error.file, error.line) for error in errors] == [("app/sub/b.py", 1)]
