"""Pictures from their source to the request and the store."""

import base64
import contextlib
import json
import re
import sqlite3

import pytest

from jchatmind_tui.config.folders import store_path
from jchatmind_tui.core.events import CallFinished, ContextCompacted, RequestSent, Rewound, UserSpoke
from jchatmind_tui.core.images import prepare_image
from jchatmind_tui.core.messages import Image
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.store import catalogue
from jchatmind_tui.store.catalogue import ConversationChoice, open_database
from jchatmind_tui.store.transcript import as_jsonl, from_jsonl, stored_transcript
from jchatmind_tui.tools.custom import tool
from tests.support.assistant import reject
from tests.support.pictures import noise, opened, picture, sent_in
from tests.support.script import call, calls, says, step


def attach(assistant, data, text="Look"):
    return assistant.log.images.attach([prepare_image(data, "shot.png")], text)


def stored(query):
    with contextlib.closing(sqlite3.connect(store_path())) as database:
        return database.execute(query).fetchone()[0]


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
async def test_labelled_mentioned_and_read_pictures_reach_the_model_and_are_stored_once(start, server, put, api):
    pictures = [noise(seed=seed) for seed in range(3)]
    put("截图.png", pictures[1])
    put("b.png", pictures[2])
    server.will(calls("read_file", file_path="b.png"), says("Seen."))
    assistant = start(attaches_files=True, api=api)

    assert await assistant.turn(attach(assistant, pictures[0], "Compare @截图.png")) == "answered"

    assert sent_in(server.requests[-1]) == pictures
    assert stored("SELECT count(*) FROM images") == 3
    assert (
        stored("SELECT sum(length(body)) FROM events") + stored("SELECT sum(length(new_bytes)) FROM requests") < 40_000
    )
    sent = [entry.id for entry in assistant.log.entries if isinstance(entry.event, RequestSent)]
    assert [assistant.log.requests.body(one) for one in sent] == [request.raw for request in server.requests]


async def test_a_picture_takes_the_place_of_its_label(start, server):
    server.will(says("Done."))
    assistant = start()
    red, blue = (attach(assistant, picture(colour), "") for colour in ("red", "blue"))

    await assistant.turn(f"Make {red} look like {blue} please")

    parts = [part if isinstance(part, str) else Image for part in assistant.agent.history.messages[0].content]
    assert parts == ["Make shot.png:", Image, " look like shot.png:", Image, " please"]
    assert sent_in(server.requests[0]) == [picture("red"), picture("blue")]


async def test_a_label_that_the_user_did_not_attach_or_only_quotes_is_plain_text(start, server):
    server.will(says("No."))
    assistant = start()
    label = attach(assistant, picture(), "")

    await assistant.turn(f"> {label}\n{label.replace('shot', 'other')}")

    assert sent_in(server.requests[0]) == []


@pytest.mark.parametrize("name", ["../outside.png", "private/a.png", ".env.png"])
async def test_the_models_reads_of_pictures_obey_the_usual_rules(start, server, put, name):
    put(name, picture())

    result = await start(reject(), deny=["read:private/"]).use("read_file", file_path=name)

    assert result.outcome != "ok" and sent_in(server.requests[-1]) == []
    assert stored("SELECT count(*) FROM images") == 0


async def test_an_external_tools_pictures_are_scaled_and_a_broken_one_costs_only_itself(start, server):
    @tool
    def shoot():
        """Take screenshots."""
        return ToolOutput(("Before", Image("image/png", picture(size=(3136, 100))), Image("image/png", b"?"), "After"))

    assistant = start()
    assistant.runtime.extensions.own += [shoot]

    result = await assistant.use("shoot")

    assert [opened(data).size for data in sent_in(server.requests[-1])] == [(1568, 50)]
    assert result.output.startswith("Before\n[Image") and "#2 is damaged" in result.output
    assert assistant.agent.history.messages[-2].text == result.output


async def test_a_picture_outlives_its_file_and_the_undo_cap_and_goes_with_the_last_conversation(
    start, server, put, project, monkeypatch
):
    file = put("a.png", picture())
    server.will(says("One."), says("Two."))
    first = start(attaches_files=True)
    await first.turn("See @a.png")
    file.unlink()
    monkeypatch.setattr("jchatmind_tui.store.contents.MAX_BYTES", 0)
    first.log.contents.trim()
    fork = first.runtime.fork(first.log.entries[-1].id + 1)

    with contextlib.closing(open_database()) as database:
        catalogue.delete(database, catalogue.find(database, project, first.log.id))
        await start(choice=ConversationChoice(id=fork)).turn()
        assert sent_in(server.requests[-1]) == [picture()]

        catalogue.delete(database, catalogue.find(database, project, fork))
        assert stored("SELECT count(*) FROM images") == 0


async def test_a_picture_that_was_never_sent_is_removed_after_a_month(start, server, monkeypatch):
    server.will(says("Seen."))
    assistant = start()
    sent, unsent = attach(assistant, picture("red")), attach(assistant, picture("blue"))
    await assistant.turn(sent)
    monkeypatch.setattr("jchatmind_tui.store.images._UNSENT_SECONDS", -1)

    attach(assistant, picture("green"))

    assert assistant.log.images.labelled_in(sent) and not assistant.log.images.labelled_in(unsent)


async def test_a_rewound_message_has_its_picture_when_it_is_sent_again(start, server):
    server.will(says("One."), says("Two."))
    assistant = start()
    await assistant.turn(attach(assistant, picture()))
    [said] = assistant.agent.history.said

    assistant.log.record(Rewound(said.position))
    await assistant.turn(said.text)

    assert sent_in(server.requests[-1]) == [picture()]


async def test_an_export_has_the_true_bodies_and_the_pictures(start, server, project, tmp_path):
    server.will(says("One."), says("Two."))
    assistant = start()
    for _ in range(2):
        await assistant.turn(attach(assistant, noise()))
    with contextlib.closing(open_database()) as database:
        lines = list(as_jsonl(stored_transcript(database, project, assistant.log.id)))
    (tmp_path / "a.jsonl").write_text("\n".join(lines))

    replayed = from_jsonl(tmp_path / "a.jsonl")

    assert replayed.entries == assistant.log.entries
    assert replayed.image_data(assistant.events(UserSpoke)[1].images[0].digest) == noise()
    last = [entry.id for entry in replayed.entries if isinstance(entry.event, RequestSent)][-1]
    assert replayed.body(last) == server.requests[-1].raw
    assert sum(base64.b64encode(noise()).decode() in line for line in lines if '"user_spoke"' in line) == 1


async def test_masking_takes_old_pictures_of_tools_and_leaves_the_users(start, server, put):
    for number in range(6):
        put(f"{number}.png", picture((number, 0, 0), (1400, 1400)))
    server.will(*(calls("read_file", file_path=f"{number}.png") for number in range(6)), says("Done."))
    assistant = start(context_window=16_000)

    assert await assistant.turn(attach(assistant, noise())) == "answered"

    assert {how.method for how in assistant.events(ContextCompacted)} == {"mask"}
    sent = sent_in(server.requests[-1])
    assert sent[0] == noise() and sent[-1] == picture((5, 0, 0), (1400, 1400)) and len(sent) < 6
    assert stored("SELECT sum(length(new_bytes)) FROM requests") < 60_000


async def test_a_summary_keeps_the_pictures_of_the_unanswered_request_only(start, server, put):
    put("a.txt")
    server.will(says("Red."), calls("read_file", file_path="a.txt"), says("A summary."), says("Done."))
    assistant = start(max_steps=1, context_window=100_000)
    await assistant.turn(attach(assistant, picture("red")))
    await assistant.turn(attach(assistant, picture("blue")))

    await assistant.runtime.context.compact_by_hand("")
    await assistant.turn()

    assert [sent_in(request) for request in server.requests[-2:]] == [[], [picture("blue")]]


async def test_pictures_that_cannot_fit_the_window_are_left_out_and_the_turn_goes_on(start, server, put):
    put("a.png", picture(size=(1568, 1568)))
    server.will(step(*(call("read_file", file_path="a.png") for _ in range(4))), says("Done."))

    assert await start(context_window=8000).turn() == "answered"

    assert sent_in(server.requests[-1]) == [] and b"a.png was left out" in server.requests[-1].raw


async def test_past_twenty_pictures_the_oldest_of_tools_go_in_one_move(start, server, put):
    for number in range(22):
        put(f"{number}.png", picture((number, 0, 0)))
    server.will(*(calls("read_file", file_path=f"{number}.png") for number in range(22)), says("Done."))
    assistant = start()

    await assistant.turn(attach(assistant, picture("blue")))

    assert [len(sent_in(request)) for request in server.requests] == [*range(1, 21), 10, 11, 12]
    assert sent_in(server.requests[-1])[0] == picture("blue")
    assert len({result.output for result in assistant.events(CallFinished)}) == 22


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
async def test_the_model_is_told_of_each_picture_that_was_scaled_too_far_to_read(start, server, put, api):
    put("tall.png", picture(size=(128, 14000)))
    put("retina.png", picture(size=(2880, 180)))
    server.will(step(call("view_image", path="tall.png"), call("view_image", path="retina.png")), says("Seen."))
    assistant = start(api=api)

    await assistant.turn(attach(assistant, picture(size=(9000, 100))))

    sent = json.dumps(server.requests[-1].body, ensure_ascii=False)
    assert re.findall(r"\[(\S+): Scaled down from (\S+),", sent) == [
        ("shot.png", "9000×100"),
        ("tall.png", "128×14000"),
    ]
    tall, retina = sorted(result.summary for result in assistant.events(CallFinished))
    assert "from 128×14000" in tall and "Crop it" in tall and retina == "1568×98"
