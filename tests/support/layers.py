"""Looking at what a previewed command proposed, and undoing it."""

from jchatmind_tui import undo


def shown(question):
    return {change.name: change.summary for change in question.proposal.files}


def undo_in(assistant, project):
    assistant.log.close()
    assert undo.run(project) == 0
