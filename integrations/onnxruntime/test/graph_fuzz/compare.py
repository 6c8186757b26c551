"""Decides whether a run's results are right.

A result that is not close gets a second hearing. The reference is run again with noise the size of
a rounding error after each node, and a difference that such noise explains is accepted.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sessions import Array

from .nodes import FLOATS, Node, Value, peak

# They round nothing, unless to float16.
EXACT = set(
    """Reshape Flatten Squeeze Unsqueeze Identity Transpose Slice Split Concat Pad DepthToSpace
    SpaceToDepth Expand Gather Where MaxPool DequantizeLinear Cast""".split()
)
NOISY_RUNS = 6


def may_flip(node: Node, noisy: Array, run: int) -> bool:
    """Whether a value lies so near a tie that either code is right."""
    if node.kind != "QuantizeLinear" or node.operands[1].rank:
        return True
    x, scale = node.operands[0].arrays[run].astype(np.float64), float(node.operands[1].arrays[0])
    margin = 3 * peak(noisy - x) / scale + 1e-3
    return bool((np.abs(x / scale % 1 - 0.5) < margin).any())


def rounding_error(node: Node, result: Array, operands: list[Array]) -> float:
    largest = max((peak(each) for each in operands if each.dtype in FLOATS), default=0)
    if any(each.name == "accuracy_level" and each.i == 4 for each in node.proto.attribute):
        return 2e-2 * max(peak(result), largest)  # Its activations become 8-bit codes.
    return (1e-3 if result.dtype == np.float16 else 3e-6) * max(peak(result), min(largest, 1))


def noise_allowances(nodes: list[Node], run: int) -> Iterator[dict[Value, float]]:
    """How far rounding errors can move each value. Each noisy run may raise that."""
    rng = np.random.default_rng(0)
    allowance: dict[Value, float] = defaultdict(float)
    noisy: dict[Value, Array] = {}

    def array_of(value: Value) -> Array:
        return noisy.get(value, value.arrays[run])

    for node in nodes * NOISY_RUNS:
        operands = [array_of(each) for each in node.operands if each.stored is None]
        for value, array in zip(node.results, node.run(array_of), strict=True):
            narrows = array.dtype == np.float16 and node.kind in ("Cast", "DequantizeLinear")
            is_codes = array.dtype in (np.uint8, np.int8) and value is node.results[0]
            if array.dtype in FLOATS and (narrows or node.kind not in EXACT) and not value.is_size:
                noise = rounding_error(node, array, operands) * rng.uniform(-1, 1, array.shape)
                is_scale = node.kind == "DynamicQuantizeLinear"
                array = np.abs(array + noise) if is_scale else array + noise
            elif is_codes and "Linear" in node.kind:
                if may_flip(node, array_of(node.operands[0]), run):
                    limits = np.iinfo(array.dtype)
                    array = np.clip(
                        array + rng.integers(-1, 2, array.shape), limits.min, limits.max
                    )
            noisy[value] = np.asarray(array, value.dtype)
            moved = peak(noisy[value].astype(np.float64) - value.arrays[run])
            allowance[value] = max(allowance[value], 3 * moved)
        if node is nodes[-1]:
            yield allowance


def difference(
    nodes: list[Node], outputs: list[Value], results: list[Array], run: int
) -> str | None:
    allowances = noise_allowances(nodes, run)
    allowance: dict[Value, float] = {}
    for value, got in zip(outputs, results, strict=True):
        want = value.arrays[run]
        if (got.shape, got.dtype) != (want.shape, want.dtype):
            return f"shape of {value.name} in run {run}: {got.shape}, want {want.shape}"
        if value.defined_rows is not None:  # What lies past a sequence's end may be anything.
            rows = value.defined_rows[run].reshape(-1, 1, 1, 1)
            got = np.where(np.arange(want.shape[2])[:, None] < rows, got, want)
        if value.is_undefined or got.tobytes() == want.tobytes():
            continue
        got, share = got.astype(np.float64), 2e-3 if want.dtype == np.float16 else 1e-4
        if value.fixed_tolerance is not None:
            close = np.isclose(got, want, 1e-3, value.fixed_tolerance, equal_nan=True)
        else:
            tolerance = share * (peak(want) + 0.01) if want.dtype in FLOATS else 0
            while True:
                allowed = tolerance + allowance.get(value, 0)
                close = np.isclose(got, want, share / 10, allowed, equal_nan=True)
                if close.all() or (wider := next(allowances, None)) is None:
                    break
                allowance = wider
        if not close.all():
            return (
                f"values of {value.name} {want.shape} in run {run}: {np.sum(~close)} wrong, "
                f"got {got[~close][:3]}, want {want[~close][:3]}"
            )
    return None
