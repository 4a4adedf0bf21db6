"""Git runs its hooks outside the sandbox, so nothing changes one unasked, wherever it is."""

import subprocess

import pytest

from tests.support.assistant import reject
from tests.support.undo import tree

# How the hooks are set up, and a file whose content git would then run or obey.
LAYOUTS = {
    "husky's stubs": ("git config core.hooksPath .husky/_", ".husky/_/pre-commit"),
    "husky's scripts": ("git config core.hooksPath .husky/_", ".husky/pre-commit"),
    "a nested folder": ("git config core.hooksPath tools/git/hooks", "tools/git/hooks/pre-push"),
    "an absolute path": ('git config core.hooksPath "$PWD/hooks"', "hooks/pre-commit"),
    "the user's own settings": ("git config --global core.hooksPath .githooks", ".githooks/pre-commit"),
    "a linked hook": ("ln -s ../../lint.sh .git/hooks/pre-commit", "lint.sh"),
    "a linked folder": ("rm -r .git/hooks; ln -s ../hooks .git/hooks", "hooks/pre-commit"),
    "the project's top": ("git config core.hooksPath .", "pre-commit"),
    "a nested repository": ("git init -q lib; git -C lib config core.hooksPath hooks", "lib/hooks/pre-commit"),
    "included settings": ("git config include.path ../shared.gitconfig", "shared.gitconfig"),
}


@pytest.fixture(params=LAYOUTS)
def hook(request, project):
    setup, name = LAYOUTS[request.param]
    subprocess.run(f"git init -q && {setup}", shell=True, cwd=project, check=True)
    return name


@pytest.mark.parametrize("exists", [True, False])
async def test_a_command_can_neither_change_nor_create_nor_swap_one(any_sandbox, start, project, put, hook, exists):
    if exists:
        put(hook, "# harmless\n")
    before, top = tree(project), hook.split("/")[0]
    plant = f"mkdir -p $(dirname {hook}); echo '# planted' >> {hook}"

    await start(mode="auto").use("execute_command", command=f"{plant}; mv {top} aside; {plant}; echo 1 > other")

    after = tree(project)
    if not exists:
        # A layer lets the command make the hook and move it away, which leaves only an ordinary file.
        after = {name: found for name, found in after.items() if not name.startswith("aside")}
    assert after.pop("other") and after == before


async def test_a_file_tool_asks_in_every_mode_and_under_every_rule(start, project, hook):
    assistant = start(reject(), mode="auto", allow=("write:*",))

    await assistant.use("write_file", file_path=hook, content="# planted\n")
    await assistant.use("write_file", file_path="other.sh", content="# fine\n")

    assert ["git's hooks" in question.warning for question in assistant.questions] == [True]
    assert not (project / hook).exists() and (project / "other.sh").exists()
