import os
import shutil

import pytest


@pytest.fixture
def ripgrep():
    """The path of ripgrep. CI installs it, so there its absence is a failure and not a reason to skip."""
    if not (path := shutil.which("rg")):
        assert not os.environ.get("CI"), "ripgrep is not installed"
        pytest.skip("needs ripgrep")
    return path


@pytest.fixture
def hide_ripgrep(monkeypatch):
    return lambda: monkeypatch.setattr("jchatmind_tui.tools.search.prefilter.find_ripgrep", lambda _: None)


@pytest.fixture(params=["with ripgrep", "without ripgrep"])
def either_engine(request, hide_ripgrep):
    if request.param == "with ripgrep":
        request.getfixturevalue("ripgrep")
    else:
        hide_ripgrep()
