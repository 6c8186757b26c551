"""Says where a model's nodes run, how two sessions' results differ, and how fast they are."""

import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnxruntime as ort

from . import PROVIDER
from .inputs import Feeds, Input

_LEFT = re.compile(r"Quoin leaves (\S+) '(.*)' to the host: ([^\x1b\r\n]*)")


def describe_inputs(inputs: Sequence[Input], feeds: Feeds, given: Feeds) -> Iterator[str]:
    """A line for each input. Those that differ only in a number, as caches do, share one."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for item in inputs:
        if (array := feeds.get(item.name)) is not None:
            labels = [f"{axis}=" if isinstance(axis, str) else "" for axis in item.shape]
            labels += [""] * array.ndim
            shape = ", ".join(f"{a}{n}" for a, n in zip(labels, array.shape, strict=False))
            text = f"{array.dtype} [{shape}]" + ("" if item.name in given else ", made up")
            alike[re.sub(r"\d+", "", item.name), text].append(item.name)
    for (_, text), names in alike.items():
        more = f" and {len(names) - 1} like it" if len(names) > 1 else ""
        yield f"  {names[0]}{more}: {text}"


def _counted(operators: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in operators.most_common())


def describe_placement(session: ort.InferenceSession, log: str) -> Iterator[str]:
    """`log` is what the session printed as it loaded, which holds the plugin's reasons."""
    reasons: dict[tuple[str, str], list[str]] = defaultdict(list)  # Nodes need not have names.
    for operator, name, reason in _LEFT.findall(log):
        reasons[operator, name].append(reason)
    taken: Counter[str] = Counter()
    left: dict[str, Counter[str]] = defaultdict(Counter)
    parts = 0
    for part in session.get_provider_graph_assignment_info():
        parts += part.ep_name == PROVIDER
        for node in part.get_nodes():
            if part.ep_name == PROVIDER:
                taken[node.op_type] += 1
            else:
                found = reasons[node.op_type, node.name]
                left[found.pop() if found else "Quoin gave no reason"][node.op_type] += 1
    yield f"On Quoin: {plural(taken.total(), 'node')} in {plural(parts, 'part')}"
    if taken:
        yield f"  {_counted(taken)}"
    yield f"On the CPU provider: {plural(sum(each.total() for each in left.values()), 'node')}"
    for reason, operators in sorted(left.items(), key=lambda item: -item[1].total()):
        yield f"  {_counted(operators)}: {reason}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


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


def race(sessions: Sequence[ort.InferenceSession], feeds: Feeds, seconds: float) -> list[float]:
    """Median milliseconds a run. The sessions take turns, so that all meet the same noise."""
    times: list[list[float]] = [[] for _ in sessions]
    end = time.perf_counter() + seconds
    while len(times[0]) < 3 or time.perf_counter() < end:
        for session, samples in zip(sessions, times, strict=True):
            session.run(None, feeds)  # Brings this session's weights back into the caches.
            start = time.perf_counter()
            session.run(None, feeds)
            samples.append(1000 * (time.perf_counter() - start))
    return [statistics.median(samples) for samples in times]
