"""What can be added to a graph. A maker returns the values that later nodes may read."""

from collections.abc import Callable

from ..graph import Graph
from ..nodes import Value
from . import attention, decoders, elementwise, extremes, layers, moves, norms, spatial

Maker = Callable[[Graph], Value | list[Value]]

# How often each is drawn.
WEIGHTS: dict[Maker, int] = {
    elementwise.unary: 5,
    elementwise.binary: 8,
    elementwise.activation: 3,
    elementwise.select: 2,
    elementwise.by_size: 1,
    elementwise.quantized_by_axis: 1,
    elementwise.qoperator: 1,
    elementwise.host_node: 1,
    elementwise.sequence_map: 1,
    layers.convolution: 9,
    layers.product: 5,
    layers.blockwise: 2,
    layers.residual: 2,
    layers.gate: 2,
    moves.transpose: 4,
    moves.cut: 4,
    moves.split: 2,
    moves.concat: 6,
    moves.pad: 2,
    moves.reshape: 6,
    moves.gather: 2,
    moves.expand: 1,
    moves.blocks: 1,
    moves.state: 1,
    moves.no_axes: 1,
    spatial.pool: 3,
    spatial.reduce: 3,
    spatial.resize: 3,
    norms.softmax: 2,
    norms.fused_norm: 2,
    norms.spelt_norm: 2,
    norms.group_norm: 2,
    attention.spelt: 4,
    attention.rotary: 1,
    attention.grouped_query: 3,
    attention.with_weights: 2,
    attention.projected: 2,
    decoders.decoder: 2,
    extremes.poisoned_window: 1,
    extremes.hidden_keys: 2,
    extremes.extreme_factors: 1,
    extremes.tiny_term: 1,
    extremes.hidden_rows: 1,
    extremes.empty_operand: 1,
}
