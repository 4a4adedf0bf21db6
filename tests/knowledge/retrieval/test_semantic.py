"""Retrieval with an embedding model."""

import sys
import threading

import pytest

from jchatmind_tui.config.extras import how_to_install
from jchatmind_tui.core.events import Noticed, Progress, UserSpoke, repair
from jchatmind_tui.knowledge.retrieval.cache import index_path
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.retrieve import retrieve
from tests.knowledge import retrieval_library
from tests.support.embedding_server import EmbeddingServer
from tests.support.script import Raw, fails

library = retrieval_library.library
KEY = "sk-zq81mmvvtt7744kkpp"
TOPICS = (("car", "automobile"), ("dog", "puppy"), ("sea", "ocean"))
FILES = {"1.md": "The dog barks.", "2.md": "The car starts.", "3.md": "The sea is calm."}
SEMANTIC = "jchatmind_tui.knowledge.retrieval.semantic"


def by_topic(text):
    return [sum(map(text.count, words)) for words in TOPICS] + [0.1]


@pytest.fixture(autouse=True)
def embedder(library, monkeypatch):
    monkeypatch.setattr(f"{SEMANTIC}.MAX_WAIT_SECONDS", 30)
    with EmbeddingServer(by_topic) as server:
        library.endpoint = server.endpoint(api_key=KEY)
        library.write(FILES)
        yield server


def failures(library):
    return [item.arguments["reason"] for item in library.told if isinstance(item, Noticed) and not item.in_trace_only]


async def test_a_passage_that_shares_no_word_with_the_query_is_found_by_meaning(library, embedder):
    assert (await library.find("automobile"))[0] == "2.md"
    assert embedder.authorization == f"Bearer {KEY}"
    assert library.told[2:] == [
        Progress("Embedding", 0.0),
        repair("embedded", count=3, model="embedder"),
        Progress(""),
        repair("embedded", count=1, model="embedder"),
    ]


async def test_a_passage_that_both_rankings_like_comes_first(library):
    library.write({"words.md": "rusty rusty rusty dog", "both.md": "A rusty car stood by the sea for years, a car."})

    assert (await library.find("rusty automobile"))[0] == "both.md"


async def test_after_an_edit_and_a_restart_only_the_changed_passage_is_embedded(library, embedder):
    long = "".join(f"Paragraph {n} of a long story.\n\n" for n in range(200))
    library.write({"long.md": long})
    await library.find("puppy")
    embedder.texts.clear()
    library.write({"long.md": f"{long}The end."})

    await library.find("puppy", library.open())

    passage, query = embedder.texts
    assert passage.startswith("long.md") and query == "puppy"


async def test_deleted_ignored_and_visible_sources_are_not_found_by_meaning(library, project):
    library.in_context = [library.converse(UserSpoke("my car")).entries[0].id]
    await library.find("automobile")

    (project / "2.md").unlink()
    library.write({".git/info/exclude": "3.md"})

    assert await library.find("automobile") == ["1.md"]


async def test_old_versions_of_a_passage_do_not_crowd_out_the_rest(library, monkeypatch):
    monkeypatch.setattr("jchatmind_tui.knowledge.retrieval.retriever._CANDIDATES", 3)
    for version in range(4):
        library.write({"2.md": f"The car, version {version}."})
        found = await library.find("automobile")

    assert sorted(found) == sorted(FILES)


async def test_nothing_secret_is_sent(library, embedder):
    library.write({".env": "walrus", "a.py": f"key = '{KEY}'"})
    library.redactor.add([KEY])

    await library.find(f"who uses {KEY}")

    assert "a.py\nkey = '[redacted API key]'" in embedder.texts
    assert not [text for text in embedder.texts if KEY in text or "walrus" in text]


async def test_another_model_gets_vectors_of_its_own(library, embedder):
    await library.find("automobile")
    embedder.embed = lambda text: by_topic(text)[::-1]
    library.endpoint = embedder.endpoint("other")

    assert (await library.find("automobile", library.open()))[0] == "2.md"


async def test_vectors_are_made_anew_when_the_server_changes_their_size(library, embedder):
    await library.find("automobile")
    embedder.embed = lambda text: [0, *by_topic(text)]

    assert await library.find("car") == ["2.md"]
    assert (await library.find("automobile"))[0] == "2.md"


async def test_vectors_are_made_anew_when_the_cache_is_deleted(library, project):
    await library.find("automobile")
    index_path(project).unlink()
    library.write({"4.md": "car ocean"})

    assert (await library.find("automobile ocean"))[0] == "4.md"
    assert (await library.find("puppy"))[0] == "1.md"


@pytest.mark.parametrize("is_built", [False, True])
@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (fails(401, f"Wrong key {KEY}"), "answered 401: Wrong key [API key]"),
        (fails(400, "Not an embedder"), "answered 400: Not an embedder"),
        (Raw(b"<html>"), "no list of embeddings"),
        (Raw(b'{"data": []}'), "one vector of the same size for each text"),
    ],
)
async def test_a_failing_server_means_keywords_and_a_notice_until_it_recovers(
    library, embedder, is_built, response, reason
):
    if is_built:
        await library.find("car")
    embedder.intercept = lambda _: response

    report = await retrieve(library.retriever, ToolLimits(), "car")

    assert report.text == "2.md:1-1\n1|The car starts.\n\n[Ranked by keywords alone, since the embedding model failed.]"
    [failure] = failures(library)
    assert reason in failure
    embedder.intercept = lambda _: None
    assert (await library.find("automobile"))[0] == "2.md"


async def test_a_server_that_has_stopped_is_named(library, embedder):
    embedder.shutdown()
    embedder.server_close()

    assert await library.find("car") == ["2.md"]
    assert failures(library)[0].startswith(f"{library.endpoint.host}: Could not connect")


async def test_without_numpy_it_says_once_what_to_install(library, monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    for module in (SEMANTIC, "jchatmind_tui.knowledge.retrieval.vectors"):
        monkeypatch.delitem(sys.modules, module)

    assert [await library.find("car"), await library.find("dog")] == [["2.md"], ["1.md"]]
    assert failures(library) == [how_to_install("embeddings")]


async def test_a_server_that_takes_few_and_short_texts_gets_them_so(library, embedder):
    def limits(texts):
        if len(texts) > 2:
            return fails(400, "batch size is invalid, it should not be larger than 2")
        return fails(500, "input is too large to process") if max(map(len, texts)) > 400 else None

    embedder.intercept = limits
    library.write({"2.md": "car " * 300, "4.md": "four", "5.md": "five"})

    assert (await library.find("automobile"))[0] == "2.md"
    assert failures(library) == []


@pytest.fixture
def gate(embedder):
    gate = threading.Event()
    yield gate
    gate.set()


async def test_keywords_answer_while_embedding_goes_on_in_the_background(library, embedder, gate, monkeypatch):
    monkeypatch.setattr(f"{SEMANTIC}.MAX_WAIT_SECONDS", 0)
    embedder.intercept = lambda _: gate.wait() and None

    passages, notes = await library.retriever.find("car")
    assert (len(passages), notes) == (1, ["Ranked by keywords alone while embedding goes on (0% done)."])

    gate.set()
    await library.hears(repair("embedded", count=3, model="embedder"))
    assert (await library.find("automobile"))[0] == "2.md"


async def test_closing_stops_the_embedding_and_its_progress(library, embedder, gate, monkeypatch):
    monkeypatch.setattr(f"{SEMANTIC}.MAX_WAIT_SECONDS", 0)
    embedder.intercept = lambda _: gate.wait() and None
    await library.find("car")

    await library.retriever.aclose()

    assert library.told[-2:] == [Progress("Embedding", 0.0), Progress("")]


async def test_a_query_does_not_wait_long_for_a_silent_server(library, embedder, gate, monkeypatch):
    await library.find("car")
    monkeypatch.setattr(f"{SEMANTIC}.QUERY_SECONDS", 0.05)
    embedder.intercept = lambda _: gate.wait() and None

    assert await library.find("car") == ["2.md"]
    assert failures(library) == [f"{library.endpoint.host} gave no answer in 0.05 s."]
