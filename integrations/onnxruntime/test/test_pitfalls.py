"""Inputs that once gave wrong numbers, crashes or wasted memory."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from builder import CODE_TYPES, Builder, Quantization
from onnx import TensorProto, helper
from sessions import assert_same, check, host_ops, on_quoin, reference

FLT_MAX = np.finfo(np.float32).max


def scalar(number: float, dtype: Any = np.float32) -> Any:
    return np.array(number, dtype)


def unit(scale: float = 1, dtype: Any = np.uint8) -> Quantization:
    return Quantization(scalar(scale), scalar(0, dtype))


def branch(name: str, op: str, *operands: str, dtype: int = TensorProto.FLOAT) -> onnx.GraphProto:
    result = helper.make_tensor_value_info(name, dtype, None)
    return helper.make_graph([helper.make_node(op, operands, [name])], name, [], [result])


@pytest.mark.parametrize("op", ["MatMul", "MatMulInteger", "Conv", "Add"])
def test_branches_read_outer_constants_from_an_external_file(
    rng: np.random.Generator, tmp_path: Path, op: str
) -> None:
    b = Builder(rng)
    dtype = np.uint8 if op == "MatMulInteger" else np.float32
    shape = [4, 4, 1, 1] if op == "Conv" else [4, 4]
    operands = [b.input(b.values(shape, dtype)), b.name(b.values(shape, dtype))]
    if op == "MatMulInteger":
        operands.append(b.name(scalar(3, np.uint8)))
    result = TensorProto.INT32 if op == "MatMulInteger" else TensorProto.FLOAT
    branches = {f"{x}_branch": branch(x, op, *operands, dtype=result) for x in ("then", "else")}
    model = b.model(b.node("If", b.input(np.array(True)), **branches))
    expected = reference(model, b.feeds)
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    assert_same(on_quoin(tmp_path / "model.onnx", fallback=True).run(None, b.feeds), expected)


@pytest.mark.parametrize("op", ["MatMul", "Mul", "Conv"])
def test_keep_initializers_honours_replaced_weights(rng: np.random.Generator, op: str) -> None:
    b = Builder(rng)
    weights = np.array([3, 4], np.float32).reshape([1, 2, 1] if op == "Conv" else [2, 1])
    x = np.ones([1, 2, 1] if op == "Conv" else [1, 2], np.float32)
    model = b.model(b.node(op, b.input(x), np.zeros_like(weights)))
    replacement = ort.OrtValue.ortvalue_from_numpy(weights)
    options = ort.SessionOptions()
    options.add_initializer("constant0", replacement)
    session = on_quoin(model, options=options, keep_initializers="1")
    for _ in range(2):
        assert session.run(None, b.feeds)[0].ravel().tolist() == (
            [3, 3, 4, 4] if op == "Mul" else [7]
        )


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_a_bias_finer_than_the_sums(rng: np.random.Generator, op: str) -> None:
    b = Builder(rng)
    x = b.dequantize(b.input(np.arange(3, dtype=np.uint8).reshape(1, 1, 1, 3)), unit())
    weights = b.dequantize(np.ones([1, 1, 1, 1], np.int8), unit(1, np.int8))
    bias = b.node("DequantizeLinear", np.array([7], np.int32), scalar(1 / 16))
    model = b.model(b.quantize(b.node(op, x, weights, bias), unit(1 / 16)))
    assert on_quoin(model).run(None, b.feeds)[0].ravel().tolist() == [7, 23, 39]


@pytest.mark.parametrize("shape", [[1, 1], [1, 1, 1]])
def test_an_added_constant_finer_than_the_sums(rng: np.random.Generator, shape: list[int]) -> None:
    b = Builder(rng)
    x = b.dequantize(b.input(np.zeros(shape, np.uint8)), unit())
    y = b.node("MatMul", x, b.dequantize(np.ones([1, 1], np.int8), unit(1, np.int8)))
    model = b.model(b.quantize(b.node("Add", y, scalar(0.4)), unit(0.01)))
    assert on_quoin(model).run(None, b.feeds)[0].item() == 40


@pytest.mark.parametrize("op", ["MatMulInteger", "ConvInteger"])
@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
def test_a_non_finite_dynamic_input_gives_nan(
    rng: np.random.Generator, op: str, poison: float
) -> None:
    b = Builder(rng)
    shape = [2, 2, 1] if op == "ConvInteger" else [2, 2]
    x = np.array([1, 2, poison, 3], np.float32).reshape(shape)
    codes, scale, zero_point = b.multiple(3, "DynamicQuantizeLinear", b.input(x))
    y = b.node(op, codes, b.values(shape, np.uint8), zero_point)
    y = b.node("Mul", b.node("Cast", y, to=TensorProto.FLOAT), b.node("Mul", scale, scalar(0.5)))
    model = b.model(b.node("Abs", y))
    session = on_quoin(model)
    assert np.isnan(session.run(None, b.feeds)[0]).all()
    feeds = {"input0": b.values(shape)}
    assert_same(session.run(None, feeds), reference(model, feeds), 1e-3)


@pytest.mark.parametrize("quantized", [False, True])
def test_declared_sizes_are_only_hints(rng: np.random.Generator, quantized: bool) -> None:
    b = Builder(rng)
    x, w = (b.input(b.values(shape, np.uint8)) for shape in ([2, 4], [4, 3]))
    x, w = (b.dequantize(codes, b.quantization(np.uint8, -5)) for codes in (x, w))
    y = b.node("MatMul", x, w)
    y = b.qdq(y, exponent=0) if quantized else b.node("Add", y, scalar(1))
    model = b.model(y)
    expected = reference(model, b.feeds)
    model.graph.value_info.append(helper.make_tensor_value_info(w, TensorProto.FLOAT, [4, 2]))
    assert_same(on_quoin(model).run(None, b.feeds), expected)


@pytest.mark.parametrize("after", [None, "MatMul", "Mul"])
@pytest.mark.parametrize("bounds", [[0], ["", 0], []])
def test_an_omitted_bound_is_the_largest_float(
    rng: np.random.Generator, after: str | None, bounds: list[Any]
) -> None:
    b = Builder(rng)
    x = b.input(np.array([[np.inf], [-np.inf]], np.float32))
    if after is not None:
        x = b.node(after, x, np.full([1, 1], 2, np.float32))
    model = b.model(b.node("Clip", x, *(x if x == "" else scalar(x) for x in bounds)))
    expected = [0 if len(bounds) == 2 else FLT_MAX, 0 if len(bounds) == 1 else -FLT_MAX]
    assert on_quoin(model).run(None, b.feeds)[0].ravel().tolist() == expected


RESIDENT_GROWTH = """
import ctypes, os, sys
from pathlib import Path
import onnxruntime as ort
from sessions import on_quoin

def resident():
    ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

ort.register_execution_provider_library("quoin", os.environ["QUOIN_ONNXRUNTIME_PLUGIN"])
first = on_quoin(Path(sys.argv[1]), fallback=True)
before = resident()
second = on_quoin(Path(sys.argv[1]), fallback=True)
print(resident() - before)
"""


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("op", ["MatMul", "Conv", "quantized MatMul", "quantized Conv"])
def test_a_weight_is_packed_once(
    rng: np.random.Generator, tmp_path: Path, op: str, apart: bool
) -> None:
    """Sixteen readers of 4 MiB, each with its own bias and scales, in one fused node or sixteen."""
    b = Builder(rng)
    quantized, kind = op.startswith("quantized"), op.split()[-1]
    size, pixel = 2048 if quantized else 1024, [1, 1] * (kind == "Conv")
    values = b.values([size, size, *pixel], np.int8)
    weights = b.name(values if quantized else np.sign(values).astype(np.float32) / 32)
    x = b.input(b.values([1, size, *pixel]))
    for layer in range(16):
        if quantized:
            x = b.node(
                kind,
                b.qdq(x, b.pick(*CODE_TYPES), layer % 3 - 4),
                b.dequantize(weights, unit(2**-12, np.int8)),
            )
        else:
            x = b.node(kind, x, weights)
        x = b.node("Add", x, b.values([size, *pixel]))
        x = b.node("Floor", x) if apart else x
    model = b.model(x)
    if quantized or not apart:
        session = check(model, b.feeds, tolerance=0 if quantized else 1e-2, fallback=apart)
        assert kind not in host_ops(session)
    onnx.save(model, tmp_path / "model.onnx")
    command = [sys.executable, "-c", RESIDENT_GROWTH, str(tmp_path / "model.onnx")]
    growth = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=True)
    assert int(growth.stdout) < 10 << 20


def test_context_models_are_refused_by_name(rng: np.random.Generator) -> None:
    b = Builder(rng)
    options = ort.SessionOptions()
    options.add_session_config_entry("ep.context_enable", "1")
    with pytest.raises(Exception, match="Quoin does not offer context models"):
        on_quoin(b.model(b.node("Abs", b.input(b.values([2])))), options=options)


def readelf(option: str) -> str:
    command = ["readelf", "--wide", option, os.environ["QUOIN_ONNXRUNTIME_PLUGIN"]]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def test_only_the_entry_points_are_exported() -> None:
    rows = [line.split() for line in readelf("--dyn-syms").splitlines()]
    defined = {row[7] for row in rows if len(row) > 7 and row[6].isdigit() and row[4] != "LOCAL"}
    assert defined == {"CreateEpFactories", "ReleaseEpFactory"}


def test_segments_suit_pages_of_16_kb() -> None:
    alignments = re.findall(r"^ *LOAD .* (0x\w+)$", readelf("--segments"), re.MULTILINE)
    assert min(int(alignment, 16) for alignment in alignments) >= 16384
