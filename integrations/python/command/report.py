"""Says where a model's nodes run, how two results differ, and how fast they came.

`peer` names what Quoin is compared with as a sentence would, such as "the CPU provider".
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

OUTPUTS_SHOWN = 4


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def _counted(operators: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in operators.most_common())


def describe_placement(
    peer: str, taken: Counter[str], parts: int, left: Mapping[str, Counter[str]]
) -> Iterator[str]:
    """`left` has the operators that stay with the peer, by Quoin's reason."""
    yield f"On Quoin: {plural(taken.total(), 'node')} in {plural(parts, 'part')}"
    if taken:
        yield f"  {_counted(taken)}"
    yield f"On {peer}: {plural(sum(each.total() for each in left.values()), 'node')}"
    for reason, operators in sorted(left.items(), key=lambda item: -item[1].total()):
        yield f"  {_counted(operators)}: {reason}"


def describe_difference(ours: Any, theirs: Any) -> str:
    if not isinstance(ours, np.ndarray) or ours.dtype.kind not in "biuf":
        return "not compared, as it is no tensor of numbers"
    if ours.shape != theirs.shape:
        return f"shapes {list(ours.shape)} and {list(theirs.shape)}"
    if np.array_equal(ours, theirs, equal_nan=True):
        return "identical"
    a, b = ours.astype(np.float64).ravel(), theirs.astype(np.float64).ravel()
    finite = np.isfinite(a) & np.isfinite(b)
    if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
        return "NaN or infinity in different places"
    a, b = a[finite], b[finite]
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    cosine = f", cosine {a @ b / lengths:.6f}" if lengths > 0 else ""
    return (
        f"differs by up to {np.abs(a - b).max():.3g} in values up to {np.abs(b).max():.3g}{cosine}"
    )


def describe_outputs(
    peer: str,
    names: Sequence[str],
    ours: Sequence[Any],
    theirs: Sequence[Any],
    again: Sequence[Any],
) -> Iterator[str]:
    """`again` is the peer's second run on the same inputs."""
    yield f"Outputs, against {peer}'s"
    for name, a, b, c in list(zip(names, ours, theirs, again, strict=True))[:OUTPUTS_SHOWN]:
        repeats = describe_difference(b, c) == describe_difference(b, b)
        note = "" if repeats else f" (the model is random: two runs on {peer} differ too)"
        yield f"  {name}: {describe_difference(a, b)}{note}"
    if len(names) > OUTPUTS_SHOWN:
        rest = list(map(describe_difference, ours, theirs))[OUTPUTS_SHOWN:]
        yield f"  and {len(rest)} more, of which {rest.count('identical')} are identical"


def describe_times(peer: str, threads: int, quoin_ms: float, peer_ms: float) -> str:
    return (
        f"On {plural(threads, 'thread')}: Quoin {quoin_ms:.3f} ms, "
        f"{peer.removeprefix('the ')} {peer_ms:.3f} ms, speed-up {peer_ms / quoin_ms:.2f}"
    )
