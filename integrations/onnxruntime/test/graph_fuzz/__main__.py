"""Tries a range of seeds, in child processes. The exit status is 1 if any of them failed."""

import argparse
import multiprocessing
import resource
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import onnxruntime as ort

from .execute import Model
from .generate import Case, generate
from .judge import SECONDS_TO_HANG, Judge, describe, judge_crash, judge_results, shrink

SEEDS_IN_A_PROCESS = 4000


@dataclass(frozen=True)
class Outcome:
    """A child says what to assume should it die, and then what came of the seed."""

    seed: int
    state: str  # passed, failed, crashed, or skipped if the CPU provider alone fails too.
    text: str = ""
    nodes: int = 0
    nodes_on_quoin: int = 0


def save(case: Case, stem: Path) -> None:
    model = Model(case)
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".onnx").write_bytes(model.serialized)
    for run in case.runs:
        np.savez(f"{stem}_run{run}.npz", **model.feeds(run))


def try_seed(seed: int, judge: Judge, args: argparse.Namespace) -> Iterator[Outcome]:
    yield Outcome(seed, "skipped", "the CPU provider crashes on one of the nodes")
    case = generate(seed)
    if not case.nodes:
        yield Outcome(seed, "skipped", "no node suits the inputs")
        return
    yield Outcome(seed, "crashed")
    verdict = judge(case)
    state = "failed" if verdict.kind else "skipped" if verdict.fault else "passed"
    sizes = len(case.nodes), verdict.nodes_on_quoin
    yield Outcome(seed, state, verdict.fault or "", *sizes)
    if verdict.kind and not args.no_shrink:
        case = shrink(case, verdict.kind, judge)
        yield Outcome(seed, state, "\n    ".join([str(judge(case).fault), *describe(case)]), *sizes)
    if verdict.kind and args.save:
        save(case, args.save / str(seed))


def work(seeds: range, judge: Judge, args: argparse.Namespace, parent: Connection) -> None:
    if args.memory:
        resource.setrlimit(resource.RLIMIT_DATA, (args.memory << 30,) * 2)
    np.seterr(all="ignore")
    for seed in seeds:
        signal.alarm(SECONDS_TO_HANG if judge is judge_results else 0)
        try:
            for outcome in try_seed(seed, judge, args):
                parent.send(outcome)
        except Exception:
            parent.send(Outcome(seed, "failed", traceback.format_exc()))


def in_a_child(seeds: range, judge: Judge, args: argparse.Namespace) -> Iterator[Outcome]:
    """The last word on each seed, for as long as the process lives."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        None, work, args=(seeds, judge, args, writer)
    )
    child.start()
    writer.close()
    last = reader.recv()
    try:
        while True:
            outcome = reader.recv()
            if outcome.seed != last.seed:
                yield last
            last = outcome
    except EOFError:
        child.join()
    yield last


def outcomes(args: argparse.Namespace) -> Iterator[Outcome]:
    left = args.seeds
    while left:
        for outcome in in_a_child(left[:SEEDS_IN_A_PROCESS], judge_results, args):
            if outcome.state == "crashed":
                (outcome,) = in_a_child(left[:1], judge_crash, args)
                if outcome.state == "passed":
                    outcome = Outcome(outcome.seed, "failed", "a crash that did not recur")
            left = left[1:]
            yield outcome


def seed_range(text: str) -> range:
    first, _, end = text.partition(":")
    seeds = range(int(first), int(end) if end else int(first) + 1)
    if not seeds or seeds.start < 0:
        raise ValueError(text)
    return seeds


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m graph_fuzz", description=__doc__)
    add = parser.add_argument
    add("plugin", type=Path, help="libquoin_onnxruntime.so")
    add("--seeds", type=seed_range, default="0:200", help="one seed, or A:B without B")
    add("--save", type=Path, metavar="FOLDER", help="for failing models and their inputs")
    add("--no-shrink", action="store_true")
    add("--skipped", action="store_true", help="also say why seeds were skipped")
    add("--memory", type=int, default=3, metavar="GIB", help="a limit; 0, as ASan needs, is none")
    args = parser.parse_args()
    if not args.plugin.is_file():
        parser.error(f"{args.plugin}: no such file")
    ort.set_default_logger_severity(4)
    ort.register_execution_provider_library("quoin", str(args.plugin.resolve()))
    totals: Counter[str] = Counter()
    for outcome in outcomes(args):
        totals.update({outcome.state: 1, "nodes": outcome.nodes, "taken": outcome.nodes_on_quoin})
        if outcome.state == "failed" or (outcome.state == "skipped" and args.skipped):
            print(f"seed {outcome.seed} {outcome.state}: {outcome.text}", flush=True)
    print(
        f"ONNX Runtime {ort.__version__}, seeds {args.seeds.start}:{args.seeds.stop}: "
        f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped; "
        f"{totals['taken']} of {totals['nodes']} nodes on Quoin"
    )
    return int(totals["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
