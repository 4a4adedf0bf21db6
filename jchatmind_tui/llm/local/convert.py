"""SmolLM3's published weights, as a 4-bit GGUF file. No PyTorch is needed."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 - teaches numpy the bfloat16 that the weights are stored in
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from jchatmind_tui.core.messages import Json

_ARCHITECTURE = gguf.MODEL_ARCH.SMOLLM3
_ROWS_AT_ONCE = 2048


def convert(source: Path, target: Path, report: Callable[[float], None]) -> None:
    """Convert the weights in `source` to a GGUF file at `target`. `report` gets the fraction done."""
    config = _read_json(source / "config.json")
    shards = _read_json(source / "model.safetensors.index.json")["weight_map"]
    names = gguf.get_tensor_name_map(_ARCHITECTURE, config["num_hidden_layers"])
    partial = target.with_suffix(".part")
    writer = gguf.GGUFWriter(partial, gguf.MODEL_ARCH_NAMES[_ARCHITECTURE])
    _add_model_metadata(writer, config)
    _add_vocabulary(writer, source, config["vocab_size"])
    for done, (name, shard) in enumerate(shards.items()):
        report(done / len(shards))
        with safe_open(source / shard, framework="numpy") as weights:  # type: ignore[no-untyped-call,unused-ignore]
            tensor, kind = _quantised(name, weights.get_tensor(name), config)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)) or name, tensor, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    with partial.open("rb") as written:
        os.fsync(written.fileno())
    partial.rename(target)


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _add_model_metadata(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _add_vocabulary(writer: gguf.GGUFWriter, source: Path, size: int) -> None:
    tokenizer = _read_json(source / "tokenizer.json")
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    ordered = [tokens.get(number, (f"[PAD{number}]", gguf.TokenType.UNUSED)) for number in range(size)]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_token_list([text for text, _ in ordered])
    writer.add_token_types([kind for _, kind in ordered])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)


def _quantised(name: str, tensor: NDArray[Any], config: Json) -> tuple[NDArray[Any], gguf.GGMLQuantizationType]:
    """The tensor as llama.cpp stores it, and its type. Query and key rows are reordered; vectors stay float32."""
    kinds = gguf.GGMLQuantizationType
    if tensor.ndim == 1:
        return tensor.astype(np.float32), kinds.F32
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    if count := heads.get(name.split(".")[-2]):
        # llama.cpp rotates neighbouring rows; the publisher pairs each row with one half a head away.
        tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    kind = kinds.Q8_0 if "embed_tokens" in name else kinds.Q4_0
    slices = (tensor[row : row + _ROWS_AT_ONCE] for row in range(0, len(tensor), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(rows.astype(np.float32), kind) for rows in slices]), kind
