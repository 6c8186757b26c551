"""Describes small networks, and writes them as .tflite files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
Activation = schema.ActivationFunctionType


@dataclass(eq=False)
class Tensor:
    dtype: str = "float32"
    shape: Sequence[int] = ()
    data: Any = None  # A constant's elements.
    scales: Any = None
    zero_points: Any = None
    axis: int = 0
    block: tuple["Tensor", int] | None = None  # The scales of its blocks, and their size.
    sparsity: Any = None
    signature: Sequence[int] | None = None


@dataclass(eq=False)
class Node:
    name: str
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    options: Any = None  # One of the schema's tables, or a custom operator's bytes.
    version: int = 1


def constant(data: Any, dtype: str | None = None) -> Tensor:
    array = np.asarray(
        data, dtype or ("float32" if np.asarray(data).dtype.kind == "f" else "int32")
    )
    return Tensor(array.dtype.name, array.shape, array)


def options(table: str, **fields: Any) -> Any:
    return getattr(schema, f"{table}OptionsT")(**fields)


@dataclass
class Net:
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    nodes: list[Node] = field(default_factory=list)
    feeds: dict[Tensor, Any] = field(default_factory=dict)
    outputs: list[Tensor] = field(default_factory=list)  # By default, all that nothing reads.

    def feed(self, array: Any, signature: Sequence[int] | None = None) -> Tensor:
        tensor = Tensor(array.dtype.name, array.shape, signature=signature)
        self.feeds[tensor] = array
        return tensor

    def input(self, *shape: int, low: float = -4, high: float = 5, signature: Any = None) -> Tensor:
        return self.feed(np.asarray(self.random.uniform(low, high, shape), "f"), signature)

    def integers(self, *shape: int, low: int = -9, dtype: str = "int32") -> Tensor:
        return self.feed(self.random.integers(low, 10, shape).astype(dtype))

    def weights(self, *shape: int) -> Tensor:
        return constant(self.random.uniform(-0.5, 0.5, shape))

    def add_many(self, count: int, name: str, *inputs: Any, **more: Any) -> list[Tensor]:
        """Lists and numbers among the inputs are constants. `more` has `dtype` and `options`."""
        given = [x if x is None or isinstance(x, Tensor) else constant(x) for x in inputs]
        first = given[
            {"TRANSPOSE_CONV": 2, "SPLIT": 1, "FILL": 1, "SELECT": 1, "SELECT_V2": 1}.get(name, 0)
        ]
        dtype = more.pop("dtype", first.dtype if first else "float32")
        self.nodes.append(Node(name, given, [Tensor(dtype) for _ in range(count)], **more))
        return self.nodes[-1].outputs

    def add(self, name: str, *inputs: Any, **more: Any) -> Tensor:
        return self.add_many(1, name, *inputs, **more)[0]

    def results(self) -> list[Tensor]:
        read = {tensor for node in self.nodes for tensor in node.inputs}
        return self.outputs or [t for node in self.nodes for t in node.outputs if t not in read]

    def computed(self) -> list[Tensor]:
        return [tensor for node in self.nodes for tensor in node.outputs]

    def trace(self) -> dict[Tensor, Any]:
        """Runs LiteRT's own kernels. As a converter would, it notes the shapes that they give."""
        everything = Net(self.random, self.nodes, self.feeds, self.computed())
        interpreter = Interpreter(
            model_content=write(everything),
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        arrays = dict(zip(self.computed(), run(interpreter, self.feeds.values()), strict=True))
        for tensor, array in arrays.items():
            tensor.shape = array.shape
        return arrays | self.feeds


def run(interpreter: Interpreter, arrays: Any) -> list[Any]:
    """Resizes the inputs to fit."""
    inputs = list(zip(interpreter.get_input_details(), arrays, strict=True))
    for given, array in inputs:
        if tuple(given["shape"]) != array.shape:
            interpreter.resize_tensor_input(given["index"], array.shape)
    interpreter.allocate_tensors()
    for given, array in inputs:
        interpreter.set_tensor(given["index"], array)
    interpreter.invoke()
    return [
        interpreter.get_tensor(each["index"])
        if np.prod(each["shape"])
        else np.empty(each["shape"], each["dtype"])
        for each in interpreter.get_output_details()
    ]


def _bytes_of(tensor: Tensor) -> Any:
    bits = {"int4": 4, "int2": 2}.get(tensor.dtype)
    if bits is None:
        return np.frombuffer(np.ascontiguousarray(tensor.data).tobytes(), "u1")
    planes = np.unpackbits(tensor.data.astype("u1").reshape(-1, 1), axis=1, bitorder="little")
    return np.packbits(planes[:, :bits].ravel(), bitorder="little")


def _write_graph(net: Net, model: Any) -> Any:
    graph = schema.SubGraphT(tensors=[], operators=[])
    indices: dict[Tensor | None, int] = {None: -1}

    def index(tensor: Tensor | None) -> int:
        if tensor is not None and tensor not in indices:
            stored = schema.TensorT(
                list(tensor.shape), getattr(schema.TensorType, tensor.dtype.upper())
            )
            indices[tensor] = len(graph.tensors)
            graph.tensors.append(stored)
            stored.name, stored.sparsity = f"t{indices[tensor]}", tensor.sparsity
            stored.shapeSignature = tensor.signature and list(tensor.signature)
            if tensor.data is not None:
                stored.buffer = len(model.buffers)
                model.buffers.append(schema.BufferT(_bytes_of(tensor)))
            if tensor.block:
                stored.quantization = schema.QuantizationParametersT(
                    detailsType=schema.QuantizationDetails.BlockwiseQuantization,
                    details=schema.BlockwiseQuantizationT(
                        index(tensor.block[0]), -1, tensor.block[1]
                    ),
                )
            elif tensor.scales is not None:
                stored.quantization = schema.QuantizationParametersT(
                    scale=np.ravel(tensor.scales).astype("f"),
                    zeroPoint=np.ravel(tensor.zero_points).astype("i8"),
                    quantizedDimension=tensor.axis,
                )
        return indices[tensor]

    graph.inputs = [index(tensor) for tensor in net.feeds]
    for node in net.nodes:
        custom = not hasattr(schema.BuiltinOperator, node.name)
        code = getattr(schema.BuiltinOperator, "CUSTOM" if custom else node.name)
        operator = schema.OperatorT(len(model.operatorCodes))
        model.operatorCodes.append(
            schema.OperatorCodeT(min(code, 127), node.name if custom else None, node.version, code)
        )
        operator.inputs, operator.outputs = (
            list(map(index, node.inputs)),
            list(map(index, node.outputs)),
        )
        if isinstance(node.options, bytes):
            operator.customOptions = np.frombuffer(node.options, "u1")
        elif node.name == "STABLEHLO_COMPOSITE":
            operator.builtinOptions2 = node.options
            operator.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
        elif node.options is not None:
            operator.builtinOptions = node.options
            table = type(node.options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
        graph.operators.append(operator)
    graph.outputs = [index(tensor) for tensor in net.results()]
    return graph


def write(*nets: Net, signatures: Sequence[str] = ()) -> bytes:
    """Each net is a subgraph. The first ones get the signatures, with names x0... and y0..."""
    model = schema.ModelT(version=3, operatorCodes=[], buffers=[schema.BufferT()], signatureDefs=[])
    model.subgraphs = [_write_graph(net, model) for net in nets]
    for number, (key, graph) in enumerate(zip(signatures, model.subgraphs, strict=False)):
        inputs, outputs = (
            [schema.TensorMapT(f"{letter}{i}", index) for i, index in enumerate(indices)]
            for letter, indices in (("x", graph.inputs), ("y", graph.outputs))
        )
        model.signatureDefs.append(schema.SignatureDefT(inputs, outputs, key, number))
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
