import pytest


@pytest.fixture
def tree(put):
    put(".gitignore", "*.log\n!keep.log\nbuild/\n/top.txt\n")
    put("src/.gitignore", "generated.py\n")
    put(".git/info/exclude", "mine.txt\n")
    ignored = "a.log", "src/b.log", "build/out.py", "top.txt", "src/generated.py", "mine.txt", ".git/HEAD"
    for name in (*ignored, "keep.log", "main.py", "src/top.txt", "src/deep/util.py"):
        put(name, "first\nneedle\n")


@pytest.mark.parametrize(
    ("arguments", "listed"),
    [
        ({}, ".gitignore keep.log main.py src/"),
        ({"path": "src"}, "src/.gitignore src/deep/ src/top.txt"),
        ({"path": "build"}, "build/out.py"),
        ({"pattern": "*.py"}, "main.py src/deep/util.py"),
        ({"pattern": "**/*.{txt,log}"}, "keep.log src/top.txt"),
        ({"path": "src", "pattern": "src/**/*.py"}, "src/deep/util.py"),
    ],
)
async def test_list_dir_shows_what_git_does_not_ignore(start, tree, arguments, listed):
    assert (await start().use("list_dir", **arguments)).output.split() == listed.split()


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({}, "keep.log main.py src/top.txt src/deep/util.py"),
        ({"path": "src"}, "src/top.txt src/deep/util.py"),
        ({"glob": "*.py"}, "main.py src/deep/util.py"),
        ({"path": "a.log"}, "a.log"),
    ],
)
async def test_search_looks_in_what_git_does_not_ignore(start, tree, arguments, found):
    result = await start().use("search", pattern="^ne+dle$", **arguments)

    assert result.output.splitlines() == [f"{name}:2: needle" for name in found.split()]


@pytest.mark.parametrize("rules", ["\ufeff*.log\r\n", "!\n\\\n*.log", "[z-a]\n*.log\n", b"# \xd6\xd0\n*.log\n"])
async def test_an_untidy_gitignore_still_counts(start, put, rules):
    put(".gitignore", rules), put("a.log"), put("a.py")

    assert (await start().use("list_dir")).output.split() == [".gitignore", "a.py"]


async def test_a_folder_of_ignored_files_is_not_called_empty(start, put):
    put(".gitignore", "*.log\n"), put("logs/a.log")

    assert "ignored" in (await start().use("list_dir", path="logs")).output


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
async def test_search_reads_every_encoding_and_passes_over_binaries(start, put, encoding):
    put("a.txt", "这是第一行文字\r\n你好，世界\r\n".encode(encoding)), put("b.bin", "\0\0\1世界")

    assert (await start().use("search", pattern="世界$")).output == "a.txt:2: 你好，世界"


async def test_a_pattern_that_is_no_regular_expression_is_searched_as_text(start, put):
    put("a.py", "total(1)\n")

    result = await start().use("search", pattern="total(")

    assert "a.py:1: total(1)" in result.output and "plain text" in result.output


@pytest.mark.parametrize(
    ("path", "advice"), [("main.py", "read_file"), ("util.py", "src/deep/util.py"), ("deep", "Did you mean src/deep")]
)
async def test_listing_what_is_no_folder_says_what_to_do(start, tree, path, advice):
    result = await start().use("list_dir", path=path)

    assert result.outcome == "failed" and advice in result.output


async def test_a_virtual_environment_named_venv_is_skipped_and_a_package_of_that_name_is_not(start, put):
    put("venv/pyvenv.cfg", "")
    put("venv/lib/installed.py", "needle")
    put("src/venv/own.py", "needle")

    output = (await start().use("search", pattern="needle")).output

    assert "own.py" in output and "installed.py" not in output
