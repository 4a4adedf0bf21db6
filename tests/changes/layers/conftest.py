"""Running commands in preview mode."""

import pytest

from tests.support.assistant import approve


@pytest.fixture
def preview(start):
    """Starts an assistant in preview mode. Its `run` has the model run a command."""

    def preview(approver=approve, **settings):
        assistant = start(approver, **{"mode": "preview"} | settings)
        assistant.run = lambda command, **more: assistant.use("execute_command", command=command, **more)
        return assistant

    return preview
