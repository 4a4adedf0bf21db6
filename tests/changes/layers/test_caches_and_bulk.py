"""Caches stay in the sandbox, and bulk output is one line."""

import asyncio
import os
import subprocess

import pytest

from jchatmind_tui.core.proposals import Answer
from tests.support.actions import contents, exactly, git
from tests.support.assistant import reject
from tests.support.layers import shown, undo_in

pytestmark = pytest.mark.usefixtures("layered")


async def test_bulk_output_is_one_line_and_one_key_allows_it_from_then_on(preview, put, project):
    put("node_modules/old/index.js")
    put("node_modules/kept/index.js")

    async def always(_question):
        return Answer("approved", always=True)

    assistant = preview(always)
    await assistant.run("cd node_modules; rm -r old; echo >> kept/index.js; mkdir new; touch new/{1..30}")
    await assistant.run("touch node_modules/more")

    assert [shown(question) for question in assistant.questions] == [
        {"node_modules/": "30 files added, 1 file changed, 1 file removed"}
    ]
    assert len(os.listdir(project / "node_modules/new")) == 30 and (project / "node_modules/more").exists()
    assert not (project / "node_modules/old").exists() and not os.listxattr(project / "node_modules/new")


async def test_caches_cause_no_question_stay_warm_and_never_reach_the_disk(preview, put, project):
    put("pkg/a.py")
    before, assistant = exactly(project), preview(reject())

    result = await assistant.run(
        "mkdir pkg/__pycache__ target; echo 1 > pkg/__pycache__/a.pyc; touch target/CACHEDIR.TAG"
    )
    await assistant.run("echo 2 >> pkg/__pycache__/a.pyc; echo 3 > target/out")
    later = await preview(reject()).run("cat pkg/__pycache__/a.pyc target/out")

    assert not assistant.questions and exactly(project) == before
    assert "do not reach the project: target]" in result.output and later.output.startswith("1\n2\n3\n")

    await assistant.run("rm -r target")
    subprocess.run(["rm", "-r", project / "pkg"], check=True)
    assert (await assistant.run("ls -A")).output == "[Exit status 0]"


async def test_a_cache_that_was_built_from_rejected_changes_is_dropped(preview, put):
    put("a.py")
    assistant = preview(reject())

    await assistant.run("echo new > a.py; mkdir __pycache__; cp a.py __pycache__/a.pyc")

    assert (await assistant.run("ls")).output == "a.py\n[Exit status 0]"


async def test_a_tag_makes_no_cache_of_the_users_folder_or_of_a_virtual_environment(preview, put):
    put("src/a.py")
    assistant = preview(reject())

    await assistant.run("touch src/CACHEDIR.TAG; echo new > src/a.py; mkdir env; touch env/{CACHEDIR.TAG,pyvenv.cfg}")

    assert shown(assistant.questions[0]).keys() == {"src/CACHEDIR.TAG", "src/a.py", "env/"}


async def test_undo_leaves_a_file_that_was_moved_out_of_bulk_output(preview, put, project):
    os.utime(put("node_modules/patched.js", "my patch"), (1, 1))
    assistant = preview()

    result = await assistant.run("mv node_modules/patched.js mine.js; echo new > other.js")

    assert "mine.js (created; it was moved" in result.output
    undo_in(assistant, project)
    assert contents(project) == {"node_modules": None, "mine.js": b"my patch"}


@pytest.mark.parametrize("command", ["echo old > target/debug/app", "rm -r target"])
async def test_a_private_cache_gives_way_to_a_newer_one_of_the_users(preview, put, command):
    put("target/CACHEDIR.TAG")
    put("target/debug/app")
    assistant = preview(reject())
    assert "do not reach the project: target" in (await assistant.run(command)).output

    await asyncio.sleep(0.02)
    put("target/debug/draft", "new").replace(put("target/debug/app"))

    assert (await assistant.run("cat target/debug/app")).output.startswith("new")


async def test_what_git_tracks_is_never_a_cache_or_bulk_output(preview, put, project):
    put(".gitignore", "build\n.turbo\n")
    put(".turbo/config.json")
    put("tools/build/release.sh")
    git(project, "git init -q; git add -f .")
    assistant = preview()

    result = await assistant.run("echo new | tee .turbo/config.json tools/build/release.sh")

    assert result.output.endswith("[It changed: .turbo/config.json, tools/build/release.sh]")
