"""Shows which nodes of a .tflite model run on Quoin, and races it against stock LiteRT."""

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ai_edge_litert.interpreter import Interpreter

from . import inputs, load_delegate
from .command import arguments, failures, report, timing
from .command.failures import explained

PEER = "LiteRT"


def describe_placement(text: str) -> Iterator[str]:
    """`text` is the delegate's placement file."""
    taken: Counter[str] = Counter()
    left: dict[str, Counter[str]] = defaultdict(Counter)
    parts = set()
    for number, subgraph in enumerate(text.split("\n\n")):
        for line in filter(None, subgraph.split("\n")):
            _, operator, host, detail = line.split("\t")
            if host == PEER:
                left[detail][operator] += 1
            else:
                taken[operator] += 1
                parts.add((number, detail))
    return report.describe_placement(PEER, taken, len(parts), left)


def run(interpreter: Interpreter, arrays: list[Any]) -> list[Any]:
    pairs = list(zip(interpreter.get_input_details(), arrays, strict=True))
    for item, array in pairs:
        interpreter.resize_tensor_input(item["index"], array.shape)
    interpreter.allocate_tensors()
    for item, array in pairs:
        interpreter.set_tensor(item["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(item["index"]) for item in interpreter.get_output_details()]


def invoke(interpreter: Interpreter, feeds: list[tuple[int, Any]]) -> None:
    for index, array in feeds:  # A run may have used an input's memory.
        interpreter.set_tensor(index, array)
    interpreter.invoke()


def examine(args: argparse.Namespace) -> None:
    model, threads = args.model, args.threads or os.cpu_count() or 1
    arguments.require_files(model, args.inputs, args.plugin)
    given = arguments.read_inputs(args.inputs)
    with explained(f"LiteRT cannot load {model}"):
        stock = Interpreter(model, num_threads=threads)
    details = stock.get_input_details()
    with explained("cannot make up inputs"):
        arrays = inputs.complete(details, given)
    with explained(f"Quoin cannot load {model}"), tempfile.TemporaryDirectory() as folder:
        placement = Path(folder, "placement")
        delegate = load_delegate(
            args.plugin, max_level=args.max_level or "", bf16=args.bf16, placement_file=placement
        )
        quoin = Interpreter(model, experimental_delegates=[delegate], num_threads=threads)
        text = placement.read_text("utf-8", "replace")
    print(*describe_placement(text), "Inputs", sep="\n")
    for item, array in zip(details, arrays, strict=True):
        source = "" if item["name"] in given else ", made up"
        print(f"  {item['name']}: {array.dtype} {list(array.shape)}{source}", flush=True)

    advice = ". Give real inputs in a .npz file" if len(given) < len(details) else ""
    with explained("the model does not run on these inputs", advice):
        theirs, again = run(stock, arrays), run(stock, arrays)
    with explained("the model fails on Quoin"):
        ours = run(quoin, arrays)
        feeds = [(item["index"], array) for item, array in zip(details, arrays, strict=True)]
        jobs = [lambda: invoke(quoin, feeds), lambda: invoke(stock, feeds)]
        times = timing.median_ms(jobs, args.seconds)
    names = [item["name"] for item in stock.get_output_details()]
    print(*report.describe_outputs(PEER, names, ours, theirs, again), sep="\n")
    print(report.describe_times(PEER, threads, *times))


def main() -> None:
    args = arguments.parse(arguments.make_parser("quoin_litert", __doc__, "MODEL.tflite"))
    failures.run("quoin_litert", lambda _log: examine(args))


if __name__ == "__main__":
    main()
