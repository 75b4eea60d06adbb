"""Turns a SmolLM2 or Granite 3 checkpoint in safetensors into a GGUF file, without torch."""

import json
import math
from pathlib import Path
from typing import Any

import gguf
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from evo_mas.errors import InputError

# Four bits ruin a smaller model, and make a larger one much faster.
_LARGEST_AT_EIGHT_BITS = 250_000_000
# By the architecture and the steps of the tokenizer: llama.cpp's name for the way it splits text.
_PRE_TOKENIZERS = {("llama", "Digits", "ByteLevel"): "smollm", ("granite", "ByteLevel"): "refact"}
# llama.cpp learns how to read tool calls from how the chat template writes them, and Granite's does not.
_GRANITE_TURN = "+ message['content'] + '<|end_of_text|>"
_GRANITE_TURN_WITH_CALLS = (
    "+ (message['content'] or '') }}"
    "{%- if message['tool_calls'] %}<|tool_call|>[{% for call in message['tool_calls'] %}"
    '{"name": {{ call.function.name | tojson }}, "arguments": {{ call.function.arguments | tojson }}}'
    "{% if not loop.last %}, {% endif %}{% endfor %}]{% endif %}"
    "{{- '<|end_of_text|>"
)
_ELEMENT_TYPES = {
    "BF16": gguf.GGMLQuantizationType.BF16,
    "F16": gguf.GGMLQuantizationType.F16,
    "F32": gguf.GGMLQuantizationType.F32,
}


def check_convertible(checkpoint: Path) -> None:
    """Needs only the JSON files, so that it can run before the weights are fetched."""
    _pre_tokenizer(checkpoint)


def _pre_tokenizer(checkpoint: Path) -> str:
    config, splitting = _json(checkpoint, "config"), _json(checkpoint, "tokenizer")["pre_tokenizer"] or {}
    steps = [step.get("type") for step in splitting.get("pretokenizers", [splitting])]
    name = _PRE_TOKENIZERS.get((config["model_type"], *steps))
    if name is None or config.get("rope_scaling"):
        raise InputError(
            "only SmolLM2 and Granite 3 checkpoints are converted; name a GGUF build of this model"
        )
    return name


def convert(checkpoint: Path, target: Path) -> None:
    check_convertible(checkpoint)
    config = _json(checkpoint, "config")
    writer = gguf.GGUFWriter(target, config["model_type"])
    _add_shape(writer, config)
    _add_tokenizer(writer, checkpoint, config)
    _add_tensors(writer, checkpoint, config)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = _json(checkpoint, "tokenizer")
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_pre_tokenizer(checkpoint))
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in added else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = _json(checkpoint, "tokenizer_config")["chat_template"]
    if config["model_type"] == "granite" and "tool_calls" not in template:
        template = template.replace(_GRANITE_TURN, _GRANITE_TURN_WITH_CALLS)
    writer.add_chat_template(template)


def _add_tensors(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tensors: dict[str, LocalTensor] = {}
    for shard in sorted(checkpoint.glob("*.safetensors")):
        tensors |= SafetensorsLocal(shard).tensors
    small = sum(math.prod(tensor.shape) for tensor in tensors.values()) <= _LARGEST_AT_EIGHT_BITS
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, tensor in tensors.items():
        name = names[source.removesuffix(".weight")] + ".weight"
        weights = gguf.dequantize(tensor.mmap_bytes(), _ELEMENT_TYPES[tensor.dtype]).reshape(tensor.shape)
        if ".attn_q." in name:
            weights = _interleave_for_rope(weights, config["num_attention_heads"])
        elif ".attn_k." in name:
            weights = _interleave_for_rope(weights, config["num_key_value_heads"])
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
            continue
        eight_bits = small or not name.startswith("blk.")
        kind = gguf.GGMLQuantizationType.Q8_0 if eight_bits else gguf.GGMLQuantizationType.Q4_0
        writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)


def _interleave_for_rope(weights: NDArray[Any], heads: int) -> NDArray[Any]:
    """transformers rotates the two halves of a head against each other; llama.cpp, neighbouring rows."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _json(checkpoint: Path, stem: str) -> Any:
    return json.loads((checkpoint / f"{stem}.json").read_bytes())
