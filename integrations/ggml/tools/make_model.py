"""Writes a Llama with random f16 weights, for tests and timing. Quantize it with llama-quantize."""

import argparse

import gguf
import numpy as np

Shapes = dict[str, list[int]]


def layer_shapes(size: argparse.Namespace) -> Shapes:
    hidden, keys = size.hidden, size.hidden // size.heads * size.key_heads
    shapes = {
        "attn_norm": [hidden],
        "attn_q": [hidden, hidden],
        "attn_k": [keys, hidden],
        "attn_v": [keys, hidden],
        "attn_output": [hidden, hidden],
        "ffn_norm": [hidden],
    }
    ffn = {"gate": [size.ffn, hidden], "up": [size.ffn, hidden], "down": [hidden, size.ffn]}
    if not size.experts:
        return shapes | {f"ffn_{name}": shape for name, shape in ffn.items()}
    shapes["ffn_gate_inp"] = [size.experts, hidden]
    return shapes | {f"ffn_{name}_exps": [size.experts, *shape] for name, shape in ffn.items()}


def model_shapes(writer: gguf.GGUFWriter, size: argparse.Namespace) -> Shapes:
    writer.add_context_length(8192)
    writer.add_embedding_length(size.hidden)
    writer.add_feed_forward_length(size.ffn)
    writer.add_block_count(size.layers)
    writer.add_head_count(size.heads)
    writer.add_head_count_kv(size.key_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_dimension_count(size.hidden // size.heads)
    writer.add_vocab_size(size.vocabulary)
    writer.add_tokenizer_model("none")
    if size.experts:
        writer.add_expert_count(size.experts)
        writer.add_expert_used_count(size.experts_used)
    # With no output matrix, the embeddings are tied.
    shapes = {"token_embd": [size.vocabulary, size.hidden], "output_norm": [size.hidden]}
    for layer in range(size.layers):
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in layer_shapes(size).items()}
    return {f"{name}.weight": shape for name, shape in shapes.items()}


def adapter_shapes(writer: gguf.GGUFWriter, size: argparse.Namespace) -> Shapes:
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, 4.0 * size.lora_rank)
    shapes = {}
    for name, shape in layer_shapes(size).items():
        for layer in range(size.layers if len(shape) == 2 else 0):
            shapes[f"blk.{layer}.{name}.weight.lora_a"] = [size.lora_rank, shape[1]]
            shapes[f"blk.{layer}.{name}.weight.lora_b"] = [shape[0], size.lora_rank]
    return shapes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    for name in ("hidden", "ffn", "layers", "heads", "key_heads", "vocabulary"):
        parser.add_argument(name, type=int)
    parser.add_argument("--experts", type=int, default=0)
    parser.add_argument("--experts-used", type=int, default=2)
    parser.add_argument("--lora-rank", type=int, default=0, help="write an adapter for the model")
    size = parser.parse_args()

    writer = gguf.GGUFWriter(size.file, "llama")
    random = np.random.default_rng(size.lora_rank)
    pool = (random.standard_normal((1 << 22) + 1, np.float32) * 0.02).astype(np.float16)
    for name, shape in (adapter_shapes if size.lora_rank else model_shapes)(writer, size).items():
        values = np.resize(pool[random.integers(1 << 21) :], shape)
        writer.add_tensor(name, values if len(shape) > 1 else 1 + 8 * values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
