"""Builds a zoo of ONNX models, quantized with ONNX Runtime's own tools.

    python make_zoo.py OUT_DIR [NAME...]

NAME is a model (resnet50) or one form of it (resnet50_u8); without any, all are built. Each result
is MODEL_FORM.onnx, with its inputs in MODEL_FORM.npz. MODEL_f32 is the float reference. README.md
says what it needs and where the models come from.
"""

import argparse
import json
import logging
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import forms
import numpy as np
import onnx
import skimage.data
import timm
import torch
import transformers
from contenders import Array, Feeds
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization as q
from PIL import Image
from tflite_to_onnx import convert
from torch import nn

# Builders. Each writes the float model and returns feeds: the first is saved, the rest calibrate.

PHOTOS = ["chelsea", "astronaut", "coffee", "rocket", "immunohistochemistry"]
TEXT = " ".join(topics["execmodel"].split())  # English prose that ships with Python.


def photos(size: int) -> Iterator[Array]:
    for name in PHOTOS:
        picture = Image.fromarray(getattr(skimage.data, name)()).resize((size, size))
        x = (np.asarray(picture) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        yield np.ascontiguousarray(x.transpose(2, 0, 1)[None], np.float32)


def export(module: nn.Module, inputs: list[Array], path: Path) -> list[Feeds]:
    example = (torch.from_numpy(inputs[0]),)
    names = {"input_names": ["input"], "output_names": ["output"]}
    torch.onnx.export(module.eval(), example, str(path), opset_version=17, dynamo=False, **names)
    return [{"input": x} for x in inputs]


def settle_batch_norms(module: nn.Module, inputs: list[Array]) -> None:
    """Give a random network real statistics, so that its activations neither die nor explode."""
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
    module.train()(torch.from_numpy(np.concatenate(inputs)))


class HiddenState(nn.Module):
    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.encoder(x).last_hidden_state


class UNet(nn.Module):
    """Four levels. The two deep ones upsample with ConvTranspose, and the last with Resize."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(self.block, (3, 32, 64, 128), (32, 64, 128, 256)))
        self.up = nn.ModuleList(nn.ConvTranspose2d(c, c // 2, 2, 2) for c in (256, 128))
        self.up.append(nn.Upsample(scale_factor=2, mode="bilinear"))
        self.merge = nn.ModuleList(map(self.block, (256, 128, 96), (128, 64, 32)))
        self.head = nn.Conv2d(32, 2, 1)

    @staticmethod
    def block(inputs: int, outputs: int) -> nn.Module:
        layers = []
        for c in (inputs, outputs):
            layers += [nn.Conv2d(c, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
        return nn.Sequential(*layers)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for block in self.down[:-1]:
            skips.append(block(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.down[-1](x)
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([skips.pop(), up(x)], 1))
        return self.head(x)


def classifier(name: str, path: Path, pretrained: bool = False) -> list[Feeds]:
    module, inputs = timm.create_model(name, pretrained=pretrained), list(photos(224))
    if not pretrained:
        settle_batch_norms(module, inputs)
    return export(module, inputs, path)


def unet(path: Path) -> list[Feeds]:
    module, inputs = UNet(), list(photos(128))
    settle_batch_norms(module, inputs)
    return export(module, inputs, path)


@cache
def mediapipe_networks() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder]
        subprocess.run([*pip, "mediapipe==0.10.14"], check=True)
        with zipfile.ZipFile(next(Path(folder).iterdir())) as wheel:
            return {Path(n).stem: wheel.read(n) for n in wheel.namelist() if n.endswith(".tflite")}


def mediapipe(name: str, path: Path) -> list[Feeds]:
    """Also writes the original beside it, for LiteRT."""
    path.with_suffix(".tflite").write_bytes(mediapipe_networks()[name])
    model = convert(mediapipe_networks()[name])
    onnx.save(model, path)
    size = model.graph.input[0].type.tensor_type.shape.dim[2].dim_value
    portrait = Image.fromarray(skimage.data.astronaut())
    crops = [
        portrait.crop((225 - r, 0, 225 + r, 2 * r)).resize((size, size))
        for r in (120, 100, 140, 220)
    ]
    return [{"input0": np.float32(crop).transpose(2, 0, 1)[None].copy() / 255} for crop in crops]


def dinov2(path: Path) -> list[Feeds]:
    module = transformers.AutoModel.from_pretrained(
        "facebook/dinov2-small", attn_implementation="eager"
    )
    # Resample the position embeddings once, as an export for one size would.
    embeddings = module.embeddings
    fixed = embeddings.interpolate_pos_encoding(torch.zeros(1, 257, 384), 224, 224)
    embeddings.interpolate_pos_encoding = lambda *_: fixed
    return export(HiddenState(module), list(photos(224))[:3], path)


def whisper(path: Path) -> list[Feeds]:
    name = "openai/whisper-tiny"
    module = transformers.WhisperModel.from_pretrained(name, attn_implementation="eager").encoder
    t = np.arange(10 * 16000) / 16000  # A synthetic voice: harmonics of a wavering pitch.
    phase = 2 * np.pi * (140 * t + 4 * np.sin(5 * t))
    sound = sum(np.sin(k * phase) / k for k in range(1, 20)) * np.sin(7 * t) ** 2 / 10
    extract = transformers.WhisperFeatureExtractor.from_pretrained(name)
    features = extract(sound, sampling_rate=16000, return_tensors="np").input_features
    return export(HiddenState(module), [features], path)


def minilm(path: Path) -> list[Feeds]:
    name = "Xenova/all-MiniLM-L6-v2"
    shutil.copyfile(hf_hub_download(name, "onnx/model.onnx"), path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    options = {"max_length": 128, "truncation": True, "return_token_type_ids": True}
    return [
        dict(tokenizer(TEXT[start : start + 1000], return_tensors="np", **options))
        for start in range(0, 4000, 1000)
    ]


def piper(path: Path) -> list[Feeds]:
    name, file = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    shutil.copyfile(hf_hub_download(name, file), path)
    ids = json.loads(Path(hf_hub_download(name, file + ".json")).read_bytes())["phoneme_id_map"]
    feeds = []
    for phonemes in (
        "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ.",
        "ðə bˈɜːtʃ kənˈuː slˈɪd ɔnðə smˈuːð plˈæŋks.",
    ):
        codes = [i for p in "^" + phonemes for i in ids[p] + ids["_"]] + ids["$"]
        scales = np.float32([0, 1, 0])  # No noise, so that runs repeat.
        feeds.append(
            {"input": np.int64([codes]), "input_lengths": np.int64([len(codes)]), "scales": scales}
        )
    return feeds


def smollm2(path: Path) -> list[Feeds]:
    """A Llama with a KV cache, in the fused operators that onnxruntime-genai's exports use."""
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    config = json.loads(Path(hf_hub_download(name, "config.json")).read_bytes())
    state = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32").state_dict()
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    head_size = config["hidden_size"] // heads
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def constant(name: str, array: Any) -> str:
        constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def node(
        op: str, inputs: list[str], outputs: list[str] | None = None, **attributes: Any
    ) -> str:
        name = f"{op}_{len(nodes)}"
        nodes.append(helper.make_node(op, inputs, outputs or [name], name, **attributes))
        return nodes[-1].output[0]

    def linear(x: str, key: str, outputs: list[str] | None = None) -> str:
        return node("MatMul", [x, constant(key, state[key + ".weight"].numpy().T)], outputs)

    def norm(x: str, key: str) -> str:
        gain = constant(key, state[key + ".weight"].numpy())
        return node("SimplifiedLayerNormalization", [x, gain], epsilon=config["rms_norm_eps"])

    value = helper.make_tensor_value_info
    inputs = [
        value("input_ids", TensorProto.INT64, [1, "new"]),
        value("attention_mask", TensorProto.INT64, [1, "total"]),
    ]
    outputs = [value("logits", TensorProto.FLOAT, [1, "new", config["vocab_size"]])]
    tokens = transformers.AutoTokenizer.from_pretrained(name)(TEXT[:1000]).input_ids[:64]
    feeds = {"input_ids": np.int64([tokens]), "attention_mask": np.ones((1, 64), np.int64)}

    rates = config["rope_theta"] ** (-np.arange(0, head_size, 2) / head_size)
    angles = np.outer(np.arange(2048), rates)
    rotary = [constant(f.__name__, np.float32(f(angles))) for f in (np.cos, np.sin)]
    total = node("ReduceSum", ["attention_mask", constant("one", np.int64([1]))], keepdims=0)
    lengths = [node("Sub", [total, "one"]), node("Squeeze", [total])]
    lengths = [node("Cast", [n], to=TensorProto.INT32) for n in lengths]
    table = constant("embedding", state["model.embed_tokens.weight"].numpy())
    x = node("Gather", [table, "input_ids"])
    for i in range(config["num_hidden_layers"]):
        layer = f"model.layers.{i}."
        past = [f"past_key_values.{i}.{part}" for part in ("key", "value")]
        present = [f"present.{i}.{part}" for part in ("key", "value")]
        inputs += [value(n, TensorProto.FLOAT, [1, kv_heads, "past", head_size]) for n in past]
        outputs += [value(n, TensorProto.FLOAT, [1, kv_heads, "total", head_size]) for n in present]
        feeds |= {n: np.zeros((1, kv_heads, 0, head_size), np.float32) for n in past}
        y = norm(x, layer + "input_layernorm")
        y = node(
            "GroupQueryAttention",
            [linear(y, f"{layer}self_attn.{p}_proj") for p in "qkv"] + past + lengths + rotary,
            [layer + "attention", *present],
            domain="com.microsoft",
            num_heads=heads,
            kv_num_heads=kv_heads,
            do_rotary=1,
        )
        x = node("Add", [x, linear(y, layer + "self_attn.o_proj")])
        y = norm(x, layer + "post_attention_layernorm")
        gate, up = (linear(y, f"{layer}mlp.{p}_proj") for p in ("gate", "up"))
        y = node("Mul", [node("Mul", [gate, node("Sigmoid", [gate])]), up])
        x = node("Add", [x, linear(y, layer + "mlp.down_proj")])
    linear(norm(x, "model.norm"), "lm_head", ["logits"])

    graph = helper.make_graph(nodes, "smollm2", inputs, outputs, constants)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return [feeds]


# Forms. Each takes the float model, the path to write, and the calibration feeds.


def static(source: Path, target: Path, feeds: list[Feeds], **options: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder, "prepared.onnx")
        q.quant_pre_process(str(source), str(prepared), skip_symbolic_shape=True)
        forms.static(prepared, target, feeds, **options)


def dynamic(source: Path, target: Path, _: list[Feeds]) -> None:
    forms.dynamic(source, target)


def blockwise(source: Path, target: Path, _: list[Feeds], **options: Any) -> None:
    forms.blockwise(source, target, **options)


def xenova(_: Path, target: Path, __: list[Feeds]) -> None:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), target)


U8 = {"per_channel": True, "activation_type": q.QuantType.QUInt8}
FORMS: dict[str, Callable[..., None]] = {  # Weights are s8 in every 8-bit form.
    "s8": static,  # The defaults: QDQ, s8 activations, one scale for each weight tensor.
    "u8": partial(static, **U8),  # The CPU provider's fastest form on x86.
    "qop": partial(static, quant_format=q.QuantFormat.QOperator, **U8),
    "dyn": dynamic,
    "q4default": blockwise,  # No accuracy_level, so activations stay in float.
    "q4": partial(blockwise, accuracy_level=4, block_size=32),
    "q8": partial(blockwise, accuracy_level=4, block_size=32, bits=8),
    "xenova": xenova,
}
MODELS: dict[str, tuple[Callable[[Path], list[Feeds]], str]] = {
    "resnet50": (partial(classifier, "resnet50.a1_in1k", pretrained=True), "s8 u8 qop"),
    "mobilenetv2": (partial(classifier, "mobilenetv2_100"), "s8 u8"),
    "efficientnet": (partial(classifier, "efficientnet_b0"), "u8 qop"),
    "resnet18": (partial(classifier, "resnet18.a1_in1k", pretrained=True), "u8"),
    "mobilenetv3": (partial(classifier, "mobilenetv3_large_100"), "u8"),
    "regnet": (partial(classifier, "regnety_004"), "u8"),
    "ghostnet": (partial(classifier, "ghostnet_100"), "u8"),
    "densenet": (partial(classifier, "densenet121"), "u8"),
    "convnext": (partial(classifier, "convnext_atto"), "u8"),
    "unet": (unet, "u8"),
    "selfie": (partial(mediapipe, "selfie_segmentation"), "u8"),
    "facemesh": (partial(mediapipe, "face_landmark"), "u8"),
    "hand": (partial(mediapipe, "hand_landmark_lite"), "u8"),
    "palm": (partial(mediapipe, "palm_detection_lite"), "u8"),
    "piper": (piper, "dyn"),
    "minilm": (minilm, "xenova"),
    "dinov2": (dinov2, "dyn q4"),
    "whisper": (whisper, "dyn"),
    "smollm2": (smollm2, "q4 q4default q8"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, metavar="OUT_DIR")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MODELS))
    args = parser.parse_args()
    wanted: dict[str, list[str]] = {}
    for name in args.names or MODELS:
        model, _, form = name.partition("_")
        if model not in MODELS or form not in ("", "f32", *FORMS):
            parser.error(f"unknown name: {name}")
        wanted.setdefault(model, []).extend([form] if form else MODELS[model][1].split())

    logging.disable(logging.WARNING)
    torch.set_grad_enabled(False)
    args.out.mkdir(parents=True, exist_ok=True)
    for model, chosen in wanted.items():
        torch.manual_seed(0)
        source = args.out / f"{model}_f32.onnx"
        feeds = MODELS[model][0](source)
        for form in dict.fromkeys(["f32", *chosen]):
            target = args.out / f"{model}_{form}.onnx"
            if form != "f32":
                FORMS[form](source, target, feeds[1:] or feeds)
            np.savez(target.with_suffix(".npz"), **feeds[0])
            print(target, flush=True)


if __name__ == "__main__":
    main()
