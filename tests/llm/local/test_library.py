"""Getting and running the embedded model, against a stand-in for the hub. The real one is in test_real_model.py."""

import hashlib
import json
import os
import socket
import subprocess
import sys

import gguf
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed, RequestFailed
from jchatmind_tui.llm.local.library import DEFAULT_MODEL, READY_MADE, obtain
from tests.support.script import Raw

WEIGHTS = b"GGUF" + bytes(range(256)) * 40


@pytest.fixture
def publish(server, monkeypatch):
    """Puts files in a repository, and returns the Range headers that downloads of them carry."""
    monkeypatch.setenv("HF_ENDPOINT", server.url.removesuffix("/v1"))
    ranges = []

    def page(data):
        def respond(headers):
            ranges.append(headers["Range"])
            return Raw(data[int(headers["Range"][6:-1]) :], 206) if headers["Range"] else Raw(data)

        return respond

    def publish(repository, files):
        server.pages[f"/api/models/{repository}/tree/main"] = [
            {"type": "file", "path": name, "size": len(data), "lfs": {"oid": hashlib.sha256(data).hexdigest()}}
            for name, data in files.items()
        ]
        server.pages |= {f"/{repository}/resolve/main/{name}": page(data) for name, data in files.items()}
        return ranges

    return publish


@pytest.mark.parametrize(
    ("name", "expected"), [("acme/tiny", WEIGHTS), ("acme/tiny:q8_0", b"GGUF8")], ids=["usual", "named"]
)
async def test_a_gguf_is_fetched_by_name_once_with_its_size_stated_first(publish, name, expected):
    requests = publish("acme/tiny", {"tiny-Q8_0.gguf": b"GGUF8", "tiny-Q4_K_M.gguf": WEIGHTS, "README.md": b"hi"})
    told = []

    path = await obtain(name, told.append)

    assert path.read_bytes() == expected
    assert [type(notice) for notice in told].index(Noticed) < [getattr(notice, "fraction", 0) for notice in told].index(
        1
    )
    assert await obtain(name, told.append) == path and len(requests) == 1


async def test_an_interrupted_download_carries_on_where_it_stopped(publish, server):
    publish("acme/tiny", {"m.gguf": WEIGHTS})
    promised = {"Content-Length": str(len(WEIGHTS)), "Connection": "close"}
    server.pages["/acme/tiny/resolve/main/m.gguf"] = Raw(WEIGHTS[:1000], headers=promised)
    with pytest.raises(SetupError, match="What has arrived is kept"):
        await obtain("acme/tiny", print)

    ranges = publish("acme/tiny", {"m.gguf": WEIGHTS})

    assert (await obtain("acme/tiny", print)).read_bytes() == WEIGHTS
    assert ranges == ["bytes=1000-"]


async def test_a_damaged_download_is_never_used(publish, server):
    publish("acme/tiny", {"m.gguf": WEIGHTS})
    server.pages["/acme/tiny/resolve/main/m.gguf"] = Raw(WEIGHTS[::-1])

    with pytest.raises(SetupError, match="arrived damaged"):
        await obtain("acme/tiny", print)


async def test_the_default_model_comes_ready_made_and_an_interruption_starts_no_conversion(publish, server):
    publish(DEFAULT_MODEL, {"w.safetensors": b"large"})
    files = {"SmolLM3-f16.gguf": b"GGUF16", "SmolLM3-Q4_K_M.gguf": WEIGHTS}
    publish(READY_MADE, files)
    promised = {"Content-Length": str(len(WEIGHTS)), "Connection": "close"}
    server.pages[f"/{READY_MADE}/resolve/main/SmolLM3-Q4_K_M.gguf"] = Raw(WEIGHTS[:1000], headers=promised)
    with pytest.raises(SetupError, match="What has arrived is kept"):
        await obtain(DEFAULT_MODEL, print)

    ranges = publish(READY_MADE, files)

    assert (await obtain(DEFAULT_MODEL, print)).read_bytes() == WEIGHTS
    assert ranges == ["bytes=1000-"]


@pytest.mark.parametrize("lacks", ["the repository", "any GGUF file", "the file's content"])
async def test_with_no_ready_made_file_the_default_model_is_converted_and_its_sources_are_removed(
    publish, server, lacks
):
    if lacks != "the repository":
        publish(READY_MADE, {"README.md" if lacks == "any GGUF file" else "m.gguf": WEIGHTS})
        server.pages[f"/{READY_MADE}/resolve/main/m.gguf"] = Raw(b"", 403)
    rows = np.repeat(np.arange(8, dtype=np.float32)[:, None], 32, axis=1).astype(ml_dtypes.bfloat16)
    tensors = {"model.embed_tokens.weight": rows, "model.layers.0.self_attn.q_proj.weight": rows}
    sizes = dict.fromkeys(
        ["num_hidden_layers", "num_key_value_heads", "max_position_embeddings", "intermediate_size"], 1
    )
    documents = {
        "config.json": sizes
        | {"hidden_size": 32, "num_attention_heads": 2, "vocab_size": 8, "rms_norm_eps": 1e-6, "rope_theta": 1e4},
        "model.safetensors.index.json": {"weight_map": dict.fromkeys(tensors, "w.safetensors")},
        "tokenizer.json": {"model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}, "added_tokens": []},
    }
    publish(
        DEFAULT_MODEL,
        {name: json.dumps(value).encode() for name, value in documents.items()} | {"w.safetensors": save(tensors)},
    )

    path = await obtain(DEFAULT_MODEL, print)

    written = {
        t.name: gguf.dequantize(t.data, t.tensor_type)[:, 0].round().tolist() for t in gguf.GGUFReader(path).tensors
    }
    assert written == {"token_embd.weight": [0, 1, 2, 3, 4, 5, 6, 7], "blk.0.attn_q.weight": [0, 2, 1, 3, 4, 6, 5, 7]}
    assert not list(path.parent.rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(None, "There is no file"), (b"text", "is not a GGUF file"), (WEIGHTS, "llama.cpp stopped")],
    ids=["missing", "other", "broken"],
)
async def test_a_file_that_is_no_model_fails_with_the_cause(start, project, content, complaint):
    if content:
        (project / "m.gguf").write_bytes(content)
    assistant = start(local=True, model=str(project / "m.gguf"))

    assert await assistant.turn() == "failed"
    assert complaint in assistant.events(RequestFailed)[-1].message


def test_the_engine_ends_when_its_parent_does():
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        engine = subprocess.Popen(
            [sys.executable, "-m", "jchatmind_tui.llm.local.engine"],
            stdin=subprocess.PIPE,
            env=os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{silent_hub.getsockname()[1]}"},
        )
        engine.stdin.write(b'{"model": "acme/tiny", "key": "k", "context_window": 512}\n')
        engine.stdin.flush()
        with silent_hub.accept()[0]:
            assert engine.poll() is None
            engine.stdin.close()
            assert engine.wait(20) == 0
