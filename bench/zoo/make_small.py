"""Writes graphs of a few nodes, on which a plugin can easily lose to the CPU provider."""

import argparse
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper, parser

Shapes = dict[str, list[int]]
NEAREST = 'Resize<mode = "nearest", coordinate_transformation_mode = "asymmetric">'

# By name: the nodes, which end in y; the inputs of each run; and the random weights.
GRAPHS: dict[str, tuple[str, list[Shapes], Shapes]] = {
    "row": ("y = MatMul(x, m)", [{"x": [1, 1024], "m": [1024, 1024]}], {}),
    "rows": ("y = MatMul(x, m)", [{"x": [4, 768], "m": [768, 3000]}], {}),
    "column": ("y = MatMul(m, x)", [{"m": [1024, 1024], "x": [1024, 1]}], {}),
    "search": ("t = Transpose(m) y = MatMul(x, t)", [{"x": [1, 384], "m": [5000, 384]}], {}),
    "nearest": (
        f"s = Constant<value_floats = [1.0, 1.0, 2.0, 2.0]>() y = {NEAREST}(x, , s)",
        [{"x": [1, 64, 56, 56]}],
        {},
    ),
    "pool3d": (
        "y = MaxPool<kernel_shape = [2, 2, 2], strides = [2, 2, 2]>(x)",
        [{"x": [1, 16, 32, 32, 32]}],
        {},
    ),
    "widepool": (
        "y = MaxPool<kernel_shape = [9, 9], pads = [4, 4, 4, 4]>(x)",
        [{"x": [1, 1, 240, 320]}],
        {},
    ),
    "tracks": (
        's = Constant<value_floats = [1.0, 1.0, 256.0]>() y = Resize<mode = "linear">(x, , s)',
        [{"x": [1, 9, 200]}],
        {},
    ),
    "mixture": (
        "s = MatMul(x, k) p = Softmax(s) y = MatMul(p, v)",
        [{"x": [1, 512]}],
        {"k": [512, 1000], "v": [1000, 64]},
    ),
    "batches": (
        " ".join(f"{b} = Gemm({a}, w{b})" for a, b in zip("xabcde", "abcdey", strict=True)),
        [{"x": [batch, 16]} for batch in range(1, 9)],
        {f"w{name}": [16, 16] for name in "abcdey"},
    ),
    # Its peak of memory is small only if the tensors between the layers are held a band at a time.
    "bands": (
        "a = Conv(x, wide) b = Relu(a) c = Conv<group = 96, pads = [1, 1, 1, 1]>(b, taps) "
        "d = Relu(c) y = Conv(d, narrow)",
        [{"x": [1, 8, 256, 256]}],
        {"wide": [96, 8, 1, 1], "taps": [96, 1, 3, 3], "narrow": [8, 96, 1, 1]},
    ),
}


def write(path: Path, nodes: str, runs: list[Shapes], weights: Shapes) -> None:
    random = np.random.default_rng(0)
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["" : 19]> g () => () {{{nodes}}}')
    for name, first in runs[0].items():
        shape = [n if n == runs[-1][name][i] else f"{name}{i}" for i, n in enumerate(first)]
        model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
    model.graph.output.append(helper.make_tensor_value_info("y", TensorProto.FLOAT, None))
    for name, size in weights.items():
        values = random.standard_normal(size, np.float32) / 8
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.save(model, path)
    for index, shapes in enumerate(runs):
        feeds = {name: random.standard_normal(size, np.float32) for name, size in shapes.items()}
        np.savez(path.with_suffix(f".{index}.npz" if index else ".npz"), **feeds)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("out", type=Path, metavar="OUT_DIR")
    out = arguments.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    for name, graph in GRAPHS.items():
        write(out / f"small_{name}_f32.onnx", *graph)


if __name__ == "__main__":
    main()
