"""Exports models with the tools that users use: optimum, onnxruntime-genai and PyTorch.

Each result is MODEL_FORM.onnx, with its inputs in MODEL_FORM.npz. Files that exist are kept.
README.md says which environment each group needs, so each group imports its own exporter.
"""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
import wave
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import forms
import numpy as np
import onnx
import torch
import transformers
from contenders import Array, Feeds
from huggingface_hub import hf_hub_download, snapshot_download
from onnxruntime.quantization import QuantType
from torch import nn

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SENTENCE = (
    "The quick brown fox jumps over the lazy dog, and then it goes home to sleep until the morning."
)
HEAD_SIZE = 64
TOKEN = 504
FOUR_BITS = partial(forms.blockwise, block_size=32, is_symmetric=True)
DYNAMIC = partial(forms.dynamic, subgraphs=True)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def model(self, name: str) -> Path:
        return self.path / f"{name}.onnx"

    def make(self, name: str, write: Callable[[Path], object], feeds: Feeds) -> None:
        """A model gets its name only when it is whole, so a failed run leaves none to be kept."""
        if not self.model(name).exists():
            with tempfile.TemporaryDirectory(dir=self.path) as scratch:
                write(Path(scratch, "model.onnx"))
                Path(scratch, "model.onnx").rename(self.model(name))
        inputs = onnx.load(self.model(name), load_external_data=False).graph.input
        used = {each.name: feeds[each.name] for each in inputs if each.name in feeds}
        np.savez(self.model(name).with_suffix(".npz"), **used)
        print(self.model(name), flush=True)

    def derive(self, name: str, source: str, form: Callable[..., None], **options: Any) -> None:
        feeds = dict(np.load(self.model(source).with_suffix(".npz")))
        self.make(name, partial(form, self.model(source), **options), feeds)


def noise(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def caches(layers: int, heads: int, length: int, side: str = "") -> Feeds:
    names = [
        f"past_key_values.{i}.{side}{part}" for i in range(layers) for part in ("key", "value")
    ]
    values = noise(len(names), 1, heads, length, HEAD_SIZE)
    return dict(zip(names, values, strict=True))


def one_token(layers: int, heads: int, past: int) -> Feeds:
    return caches(layers, heads, past) | {
        "input_ids": np.int64([[TOKEN]]),
        "attention_mask": np.ones((1, past + 1), np.int64),
        "position_ids": np.int64([[past]]),
    }


def speech() -> Array:
    from scipy.signal import resample_poly

    data = subprocess.check_output(["espeak-ng", "-s", "140", "--stdout", SENTENCE])
    with wave.open(io.BytesIO(data)) as sound:
        samples = np.frombuffer(sound.readframes(len(data)), np.int16) / 32768
        return resample_poly(samples, 16000, sound.getframerate()).astype(np.float32)


def as_one_file(source: Path, target: Path) -> None:
    onnx.save(onnx.load(source), target)


def download(repository: str, file: str, target: Path) -> None:
    shutil.copyfile(hf_hub_download(repository, file), target)


def with_optimum(out: Folder, repository: str, task: str, **files: tuple[str, Feeds]) -> None:
    """`files` gives a name and inputs to each of the exporter's files."""
    from optimum.exporters.onnx import main_export

    with tempfile.TemporaryDirectory(dir=out.path) as scratch:
        if not all(out.model(name).exists() for name, _ in files.values()):
            main_export(repository, scratch, task=task, do_validation=False)
        for file, (name, feeds) in files.items():
            out.make(name, partial(as_one_file, Path(scratch, f"{file}.onnx")), feeds)


def with_genai(source: Path, folder: Path, target: Path) -> None:
    """Also leaves `folder`, which is what onnxruntime_genai.Model takes."""
    with tempfile.TemporaryDirectory() as cache:
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
        places = ["-i", str(source), "-o", str(folder), "-c", cache]
        settings = ["-p", "int4", "-e", "cpu", "--extra_options", "hf_token=false"]
        subprocess.run([*builder, *places, *settings], check=True)
    as_one_file(folder / "model.onnx", target)


def genai(out: Folder) -> None:
    def write(target: Path) -> None:
        files = ["config.json", "generation_config.json", "tokenizer*.json", "model.safetensors"]
        source = Path(snapshot_download(SMOLLM2, allow_patterns=files))
        with_genai(source, out.path / "smollm2_genai_int4", target)

    out.make("smollm2_genai_int4", write, one_token(30, 3, 256))


def families(out: Folder) -> None:
    """Two random layers of other decoders, through onnxruntime-genai."""

    def write(config: Any, target: Path) -> None:
        shape = config(
            hidden_size=512,
            intermediate_size=1536,
            num_hidden_layers=2,
            num_attention_heads=8,
            num_key_value_heads=4,
            head_dim=HEAD_SIZE,
            vocab_size=4096,
            max_position_embeddings=4096,
            eos_token_id=2,
            sliding_window=1024,
        )
        source = target.with_name("source")
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(shape).save_pretrained(source)
        for file in ("tokenizer.json", "tokenizer_config.json"):
            download(SMOLLM2, file, source / file)
        with_genai(source, target.with_name("built"), target)

    for name, config in (
        ("qwen3", transformers.Qwen3Config),
        ("gemma2", transformers.Gemma2Config),
    ):
        out.make(f"{name}_genai_int4", partial(write, config), one_token(2, 4, 1024))


def smollm2(out: Folder) -> None:
    source = "smollm2_optimum_f32"
    with_optimum(out, SMOLLM2, "text-generation-with-past", model=(source, one_token(30, 3, 1024)))
    out.derive("smollm2_optimum_q4", source, FOUR_BITS)
    out.derive("smollm2_optimum_q4acc4", source, FOUR_BITS, accuracy_level=4)
    out.derive("smollm2_optimum_dyn8", source, DYNAMIC)


def whisper(out: Folder) -> None:
    extract = transformers.WhisperFeatureExtractor()
    features = extract(speech(), sampling_rate=16000, return_tensors="np").input_features
    step = caches(4, 6, 16, "decoder.") | caches(4, 6, 1500, "encoder.")
    step["input_ids"], step["use_cache_branch"] = np.int64([[TOKEN]]), np.array([True])
    step["encoder_hidden_states"] = noise(1, 1500, 384)
    with_optimum(
        out,
        "openai/whisper-tiny",
        "automatic-speech-recognition-with-past",
        encoder_model=("whisperenc_f32", {"input_features": features}),
        decoder_model_merged=("whisperdec_f32", step),
    )
    out.derive("whisperenc_dyn8", "whisperenc_f32", DYNAMIC, op_types_to_quantize=["MatMul"])
    out.derive("whisperdec_dyn8", "whisperdec_f32", DYNAMIC)


def kokoro(out: Folder) -> None:
    phonemes = "0 81 83 16 53 65 156 102 53 16 44 123 156 43 135 56 16 48 156 69 53 61 4 0"
    feeds = {
        "input_ids": np.int64([[int(code) for code in phonemes.split()]]),
        "style": 0.1 * noise(1, 256),
        "speed": np.ones(1, np.float32),
    }
    for form, file in (("f32", "onnx/model.onnx"), ("dyn8", "onnx/model_quantized.onnx")):
        write = partial(download, "onnx-community/Kokoro-82M-v1.0-ONNX", file)
        out.make(f"kokoro_{form}", write, feeds)


def minilm(out: Folder) -> None:
    name = "Xenova/all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    options = {"padding": True, "return_token_type_ids": True, "return_tensors": "np"}
    feeds = dict(tokenizer([SENTENCE * count for count in (1, 2, 3, 1)], **options))
    out.make("minilm_f32", partial(download, name, "onnx/model.onnx"), feeds)
    out.derive("minilm_fp16", "minilm_f32", forms.float16)
    out.derive("minilm_q4", "minilm_f32", FOUR_BITS)
    out.derive("minilm_q4f16", "minilm_q4", forms.float16)
    out.derive("minilm_opt", "minilm_f32", forms.fused_bert, heads=12, width=384)
    out.derive("minilm_optdyn8", "minilm_opt", DYNAMIC)


class Residual(nn.Sequential):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + super().forward(x)


def image_decoder(norm: Callable[[int], nn.Module], activation: Any, padding: str) -> nn.Module:
    def half_block(c: int) -> list[nn.Module]:
        return [norm(c), activation(), nn.Conv2d(c, c, 3, padding=1, padding_mode=padding)]

    layers = [nn.Conv2d(4, 128, 3, padding=1)]
    for inputs, outputs in ((128, 128), (128, 64), (64, 32)):
        layers += [Residual(*half_block(inputs), *half_block(inputs)) for _ in range(2)]
        layers += [nn.Upsample(scale_factor=2), nn.Conv2d(inputs, outputs, 3, padding=1)]
    return nn.Sequential(*layers, norm(32), activation(), nn.Conv2d(32, 3, 3, padding=1)).eval()


def pictures(out: Folder) -> None:
    """A diffusion model's decoder and a style network, with random weights."""
    feeds = {"x": noise(1, 4, 32, 32)}

    def write(parts: tuple[Any, ...], target: Path) -> None:
        torch.manual_seed(0)
        options = {"input_names": ["x"], "dynamo": True, "external_data": False, "verbose": False}
        torch.onnx.export(image_decoder(*parts), (torch.from_numpy(feeds["x"]),), target, **options)

    vae = (lambda c: nn.GroupNorm(32 if c > 32 else 8, c), nn.SiLU, "zeros")
    style = (partial(nn.InstanceNorm2d, affine=True), nn.ReLU, "reflect")
    out.make("vae_f32", partial(write, vae), feeds)  # quantize_static makes an invalid model of it.
    out.make("style_f32", partial(write, style), feeds)
    options = {"per_channel": True, "activation_type": QuantType.QUInt8}
    out.derive("style_qdq", "style_f32", forms.static, calibration=[feeds], **options)


GROUPS = {f.__name__: f for f in (genai, families, kokoro, minilm, pictures, smollm2, whisper)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="OUT_DIR")
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.groups:
        GROUPS[name](Folder(args.out.resolve()))


if __name__ == "__main__":
    main()
