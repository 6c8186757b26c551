"""Races Quoin's delegate against LiteRT's default, XNNPACK. README.md explains the figures."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

TARGETS = {"int8": 1.4, "float": 1.2, "dynamic": 1.5}
GROUPS = {"int8": "int8", "dynamic": "dynamic", "block32": "dynamic"}  # By a name's last word.
FLOOR = 0.97
MOST_COUNTED = 3  # So that one model cannot carry its group.
CLOSE_ENOUGH_DB = 70


def load(path: Path, args: argparse.Namespace, on_quoin: bool, **options: Any) -> Interpreter:
    if on_quoin:
        delegate = load_delegate(str(args.delegate.resolve()), {"max_level": args.max_level})
        options["experimental_delegates"] = [delegate]
    interpreter = Interpreter(str(path), num_threads=args.threads, **options)
    interpreter.allocate_tensors()
    return interpreter


def result(interpreter: Interpreter, seed: int = 0) -> Any:
    random = np.random.default_rng(seed)
    for given in interpreter.get_input_details():
        x = random.random(given["shape"])
        if given["dtype"] in (np.int8, np.uint8):
            x = x * 255 + np.iinfo(given["dtype"]).min
        elif np.issubdtype(given["dtype"], np.integer):
            x = x.round()  # Any table has two rows.
        interpreter.set_tensor(given["index"], x.astype(given["dtype"]))
    interpreter.invoke()
    output = interpreter.get_output_details()[0]
    return interpreter.get_tensor(output["index"]).astype(float) - output["quantization"][1]


def results(interpreter: Interpreter, args: argparse.Namespace) -> Any:
    """Of many inputs, since one code that rounds the other way can cost an input 100 dB."""
    return np.stack([result(interpreter, seed) for seed in range(args.inputs)])


def decibels(got: Any, want: Any) -> float:
    noise = max(np.square(got - want).sum(), 1e-30)
    return float(min(10 * np.log10(np.square(want).sum() / noise), 999))


def fastest_ms(both: list[Interpreter], seconds: float) -> list[float]:
    """Each runs for a stretch, which outlasts the spinning of the other's idle threads."""
    best = [np.inf, np.inf]
    for index in (0, 1) * 4:
        end = time.perf_counter() + seconds / 8
        runs = 0
        while runs < 2 or time.perf_counter() < end:
            start = time.perf_counter()
            both[index].invoke()
            best[index] = min(best[index], 1000 * (time.perf_counter() - start))
            runs += 1
    return best


def race(path: Path, args: argparse.Namespace) -> tuple[float, list[str]]:
    """Prints a row, and returns the speed-up and what falls short."""
    both = [load(path, args, on_quoin) for on_quoin in (True, False)]
    own = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    try:
        want = results(load(path, args, False, experimental_op_resolver_type=own), args)
    except RuntimeError:  # Only XNNPACK has MediaPipe's transposed convolution.
        want = results(both[1], args)
    db = [decibels(results(each, args), want) for each in both]
    parts = [sum(op["op_name"] == "DELEGATE" for op in each._get_ops_details()) for each in both]
    times = fastest_ms(both, args.seconds)
    ratio = times[1] / times[0]
    cells = [f"{x:.3f}" for x in times] + [f"{ratio:.2f}", *parts] + [f"{x:.0f}" for x in db]
    print(path.stem, *cells, sep="\t", flush=True)
    faults = {
        f"{ratio:.2f}": ratio < FLOOR,
        "coarser": not db[0] >= min(db[1] - 3, CLOSE_ENOUGH_DB),
    }
    return ratio, [f"{path.stem} {fault}" for fault, found in faults.items() if found]


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def print_one_load(path: Path, args: argparse.Namespace) -> None:
    np.random.default_rng(0)  # Its import would count as memory.
    before, start = resident_mib(), time.perf_counter()
    interpreter = load(path, args, args.load_once == "quoin")
    milliseconds = 1000 * (time.perf_counter() - start)
    result(interpreter)
    print(milliseconds, resident_mib() - before)


def race_loads(path: Path, args: argparse.Namespace) -> list[str]:
    def cost(side: str) -> Any:
        words = [sys.executable, __file__, str(args.delegate), str(path), "--load-once", side]
        words += ["--threads", str(args.threads), "--max-level", args.max_level]
        runs = [subprocess.run(words, capture_output=True, check=True) for _ in range(3)]
        return np.min([list(map(float, run.stdout.split())) for run in runs], 0)

    (our_ms, our_mib), (their_ms, their_mib) = cost("quoin"), cost("xnnpack")
    print(
        path.stem,
        *(f"{x:.1f}" for x in (our_ms, their_ms, our_mib, their_mib)),
        sep="\t",
        flush=True,
    )
    faults = {"loads slowly": our_ms > 1.25 * their_ms, "is larger": our_mib > 1.1 * their_mib + 4}
    return [f"{path.stem} {fault}" for fault, found in faults.items() if found]


def runs_in_litert(path: Path, args: argparse.Namespace) -> bool:
    try:
        load(path, args, False)
    except RuntimeError:  # A custom operator that the wheel lacks.
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("delegate", type=Path)
    add("models", type=Path, nargs="+", help=".tflite files, or folders of them")
    add("--threads", type=int, default=1)
    add("--max-level", default="", help="caps Quoin only")
    add("--seconds", type=float, default=1, help="for each model")
    add("--inputs", type=int, default=32, help="how many to compare the results on")
    add("--loads", action="store_true", help="compare loading and memory instead")
    add("--load-once", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.load_once:
        print_one_load(args.models[0], args)
        return 0
    paths = [
        p for each in args.models for p in (each.glob("*.tflite") if each.is_dir() else [each])
    ]
    paths = sorted(path for path in paths if runs_in_litert(path, args))
    short = [] if paths else ["no models"]
    ratios = defaultdict(list)
    if args.loads:
        print("model\tquoin_load_ms\txnnpack_load_ms\tquoin_mib\txnnpack_mib")
        short += [fault for path in paths for fault in race_loads(path, args)]
    else:
        print("model\tquoin_ms\txnnpack_ms\tspeed_up\tparts\txnnpack_parts\tquoin_db\txnnpack_db")
        for path in paths:
            ratio, faults = race(path, args)
            ratios[GROUPS.get(path.stem.split("_")[-1], "float")].append(min(ratio, MOST_COUNTED))
            short += faults
    means = {group: statistics.geometric_mean(each) for group, each in ratios.items()}
    short += [f"{group} below {TARGETS[group]}" for group in means if means[group] < TARGETS[group]]
    print("#", "; ".join([f"{group} {mean:.2f}" for group, mean in means.items()] + short))
    return int(bool(short))


if __name__ == "__main__":
    sys.exit(main())
