"""Shows which nodes of an ONNX model run on Quoin, and races it against the CPU provider."""

import argparse
import re
from contextlib import AbstractContextManager
from functools import partial
from typing import IO

import onnxruntime as ort

from . import PROVIDER, InferenceSession, register
from .command import arguments, failures, report, timing
from .inputs import Feeds
from .options import thread_count
from .report import PEER, describe_inputs, describe_placement
from .trials import Trial, first_trial, one_token_trial

INFO, ERROR = 1, 3  # ONNX Runtime's log levels.


def without_codes(text: str) -> str:
    """Leaves out ONNX Runtime's codes, and places in its source."""
    text = re.sub(r".*\[ONNXRuntimeError\] : \d+ : \w+ : ", "", text)
    return re.sub(r"Load model from .*? failed: ?|\S+\.(cc|h):\d+ .*?\)( const)? ", "", text)


def explained(prefix: str, advice: str = "") -> AbstractContextManager[None]:
    return failures.explained(prefix, advice, without_codes)


def axis_size(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not size.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=SIZE")
    return name, int(size)


def session_options(threads: int, log_level: int) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = log_level
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    # Otherwise the idle session's pool spins on the cores that the other one is using.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def race(
    quoin: ort.InferenceSession,
    cpu: ort.InferenceSession,
    trial: Trial,
    given: Feeds,
    seconds: float,
) -> None:
    feeds = trial.feeds
    inputs = describe_inputs(cpu.get_inputs(), feeds, given)
    print(f"Inputs{trial.title and f' of {trial.title}'}", *inputs, sep="\n", flush=True)
    advice = ". Give real inputs in a .npz file, or sizes with --dim"
    with explained(
        "the model does not run on these inputs", advice if feeds.keys() - given else ""
    ):
        theirs, again = cpu.run(None, feeds), cpu.run(None, feeds)
    with explained("the model fails on Quoin"):
        ours = quoin.run(None, feeds)
        times = timing.median_ms([partial(each.run, None, feeds) for each in (quoin, cpu)], seconds)
    names = [output.name for output in cpu.get_outputs()]
    print(*report.describe_outputs(PEER, names, ours, theirs, again), sep="\n")
    print(report.describe_times(PEER, thread_count(cpu.get_session_options()), *times))


def examine(args: argparse.Namespace, log: IO[bytes]) -> None:
    model, sizes = args.model, dict(args.dim or [])
    arguments.require_files(model, args.inputs, args.plugin)
    given = arguments.read_inputs(args.inputs)
    with explained("cannot load the plugin"):
        register(args.plugin)
    with explained(f"ONNX Runtime cannot load {model}"):
        options = session_options(args.threads, ERROR)
        cpu = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
    with explained("cannot make up inputs"):
        first = first_trial(cpu, given, sizes)
    with explained(f"Quoin cannot load {model}"):
        chosen = {"max_level": args.max_level} if args.max_level else {}
        if args.bf16:
            chosen["bf16"] = "1"
        quoin = InferenceSession(model, session_options(args.threads, INFO), [(PROVIDER, chosen)])

    log.seek(0)
    print(*describe_placement(quoin, log.read().decode(errors="replace")), sep="\n")
    race(quoin, cpu, first, given, args.seconds)
    if first.is_prompt:
        with explained("cannot make up inputs for one token"):
            step = one_token_trial(cpu, first)
        race(quoin, cpu, step, {}, args.seconds)


def main() -> None:
    parser = arguments.make_parser("quoin_onnxruntime", __doc__, "MODEL.onnx")
    parser.add_argument(
        "--dim", type=axis_size, action="append", metavar="NAME=SIZE", help="size a named axis"
    )
    failures.run("quoin_onnxruntime", partial(examine, arguments.parse(parser)))


if __name__ == "__main__":
    main()
