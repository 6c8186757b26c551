"""Builds small random models.

Scales are powers of two and floats are small multiples of 1/16. Float arithmetic on those is
exact, so the CPU provider's float result is the right answer to the last bit, ties included.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from sessions import Array, Feeds

CODE_TYPES = (np.int8, np.uint8)


@dataclass
class Quantization:
    scale: Array
    zero_point: Array
    axis: int | None = None


class Builder:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.feeds: Feeds = {}
        self.inputs: list[onnx.ValueInfoProto] = []
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def pick(self, *choices: Any) -> Any:
        return choices[self.between(0, len(choices) - 1)]

    def values(self, shape: Sequence[int], dtype: Any = np.float32) -> Array:
        if dtype == np.float32:
            return np.array(self.rng.integers(-64, 65, shape) / 16, dtype)
        limits = np.iinfo(np.int16 if dtype == np.int32 else dtype)
        return np.array(self.rng.integers(limits.min, limits.max + 1, shape), dtype)

    def quantization(
        self, dtype: Any, exponent: int, count: int = 1, axis: int | None = None
    ) -> Quantization:
        """Scales of about 2^exponent: `count` of them along `axis`, or else one."""
        shape = () if axis is None else (count,)
        scale = np.array(2.0 ** (exponent + self.rng.integers(-1, 2, shape)), np.float32)
        return Quantization(scale, self.values(shape, dtype), axis)

    def input(self, value: Array, dynamic: bool = True) -> str:
        name = f"input{len(self.feeds)}"
        self.feeds[name] = value
        shape = [None] * value.ndim if dynamic else value.shape
        element = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def name(self, operand: str | Array) -> str:
        """An array becomes an initializer."""
        if isinstance(operand, str):
            return operand
        self.constants.append(numpy_helper.from_array(operand, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def multiple(self, count: int, op: str, *operands: str | Array, **attributes: Any) -> list[str]:
        name = f"{op}{len(self.nodes)}"
        outputs = [f"{name}_{i}" for i in range(count)]
        self.nodes.append(
            helper.make_node(op, [self.name(x) for x in operands], outputs, name, **attributes)
        )
        return outputs

    def node(self, op: str, *operands: str | Array, **attributes: Any) -> str:
        return self.multiple(1, op, *operands, **attributes)[0]

    def quantize(self, real: str, q: Quantization) -> str:
        return self.node("QuantizeLinear", real, q.scale, q.zero_point, axis=q.axis)

    def dequantize(self, codes: str | Array, q: Quantization) -> str:
        return self.node("DequantizeLinear", codes, q.scale, q.zero_point, axis=q.axis)

    def qdq(self, real: str, dtype: Any = np.int8, exponent: int = -4) -> str:
        """With a zero point near the middle, so that few values saturate."""
        q = self.quantization(dtype, exponent)
        q.zero_point = np.array(np.iinfo(dtype).min + self.between(100, 156), dtype)
        return self.dequantize(self.quantize(real, q), q)

    def weights(self, shape: Sequence[int], axis: int = 0, exponent: int = -10) -> str:
        q = self.quantization(np.int8, exponent, shape[axis], axis)
        q.zero_point //= 16
        return self.dequantize(self.values(shape, np.int8), q)

    def model(self, *outputs: str) -> onnx.ModelProto:
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, results, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)
