"""Memory that belongs to the host: replaced weights, bound outputs, and how much a session adds."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from agreement import agree, every_session, floats, integers
from builder import Builder
from onnx import numpy_helper
from sessions import Array, assert_same, on_quoin, reference

MIB = 1 << 20


def replacing(name: str, value: ort.OrtValue) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.add_initializer(name, value)
    return options


@pytest.mark.parametrize("size", [2, 64])
def test_add_initializer_replaces_a_matrix(rng: np.random.Generator, size: int) -> None:
    b = Builder(rng)
    x, identity = b.values([3, size]), np.eye(size, dtype=np.float32)
    model = b.model(b.node("MatMul", b.input(x), identity))
    tripled = ort.OrtValue.ortvalue_from_numpy(3 * identity)
    replaced, plain = (
        on_quoin(model, True, options=replacing("constant0", tripled)),
        on_quoin(model),
    )
    for _ in range(2):
        assert_same(replaced.run(None, b.feeds), [3 * x])
        assert_same(plain.run(None, b.feeds), [x])


def float_layers(b: Builder) -> str:
    y = b.node("Conv", b.input(b.values([1, 8, 6, 6])), b.values([8, 8, 3, 3]), b.values([8]))
    y = b.node("PRelu", b.node("Mul", y, floats(0.5)), b.values([8, 1, 1]))
    y = b.node("Gemm", b.node("Flatten", y), b.values([128, 16]), b.values([16]))
    return b.node("LayerNormalization", y, b.values([16]), b.values([16]))


def quantized_layer(b: Builder) -> str:
    return b.node("Conv", b.qdq(b.input(b.values([1, 8, 6, 6]))), b.weights([8, 8, 3, 3]))


def blockwise_layer(b: Builder) -> str:
    operands = b.input(b.values([2, 64])), b.values([16, 2, 16], np.uint8), b.values([16, 2])
    sizes = {"K": 64, "N": 16, "bits": 4, "block_size": 32}
    return b.node("MatMulNBits", *operands, domain="com.microsoft", **sizes)


@pytest.mark.parametrize("network", [float_layers, quantized_layer, blockwise_layer])
def test_add_initializer_replaces_any_constant(
    rng: np.random.Generator, network: Callable[[Builder], str]
) -> None:
    b = Builder(rng)
    model = b.model(network(b))
    for index, constant in enumerate(model.graph.initializer):
        old = numpy_helper.to_array(constant)
        new = np.asarray(old * 2 if old.dtype == np.float32 else old ^ 5)
        edited = onnx.ModelProto.FromString(model.SerializeToString())
        edited.graph.initializer[index].CopyFrom(numpy_helper.from_array(new, constant.name))
        value = ort.OrtValue.ortvalue_from_numpy(new)
        options = replacing(constant.name, value)
        # The host's own rewrites read the model's values.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = on_quoin(model, True, options=options)
        assert_same(session.run(None, b.feeds), reference(edited, b.feeds), 1e-3)


@pytest.mark.parametrize("op", ["MatMul", "Conv", "Mul"])
def test_a_weight_that_is_also_an_input_can_be_fed(rng: np.random.Generator, op: str) -> None:
    b = Builder(rng)
    shape = [8, 8, 1, 1] if op == "Conv" else [8, 8]
    x, weights = b.input(b.values(shape)), b.input(b.values(shape), dynamic=False)
    b.constants.append(numpy_helper.from_array(b.feeds.pop(weights), weights))
    fed = [b.feeds | {weights: b.values(shape)} for _ in range(2)]
    agree(b.model(b.node("Relu", b.node(op, x, weights))), b.feeds, *fed, b.feeds)


def sliding(b: Builder, state: str, new: str) -> str:
    return b.node("Concat", b.node("Slice", state, *integers([[1], [64], [0]])), new, axis=0)


def sliding_back(b: Builder, state: str, new: str) -> str:
    return b.node("Concat", new, b.node("Slice", state, *integers([[0], [-1], [0]])), axis=0)


def halves_swapped(b: Builder, state: str, new: str) -> str:
    first, second = b.multiple(2, "Split", state, axis=1, num_outputs=2)
    return b.node("Add", b.node("Concat", second, first, axis=1), new)


def transposed(b: Builder, state: str, new: str) -> str:
    return b.node("Add", b.node("Transpose", state), new)


def reversed_rows(b: Builder, state: str, new: str) -> str:
    return b.node("Add", b.node("Slice", state, *integers([[-1], [-65], [0], [-1]])), new)


def recurrent(b: Builder, state: str, new: str) -> str:
    shift = np.roll(np.eye(64, dtype=np.float32), 7, 0)
    return b.node("Relu", b.node("Add", b.node("MatMul", state, shift), new))


@pytest.mark.parametrize(
    "update", [sliding, sliding_back, halves_swapped, transposed, reversed_rows, recurrent]
)
def test_an_output_bound_to_an_input(
    rng: np.random.Generator, update: Callable[[Builder, str, str], str]
) -> None:
    b = Builder(rng)
    start = b.values([64, 64])
    state, given = b.input(start), b.input(b.values([1, 64]))
    result = update(b, state, b.node("MatMul", given, np.sign(b.values([64, 64]))))
    model = b.model(result)
    for session in every_session(model):
        expected: Array = start
        memory = ort.OrtValue.ortvalue_from_numpy(start.copy())
        binding = session.io_binding()
        binding.bind_cpu_input(given, b.feeds[given])
        binding.bind_ortvalue_input(state, memory)
        binding.bind_ortvalue_output(result, memory)
        for _ in range(3):
            session.run_with_iobinding(binding)
            (expected,) = reference(model, b.feeds | {state: expected})
            assert_same([memory.numpy()], [expected])


GROWTH = """
import ctypes, os, re, sys
from pathlib import Path
import numpy as np
import onnxruntime as ort
from sessions import on_quoin

def status(field):
    ctypes.CDLL(None).malloc_trim(0)
    return int(re.search(field + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) << 10

ort.register_execution_provider_library("quoin", os.environ["QUOIN_ONNXRUNTIME_PLUGIN"])
folder, options = Path(sys.argv[1]), ort.SessionOptions()
feeds = dict(np.load(folder / "feeds.npz"))
replaced = {n: ort.OrtValue.ortvalue_from_numpy(feeds.pop(n)) for n in sys.argv[2:]}
for name, value in replaced.items():
    options.add_initializer(name, value)
before = status("VmRSS")
session = on_quoin(folder / "model.onnx", fallback=True, options=options)
np.save(folder / "result.npy", session.run(None, feeds)[0])
print(status("VmRSS") - before)
"""


def growth(folder: Path, model: onnx.ModelProto, arrays: dict[str, Array], *replaced: str) -> int:
    """The bytes that a session adds to a new process by the end of its first run."""
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "feeds.npz", **arrays)
    command = [sys.executable, "-c", GROWTH, str(folder), *replaced]
    return int(subprocess.check_output(command, cwd=Path(__file__).parent))


def test_weights_that_are_not_replaced_are_held_once(
    rng: np.random.Generator, tmp_path: Path
) -> None:
    """48 MiB of weights, and then a small matrix that is replaced."""
    b = Builder(rng)
    y = b.input(b.values([1, 1024]))
    for _ in range(12):
        y = b.node("MatMul", y, rng.standard_normal([1024, 1024], np.float32) / 32)
    last = b.values([1024, 4]) / 32
    name = b.name(last)
    model = b.model(b.node("MatMul", y, name))
    assert growth(tmp_path, model, b.feeds | {name: 3 * last}, name) < 80 * MIB
    assert_same([np.load(tmp_path / "result.npy")], [3 * reference(model, b.feeds)[0]], 1e-2)


@pytest.mark.parametrize(
    ("source", "target"), [([1, 1, 1, 1], [1, 1, 256, 256]), ([1, 2, 1, 1], [4, 2, 128, 128])]
)
def test_expand_costs_no_more_than_its_result(
    rng: np.random.Generator, tmp_path: Path, source: list[int], target: list[int]
) -> None:
    b = Builder(rng)
    x = b.node("Expand", b.input(b.values(source)), integers(target))
    model = b.model(b.node("Conv", x, b.values([2, source[1], 3, 3])))
    assert growth(tmp_path, model, b.feeds) < 32 * MIB
    assert_same([np.load(tmp_path / "result.npy")], reference(model, b.feeds))
