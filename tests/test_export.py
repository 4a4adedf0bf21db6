from jchatmind_tui.export import run
from tests.support.actions import deleting, together


async def test_an_exported_diff_holds_no_secret_file_and_no_key(start, project, put, monkeypatch, capsys):
    monkeypatch.setenv("ACME_API_KEY", "sk-0123456789abcdef")
    put(".env", "PASSWORD=hunter2\n")
    put("notes.txt", "the key is sk-0123456789abcdef\n")
    assistant = start()
    await together(assistant, deleting(".env"), deleting("notes.txt"))

    run(project, assistant.log.id, "markdown")

    page = capsys.readouterr().out
    assert "-the key is" in page and "sk-0123456789abcdef" not in page and "hunter2" not in page
