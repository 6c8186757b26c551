"""Run an ONNX model on Quoin and on the CPU provider; compare the outputs and the times."""

import argparse
import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

PROVIDER = "QuoinExecutionProvider"
Array: TypeAlias = NDArray[Any]


def open_session(model: Path, threads: int, on_quoin: bool) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    # Otherwise the idle session's pool spins on the cores that the other one is using.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if on_quoin:
        devices = [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]
        options.add_provider_for_devices(devices, {"max_threads": str(threads)})
    return ort.InferenceSession(model, options)


def print_placement(session: ort.InferenceSession) -> None:
    placed: dict[str, Counter[str]] = {}
    for part in session.get_provider_graph_assignment_info():
        placed.setdefault(part.ep_name, Counter()).update(n.op_type for n in part.get_nodes())
    for provider, counts in sorted(placed.items()):
        print(f"{provider}: " + ", ".join(f"{n} {op}" for op, n in sorted(counts.items())))


def describe_difference(ours: Array, theirs: Array, step: float | None) -> str:
    if ours.shape != theirs.shape or ours.size == 0:
        return f"shapes {ours.shape} and {theirs.shape}"
    a, b = np.atleast_1d(ours.astype(np.float64), theirs.astype(np.float64))
    largest = np.abs(a - b).max()
    lengths = np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1)
    cosine = np.min((a * b).sum(axis=-1)[lengths > 0] / lengths[lengths > 0], initial=1)
    steps = f" ({largest / step:.2f} steps)" if step else ""
    return (
        f"largest difference {largest:.3g}{steps}, {np.mean(a != b):.4%} of values differ, "
        f"least cosine along the last axis {cosine:.6f}"
    )


def median_times(
    sessions: list[ort.InferenceSession], feeds: dict[str, Array], rounds: int
) -> list[float]:
    """Milliseconds a run. The sessions take turns, so that both meet the same noise."""
    times: list[list[float]] = [[] for _ in sessions]
    for _ in range(rounds):
        for session, samples in zip(sessions, times, strict=True):
            session.run(None, feeds)  # Brings this session's weights back into the caches.
            start = time.perf_counter()
            session.run(None, feeds)
            samples.append(1000 * (time.perf_counter() - start))
    return [statistics.median(samples) for samples in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path, help="libquoin_onnxruntime.so")
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", type=Path, help="a .npz file with an array for each input")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--step", type=float, help="the output's scale, to count in its steps")
    args = parser.parse_args()
    if args.threads < 1 or args.rounds < 1:
        parser.error("--threads and --rounds must be at least 1")

    try:
        ort.register_execution_provider_library("quoin", str(args.plugin.resolve()))
        feeds = dict(np.load(args.inputs))
        quoin, cpu = (open_session(args.model, args.threads, on) for on in (True, False))
        results = [session.run(None, feeds) for session in (quoin, cpu)]
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
        parser.exit(1, f"{parser.prog}: {error}\n")

    print_placement(quoin)
    for output, ours, theirs in zip(quoin.get_outputs(), *results, strict=True):
        print(f"{output.name}: {describe_difference(ours, theirs, args.step)}")
    quoin_ms, cpu_ms = median_times([quoin, cpu], feeds, args.rounds)
    print(
        f"Quoin {quoin_ms:.2f} ms, CPU provider {cpu_ms:.2f} ms, speed-up {cpu_ms / quoin_ms:.2f}"
    )


if __name__ == "__main__":
    main()
