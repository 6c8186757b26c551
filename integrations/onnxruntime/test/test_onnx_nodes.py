"""ONNX's own node tests, from the onnx package, with CPU fallback disabled."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from sessions import Array, on_quoin

DATA = Path(onnx.__file__).parent / "backend/test/data/node"

# The inputs that stay inputs. The others become initializers.
RUN_TIME_INPUTS = {
    "Conv": [0],
    "ConvInteger": [0, 2],
    "ConvTranspose": [0],
    "DequantizeLinear": [0],
    "DynamicQuantizeLinear": [0],
    "Gemm": [0, 1],
    "MatMul": [0, 1],
    "MatMulInteger": [0, 1, 2],
    "QLinearConv": [0],
    "QLinearMatMul": [0, 3],
    "QuantizeLinear": [0],
    "BatchNormalization": [0],
    **dict.fromkeys(["Add", "Sub", "Mul", "Div", "Min", "Max", "Sum", "PRelu", "Clip"], [0, 1, 2]),
    **dict.fromkeys(["Reshape", "Squeeze", "Unsqueeze"], [0, 1]),
    **dict.fromkeys(["Abs", "Neg", "Sqrt", "Exp", "Erf", "Reciprocal", "Flatten", "Identity"], [0]),
    **dict.fromkeys(["Relu", "LeakyRelu", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh"], [0]),
    "Gelu": [0],
}

# Quoin leaves these to the host. docs/onnxruntime.md has the same list.
LEFT_OUT = {
    "convtranspose_3d": "three spatial axes",
    "quantizelinear_(e4m3fn|e5m2|float4e2m1|u?int(2|4|16))": "codes that are not 8-bit integers",
    "quantizelinear_blocked": "blocked quantization",
    "qlinearmatmul_.*_float16": "float16 scales",
    "(add|sub|mul|div)_(uint|int8|int16)": "arithmetic that wraps, on other types than indices",
    "(min|max)_(float64|int16|uint(16|32|64))": "types that Quoin lacks",
    "batchnorm_.*training_mode": "training",
}


def cases() -> list[str]:
    names = []
    for folder in sorted(DATA.iterdir()):
        graph = onnx.load(folder / "model.onnx").graph
        has_tensors = all(x.type.HasField("tensor_type") for x in graph.input)
        if len(graph.node) == 1 and graph.node[0].op_type in RUN_TIME_INPUTS and has_tensors:
            names.append(folder.name)
    return names


def is_left_out(name: str) -> bool:
    return any(re.search(pattern, name) for pattern in LEFT_OUT)


def load(name: str, constant_weights: bool) -> tuple[onnx.ModelProto, dict[str, Array]]:
    model = onnx.load(DATA / name / "model.onnx")
    graph = model.graph
    node = graph.node[0]
    run_time = [0] if constant_weights else RUN_TIME_INPUTS[node.op_type]
    feeds = {}
    for index, info in enumerate(list(graph.input)):
        tensor = onnx.load_tensor(DATA / name / f"test_data_set_0/input_{index}.pb")
        tensor.name = info.name
        if list(node.input).index(info.name) in run_time:
            feeds[info.name] = numpy_helper.to_array(tensor)
        else:
            graph.initializer.append(tensor)
            graph.input.remove(info)
    return model, feeds


CASES = cases()


@pytest.mark.parametrize("constant_weights", [False, True])
@pytest.mark.parametrize("name", [name for name in CASES if not is_left_out(name)])
def test_node(name: str, constant_weights: bool) -> None:
    model, feeds = load(name, constant_weights)
    for index, actual in enumerate(on_quoin(model).run(None, feeds)):
        tensor = onnx.load_tensor(DATA / name / f"test_data_set_0/output_{index}.pb")
        expected = numpy_helper.to_array(tensor)
        # Floats get the tolerance of ONNX's own runner.
        relative = 1e-3 if expected.dtype == np.float32 else 0
        np.testing.assert_allclose(actual, expected, rtol=relative, atol=1e-7, strict=True)


@pytest.mark.parametrize("name", [name for name in CASES if is_left_out(name)])
def test_left_out_node_is_not_taken(name: str) -> None:
    model, _ = load(name, constant_weights=True)
    with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
        on_quoin(model)


def test_every_operator_has_cases() -> None:
    taken = [name for name in CASES if not is_left_out(name)]
    assert {load(name, True)[0].graph.node[0].op_type for name in taken} == set(RUN_TIME_INPUTS)
