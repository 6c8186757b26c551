"""Values that know their contents in every run, and nodes that the CPU provider runs alone."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper
from sessions import Array

MICROSOFT = "com.microsoft"
FLOATS = (np.float32, np.float16)
Sizes = tuple[int, ...]  # Of one axis, in each run.


def peak(array: Array) -> float:
    """The largest magnitude, but for the fills of masks and whatever is not finite."""
    sizes = np.abs(array, dtype=np.float64)
    return float(np.max(sizes, initial=0, where=sizes < (6e4 if array.itemsize == 2 else 1e8)))


class Value:
    def __init__(self, name: str, arrays: Sequence[Array], stored: Array | None = None) -> None:
        self.name, self.arrays = name, list(arrays)
        self.stored = stored  # The initializer, if there is one. A run may feed another array.
        self.dtype, self.rank = arrays[0].dtype, arrays[0].ndim
        self.sizes: list[Sizes] = list(zip(*(array.shape for array in arrays), strict=True))
        self.dims = [each[0] if min(each) == max(each) else 0 for each in self.sizes]  # 0: varies.
        self.filled = all(array.size for array in arrays)
        self.is_listed = False  # An initializer that is a graph input too.
        self.is_output = False  # Even if a node reads it.
        self.has_no_shape = False  # In the model, whose shape inference would refuse it.
        self.is_size = False  # It comes from shapes alone.
        self.is_undefined = False  # Any elements are right.
        self.four_bits: int | None = None  # The type that `stored` is narrowed to in the model.
        self.quantized: tuple[Value, Any, Any] | None = None  # What it was dequantized from.
        # For a result with outliers, beside which rounding noise would excuse anything.
        self.fixed_tolerance: float | None = None
        self.defined_rows: list[Array] | None = None  # Of a cache, by run and batch.

    def peak(self) -> float:
        return max(map(peak, self.arrays))

    def tensor(self, array: Array) -> onnx.TensorProto:
        if self.four_bits is None:
            return numpy_helper.from_array(array, self.name)
        return helper.make_tensor(self.name, self.four_bits, array.shape, array.ravel())

    def info(self, shape: Sequence[int | str] | None = None) -> onnx.ValueInfoProto:
        element = helper.np_dtype_to_tensor_dtype(self.dtype)
        return helper.make_tensor_value_info(self.name, element, shape)


def distinct(values: Iterable[Value | None]) -> list[Value]:
    return list({value.name: value for value in values if value is not None}.values())


def make_model(opset: int, graph: onnx.GraphProto) -> bytes:
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets).SerializeToString()


def quiet_options(level: ort.GraphOptimizationLevel, threads: int) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = level
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


@lru_cache(maxsize=1500)
def lone_session(
    opset: int, node: bytes, inputs: tuple[Any, ...], constants: tuple[bytes, ...]
) -> ort.InferenceSession:
    """Opening sessions would be most of a seed's time, so weights are fed and sessions shared."""
    proto = onnx.NodeProto.FromString(node)
    given = [
        helper.make_tensor_value_info(f"x{i}", helper.np_dtype_to_tensor_dtype(dtype), shape)
        for i, (dtype, shape) in enumerate(inputs)
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in proto.output if name]
    tensors = [onnx.TensorProto.FromString(each) for each in constants]
    options = quiet_options(ort.GraphOptimizationLevel.ORT_DISABLE_ALL, 1)
    options.enable_cpu_mem_arena = False
    model = make_model(opset, helper.make_graph([proto], "node", given, outputs, tensors))
    return ort.InferenceSession(model, options, enable_fallback=False)


class Node:
    def __init__(self, opset: int, proto: onnx.NodeProto, operands: list[Value | None]) -> None:
        self.proto, self.kind = proto, proto.op_type
        self.operands = distinct(operands)
        self.results: list[Value] = []
        self.fed = [each for each in self.operands if each.four_bits is None]
        names = {each.name: f"x{i}" for i, each in enumerate(self.fed)}
        lone = onnx.NodeProto(op_type=self.kind, domain=proto.domain, attribute=proto.attribute)
        lone.input.extend(names.get(name, name) for name in proto.input)
        lone.output.extend(name and f"y{i}" for i, name in enumerate(proto.output))
        self.inputs, self.outputs = list(names.values()), [name for name in lone.output if name]
        narrow = (each.tensor(each.stored) for each in self.operands if each.four_bits is not None)
        is_sized = self.kind == "MatMulNBits"  # The host refuses it with weights of open sizes.
        self.session = lone_session(
            opset,
            lone.SerializeToString(),
            tuple(
                (v.dtype, v.arrays[0].shape if is_sized and v.stored is not None else None)
                for v in self.fed
            ),
            tuple(tensor.SerializeToString() for tensor in narrow),
        )

    def run(self, array_of: Callable[[Value], Array]) -> list[Array]:
        feeds = dict(zip(self.inputs, map(array_of, self.fed), strict=True))
        return self.session.run(self.outputs, feeds)

    def evaluate(self, run: int) -> list[Array]:
        return self.run(lambda value: value.arrays[run])
