"""No ordinary spelling of a real path, glob or pattern finds nothing, and an empty result says what it passed over."""

import os
import unicodedata

import pytest

from tests.support.actions import editing, in_turn, moving, reading, writing

DECOMPOSED = unicodedata.normalize("NFD", "café")
FILES = ["src/a.js", "src/deep/b.ts", "lib/c.ts", "lib/c.test.ts", "app/[id]/page.tsx", "app/(auth)/in.tsx"]
FILES += [f"docs/{DECOMPOSED}.md", "docs/my notes.txt", "README.rst", ".github/ci.yml", "dist/out.mjs", "run.log"]
SCRIPTS = "lib/c.test.ts lib/c.ts src/a.js src/deep/b.ts"


@pytest.fixture
def files(put, project):
    put(".gitignore", "dist/\n*.log\n")
    for name in FILES:
        put(name, "needle\n")
    (project / "linked").symlink_to("lib")


GLOBS = {
    "{src,lib}/**/*.{js,ts}": SCRIPTS,
    "*.{js, ts}": SCRIPTS,
    "*.js,*.ts": SCRIPTS,
    "*.js *.ts": SCRIPTS,
    "*.js|*.ts": SCRIPTS,
    "**/*.@(js|ts)": SCRIPTS,
    "**/*.(js|ts)": SCRIPTS,
    "{*.js,lib/c.ts}": "lib/c.ts src/a.js",
    "*.ts,!*.test.ts": "lib/c.ts src/deep/b.ts",
    "*.{js}": "src/a.js",
    "PROJECT/src/**/*.ts": "src/deep/b.ts",
    "proj/src/*.js": "src/a.js",
    "./src/*.js": "src/a.js",
    "/src/*.js": "src/a.js",
    "lib/../src/*.js": "src/a.js",
    "src\\*.js": "src/a.js",
    "src/**.ts": "src/deep/b.ts",
    "'*.js'": "src/a.js",
    ".js": "src/a.js",
    "src/": "src/a.js src/deep/b.ts",
    "deep": "src/deep/b.ts",
    "[ab].?s": "src/a.js src/deep/b.ts",
    "app/[id]/*.tsx": "app/[id]/page.tsx",
    "app/(auth)/*": "app/(auth)/in.tsx",
    "café.*": f"docs/{DECOMPOSED}.md",
    "my notes.txt": "docs/my notes.txt",
    "readme.*": "README.rst",
    "**/*.yml": ".github/ci.yml",
    "dist/**/*.mjs": "dist/out.mjs",
    "run.log": "run.log",
    "linked/c.ts": "lib/c.ts",
}


@pytest.mark.parametrize(("glob", "found"), GLOBS.items(), ids=range(len(GLOBS)))
async def test_a_glob_finds_its_files_however_it_is_written(start, project, files, glob, found):
    glob, assistant = glob.replace("PROJECT", str(project)), start()

    searched = await assistant.use("search", pattern="needle", glob=glob)
    listed = await assistant.use("list_dir", pattern=glob)

    assert " ".join(sorted(line.split(":")[0] for line in searched.output.splitlines())) == found
    names = [name.replace("linked", "lib") for name in listed.output.splitlines() if not name.endswith("/")]
    assert " ".join(sorted(names)) == found


async def test_a_glob_given_as_the_path_is_a_glob(start, files):
    assert (await start().use("search", pattern="needle", path="src/*.js")).output == "src/a.js:1: needle"


async def test_no_glob_leads_out_of_the_project(start, project, put):
    put("../outside/a.txt", "needle")
    (project / "out").symlink_to("../outside")

    for glob in ("../outside/*", f"{project.parent}/outside/*.txt", "out/*.txt", "out/a.txt"):
        assert "needle" not in (await start().use("search", pattern="needle", glob=glob)).output
        assert "/a.txt\n" not in (await start().use("list_dir", pattern=glob)).output + "\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"pattern": "needle", "glob": "*.rs"}, "none matches the glob *.rs"),
        ({"pattern": "needle", "glob": "*.mjs"}, "Left out as ignored: dist/."),
        ({"pattern": "absent"}, "Left out as ignored: dist/, run.log."),
        ({"pattern": "absent"}, "not entered: linked"),
        ({"pattern": "absent"}, "binary: data.bin"),
    ],
)
async def test_an_empty_search_says_what_it_did_not_look_at(start, put, files, arguments, said):
    put("data.bin", b"\0\1\2")

    assert said in (await start().use("search", **arguments)).output


@pytest.mark.parametrize(
    ("text", "pattern", "line"),
    [
        ("a\ntotal = items[0] * f(x)\n", "items[0] * f(x)", 2),
        ("a\necho $HOME\n", "$HOME", 2),
        ("a\nbeta\n", r"alpha\|beta", 2),
        ("words\na word\n", r"\<word\>", 2),
        ("a\r\ndef f():\r\n    pass\r\n", r"def f\(\):\n\s+pass", 2),
        (f"a\n{DECOMPOSED}\n", "café", 2),
        ("a\ncafé\n", DECOMPOSED, 2),
    ],
)
async def test_a_pattern_finds_what_it_means(start, put, text, pattern, line):
    put("a.txt", text)

    assert (await start().use("search", pattern=pattern)).output.startswith(f"a.txt:{line}: ")


@pytest.mark.parametrize(
    "path", ["src\\a.js", '"src/a.js"', " src/a.js\n", "@src/a.js", "file://PROJECT/src/a.js", "docs/my\\ notes.txt"]
)
async def test_a_path_leads_to_its_file_however_it_is_written(start, project, files, path):
    assert (await in_turn(start(), reading(path.replace("PROJECT", str(project))))).output == "1|needle"


async def test_a_name_in_another_unicode_form_is_the_same_file_or_folder(start, project, put):
    file = put(f"{DECOMPOSED}/{DECOMPOSED}.py")

    await in_turn(start(), editing("café/café.py"), writing("café/new.py"), writing(f"{DECOMPOSED}\\other.py"))

    assert file.read_text() == "x = 2\n" and os.listdir(project) == [DECOMPOSED] and len(os.listdir(file.parent)) == 3


@pytest.mark.parametrize(
    ("existing", "new", "twin"),
    [
        ("设计v2说明.md", "设计 v2 说明.md", "设计v2说明.md"),
        ("报告(1).md", "报告（1）.md", "报告(1).md"),
        ("README.md", "Readme.md", "README.md"),
        ("my_notes.md", "my-notes.md", "my_notes.md"),
        ("设计文档/a.md", "设计 文档/b.md", "设计文档"),
    ],
)
@pytest.mark.parametrize("by_moving", [False, True])
async def test_a_new_name_that_is_nearly_an_old_one_names_its_twin(start, put, existing, new, twin, by_moving):
    put(existing), put("source.txt")

    result = await in_turn(start(), moving("source.txt", new) if by_moving else writing(new))

    assert result.outcome == "ok" and f"Note that {twin} exists too" in result.output
