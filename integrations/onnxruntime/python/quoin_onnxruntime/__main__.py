"""Shows which nodes of an ONNX model run on Quoin, and races it against the CPU provider."""

import argparse
import contextlib
import math
import os
import re
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import onnxruntime as ort

from . import PROVIDER, InferenceSession, _thread_count, register, report
from .inputs import Feeds, make_up

INFO, ERROR = 1, 3  # ONNX Runtime's log levels.
OUTPUTS_SHOWN = 4


class Failure(Exception):
    """Its text is all that the user sees."""


@contextlib.contextmanager
def explained(prefix: str, advice: str = "") -> Iterator[None]:
    """Makes any error one line, without ONNX Runtime's codes and places in its source."""
    try:
        yield
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
        text = " ".join(str(error).split()) or type(error).__name__
        text = re.sub(r".*\[ONNXRuntimeError\] : \d+ : \w+ : ", "", text)
        text = re.sub(r"Load model from .*? failed: ?|\S+\.(cc|h):\d+ .*?\)( const)? ", "", text)
        raise Failure(f"{prefix}: {text.rstrip('.')}{advice}") from None


@contextlib.contextmanager
def captured_log() -> Iterator[IO[bytes]]:
    """ONNX Runtime logs to the process's standard error, out of reach of `sys.stderr`."""
    with tempfile.TemporaryFile() as log:
        saved = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield log
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def axis_size(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not size.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=SIZE")
    return name, int(size)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m quoin_onnxruntime", description=__doc__)
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.onnx")
    add("inputs", type=Path, nargs="?", metavar="INPUTS.npz", help="any left out are made up")
    add("--dim", type=axis_size, action="append", metavar="NAME=SIZE", help="size a named axis")
    add("--threads", type=int, default=0, help="default: one for each core")
    add("--seconds", type=float, default=3, help="how long to race (default: 3)")
    add("--max-level", metavar="LEVEL", help="Quoin's highest instruction set, such as avx2")
    add("--plugin", type=Path, metavar="FILE", help="another build of the plugin")
    arguments = parser.parse_intermixed_args()
    if not 0 <= arguments.threads <= 1024:
        parser.error("--threads must be from 0 to 1024")
    if not 0 <= arguments.seconds < math.inf:
        parser.error("--seconds must be finite and not negative")
    return arguments


def session_options(threads: int, log_level: int) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = log_level
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    # Otherwise the idle session's pool spins on the cores that the other one is using.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def read_inputs(path: Path | None) -> Feeds:
    if path is None:
        return {}
    if not zipfile.is_zipfile(path):
        raise Failure(f"{path} is not a .npz file, as numpy.savez writes")
    with explained(f"cannot read {path}"), np.load(path) as arrays:
        return dict(arrays)


def print_differences(
    names: list[str], ours: list[Any], theirs: list[Any], again: list[Any]
) -> None:
    print("Outputs, against the CPU provider's")
    for name, a, b, c in list(zip(names, ours, theirs, again, strict=True))[:OUTPUTS_SHOWN]:
        repeats = report.describe_difference(b, c) == report.describe_difference(b, b)
        note = "" if repeats else " (the model is random: two runs on the CPU provider differ too)"
        print(f"  {name}: {report.describe_difference(a, b)}{note}")
    if len(names) > OUTPUTS_SHOWN:
        rest = list(map(report.describe_difference, ours, theirs))[OUTPUTS_SHOWN:]
        print(f"  and {len(rest)} more, of which {rest.count('identical')} are identical")


def examine(arguments: argparse.Namespace, log: IO[bytes]) -> None:
    model = arguments.model
    for path in (model, arguments.inputs, arguments.plugin):
        if path is not None and not os.path.isfile(path):
            raise Failure(f"{path}: " + ("not a file" if os.path.exists(path) else "no such file"))
    given = read_inputs(arguments.inputs)
    with explained("cannot load the plugin"):
        register(arguments.plugin)
    with explained(f"ONNX Runtime cannot load {model}"):
        options = session_options(arguments.threads, ERROR)
        cpu = ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
    with explained("cannot make up inputs"):
        feeds = make_up(cpu.get_inputs(), given, dict(arguments.dim or []))
    with explained(f"Quoin cannot load {model}"):
        level = {"max_level": arguments.max_level} if arguments.max_level else {}
        options = session_options(arguments.threads, INFO)
        quoin = InferenceSession(model, options, [(PROVIDER, level)])

    log.seek(0)
    print(*report.describe_placement(quoin, log.read().decode(errors="replace")), sep="\n")
    print("Inputs", *report.describe_inputs(cpu.get_inputs(), feeds, given), sep="\n", flush=True)
    advice = (
        ". Give real inputs in a .npz file, or sizes with --dim" if feeds.keys() - given else ""
    )
    with explained("the model does not run on these inputs", advice):
        theirs, again = cpu.run(None, feeds), cpu.run(None, feeds)
    with explained("the model fails on Quoin"):
        ours = quoin.run(None, feeds)
        quoin_ms, cpu_ms = report.race([quoin, cpu], feeds, arguments.seconds)
    print_differences([output.name for output in cpu.get_outputs()], ours, theirs, again)
    print(
        f"On {report.plural(_thread_count(options), 'thread')}: Quoin {quoin_ms:.3f} ms, "
        f"CPU provider {cpu_ms:.3f} ms, speed-up {cpu_ms / quoin_ms:.2f}"
    )


def main() -> None:
    arguments = parse_arguments()
    try:
        with captured_log() as log:
            examine(arguments, log)
        sys.stdout.flush()
    except Failure as failure:
        sys.exit(f"quoin_onnxruntime: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # The reader has seen enough. Python would flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)


if __name__ == "__main__":
    main()
