"""Turns a float net into the other forms that converters write. Each changes the net in place."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite_net import Net, Node, Tensor, constant

# The places of the input and the bias, and the weights' axis of output channels.
LAYERS = {
    "CONV_2D": (0, 2, 0),
    "DEPTHWISE_CONV_2D": (0, 2, 3),
    "TRANSPOSE_CONV": (2, 3, 0),
    "FULLY_CONNECTED": (0, 2, 0),
}
# These copy or choose codes, so all their reals share a scale.
COPIERS = set(
    """RESHAPE SQUEEZE EXPAND_DIMS TRANSPOSE DEPTH_TO_SPACE SPACE_TO_DEPTH CONCATENATION PACK PAD
    PADV2 MIRROR_PAD BROADCAST_TO FILL TILE SLICE STRIDED_SLICE REVERSE_V2 GATHER SPLIT SPLIT_V
    UNPACK MINIMUM MAXIMUM MAX_POOL_2D REDUCE_MAX REDUCE_MIN RESIZE_NEAREST_NEIGHBOR SELECT
    SELECT_V2 AVERAGE_POOL_2D RESIZE_BILINEAR""".split()
)
FIXED_RANGES = {"SOFTMAX": (0, 255 / 256), "LOGISTIC": (0, 255 / 256), "TANH": (-1, 127 / 128)}


def _reals(node: Node) -> list[Tensor]:
    return [t for t in node.inputs + node.outputs if t is not None and t.dtype == "float32"]


def _layers(net: Net) -> Iterator[tuple[Node, Tensor]]:
    for node in net.nodes:
        weights = node.inputs[1] if node.name in (*LAYERS, "BATCH_MATMUL") else None
        if weights is not None and weights.data is not None:
            yield node, weights


def _round_symmetrically(tensor: Tensor, bits: int, axis: int | None) -> None:
    others = tuple(i for i in range(tensor.data.ndim) if i != axis)
    scales = (np.abs(tensor.data).max(others, keepdims=True) / (2 ** (bits - 1) - 1)).astype("f")
    tensor.data = np.round(tensor.data / scales).astype("i1")
    tensor.dtype, tensor.axis = f"int{bits}", axis or 0
    tensor.scales, tensor.zero_points = scales.ravel(), np.zeros(scales.size)


def _round_weights(net: Net, bits: int, by_channel: bool) -> None:
    for node, weights in _layers(net):
        axis = LAYERS[node.name][2] if by_channel and node.name in LAYERS else None
        _round_symmetrically(weights, bits, axis)


def to_codes(array: Any, tensor: Tensor) -> Any:
    limits = np.iinfo(tensor.dtype)
    codes = np.round(array / tensor.scales) + tensor.zero_points
    return np.asarray(np.clip(codes, limits.min, limits.max), tensor.dtype)


def quantize(net: Net, dtype: str, by_channel: bool = False, weight_bits: int = 8) -> None:
    arrays = net.trace()
    ranges: dict[Tensor, Any] = {}
    for tensor in (t for node in net.nodes for t in _reals(node)):
        array = arrays.get(tensor, tensor.data)
        # Uneven margins keep different tensors' scales from being simple multiples.
        spread = net.random.uniform(1, 1.2)
        ranges[tensor] = (array.min(initial=0) * spread, array.max(initial=1e-3) * spread)
    fixed = {n.outputs[0]: FIXED_RANGES[n.name] for n in net.nodes if n.name in FIXED_RANGES}
    groups = {tensor: {tensor} for tensor in ranges}
    for node in net.nodes:
        if node.name in COPIERS:
            joined = set().union(*(groups[tensor] for tensor in _reals(node)))
            groups |= dict.fromkeys(joined, joined)
    if dtype == "int8":
        _round_weights(net, weight_bits, by_channel)
    layers = [(node, LAYERS[node.name]) for node in net.nodes if node.name in LAYERS]
    biases = {
        node.inputs[place]: node for node, (_, place, _) in layers if len(node.inputs) > place
    }
    for tensor, group in groups.items():
        if tensor.dtype != "float32" or tensor in biases:
            continue
        spans = [fixed[t] for t in group if t in fixed][:1] or [ranges[t] for t in group]
        low, high = min(span[0] for span in spans), max(span[1] for span in spans)
        tensor.dtype, tensor.scales = dtype, np.float32((high - low) / 255)
        tensor.zero_points = np.iinfo(dtype).min + round(-low / tensor.scales)
        if tensor.data is not None:
            tensor.data = to_codes(tensor.data, tensor)
        elif tensor in net.feeds:
            net.feeds[tensor] = to_codes(net.feeds[tensor], tensor)
    for bias, node in biases.items():
        given, weights = node.inputs[LAYERS[node.name][0]], node.inputs[1]
        if bias and given and weights:
            bias.dtype, bias.scales = "int32", given.scales * weights.scales
            bias.zero_points = np.zeros(np.size(bias.scales), int)
            bias.data = to_codes(bias.data, bias)


def quantize_blocks(net: Net, size: int = 32) -> None:
    for _, weights in _layers(net):
        blocks = constant(weights.data.reshape(-1, size))
        _round_symmetrically(blocks, 4, 0)
        scales = constant(blocks.scales.reshape(weights.shape[0], -1), "float16")
        weights.dtype, weights.data, weights.block = "int4", blocks.data, (scales, size)


def _unpack_with(net: Net, name: str, tensor: Tensor) -> Tensor:
    """Makes `tensor` the output of a new first node, and returns that node's input."""
    stored = Tensor(**vars(tensor))
    tensor.data = None
    net.nodes.insert(0, Node(name, [stored], [tensor]))
    return stored


def store_halves(net: Net) -> None:
    for tensor in dict.fromkeys(t for n in net.nodes for t in _reals(n) if t.data is not None):
        stored = _unpack_with(net, "DEQUANTIZE", tensor)
        stored.dtype, stored.data = "float16", stored.data.astype("f2")


def compute_in_halves(net: Net) -> None:
    for tensor in {t for node in net.nodes for t in _reals(node)}:
        tensor.dtype = "float16"
        if tensor.data is not None:
            tensor.data = tensor.data.astype("f2")
        elif tensor in net.feeds:
            net.feeds[tensor] = net.feeds[tensor].astype("f2")


def store_codes(net: Net) -> None:
    for node, weights in list(_layers(net)):
        axis = LAYERS[node.name][2] if node.name in LAYERS else None
        _round_symmetrically(_unpack_with(net, "DEQUANTIZE", weights), 8, axis)


def compress(tensor: Tensor, block: int, random: np.random.Generator) -> None:
    """Drops half of the blocks along the last axis, and stores the rest."""
    *outer, length = tensor.shape
    rows = tensor.data.reshape(-1, length // block, block)
    kept = random.random(rows.shape[:2]) < 0.5
    kept[0, 0] = True
    vector = schema.SparseIndexVector
    levels = [schema.DimensionMetadataT(denseSize=size) for size in outer]
    levels.append(
        schema.DimensionMetadataT(
            schema.DimensionType.SPARSE_CSR,
            arraySegmentsType=vector.Int32Vector,
            arraySegments=schema.Int32VectorT([0, *itertools.accumulate(kept.sum(1).tolist())]),
            arrayIndicesType=vector.Uint16Vector,
            arrayIndices=schema.Uint16VectorT(np.nonzero(kept)[1].tolist()),
        )
    )
    levels += [schema.DimensionMetadataT(denseSize=block)] * (block > 1)
    block_map = [len(outer)] if block > 1 else None
    tensor.sparsity = schema.SparsityParametersT(list(range(len(levels))), block_map, levels)
    tensor.data = rows[kept]


def store_sparse(net: Net, first: Callable[[Net], object] = lambda net: None) -> None:
    first(net)
    read = [tensor for node in net.nodes for tensor in node.inputs if tensor is not None]
    for tensor in read:
        if tensor.data is not None and len(tensor.shape) >= 2 and tensor.dtype != "int32":
            block = 4 if tensor.shape[-1] % 4 == 0 else 1
            compress(_unpack_with(net, "DENSIFY", tensor), block, net.random)


FORMS: dict[str, Callable[[Net], object]] = {
    "f32": lambda net: None,
    "int8": lambda net: quantize(net, "int8"),
    "uint8": lambda net: quantize(net, "uint8"),
    "int8_by_channel": lambda net: quantize(net, "int8", by_channel=True),
    "int8_int4": lambda net: quantize(net, "int8", by_channel=True, weight_bits=4),
    "int8_int2": lambda net: quantize(net, "int8", by_channel=True, weight_bits=2),
    "f16": store_halves,
    "dequantized": store_codes,
    "sparse": store_sparse,
    "sparse_f16": lambda net: store_sparse(net, store_halves),
    "sparse_int8": lambda net: store_sparse(net, FORMS["int8_by_channel"]),
    "dynamic": lambda net: _round_weights(net, 8, by_channel=False),
    "dynamic_by_channel": lambda net: _round_weights(net, 8, by_channel=True),
    "dynamic_int4": lambda net: _round_weights(net, 4, by_channel=True),
    "blockwise": quantize_blocks,
}


def convert(net: Net, form: str) -> Net:
    net.trace()
    FORMS[form](net)
    return net
