"""Describes a session's inputs, and where its nodes run."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import onnxruntime as ort

from . import PROVIDER
from .command import report
from .inputs import Feeds, Input

PEER = "the CPU provider"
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
    return report.describe_placement(PEER, taken, parts, left)
