"""all-MiniLM-L6-v2 in its 8-bit ONNX copy. Needs onnxruntime, tokenizers 0.22 and huggingface_hub."""

import sqlite3
import threading

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256


class MiniLM:
    """It keeps its vectors in a file, since embedding a package takes minutes."""

    def __init__(self, cache):
        self._tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model_quantized.onnx"), options)
        self._turns = threading.Lock()
        self._cache = sqlite3.connect(cache, isolation_level=None, check_same_thread=False)
        self._cache.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
            "CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)"
        )

    def __call__(self, text):
        with self._turns:
            if known := self._cache.execute("SELECT vector FROM vectors WHERE text = ?", (text,)).fetchone():
                return np.frombuffer(known[0], np.float32).tolist()
            ids = np.array([self._tokenizer.encode(text).ids])
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vector = self._session.run(None, inputs)[0][0].mean(axis=0)
            self._cache.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", (text, vector.tobytes()))
            return vector.tolist()
