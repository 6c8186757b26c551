"""Times ONNX models on Quoin's plugin and on its peers.

The peer is the faster of ONNX Runtime's CPU provider and, for a model with a .tflite beside it,
LiteRT on XNNPACK. Prints a TSV row for each model, and then a line that names what falls short of
the project's targets, in which case the exit status is 1. README.md explains the columns.
"""

import argparse
import importlib
import math
import multiprocessing
import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Feeds: TypeAlias = dict[str, Array]
Job: TypeAlias = Callable[[], Any]

PROVIDER = "QuoinExecutionProvider"
TARGETS = {"int8 CNN": 1.7, "float CNN": 1.3, "int8 encoder": 1.25, "blockwise": 1.6, "decode": 1.3}
SHARE_WITH_THREADS = 0.9  # Of each target, on more than one thread.
FLOOR = 0.97  # For every model, in a group or not.
MOST_CREATION_RATIO = 1.25
MOST_MEMORY_RATIO, SPARE_MIB = 1.15, 8
CONVOLUTIONAL = ("resnet50", "mobilenetv2", "efficientnet", "unet", "selfie", "facemesh", "piper")
TRANSFORMERS = ("minilm", "dinov2", "whisper", "smollm2")
COLUMNS = "model group quoin_ms cpu_ms litert_ms speed_up partitions quoin_db cpu_db"
CREATION_COLUMNS = "quoin_create_ms cpu_create_ms quoin_mib cpu_mib"


@dataclass(frozen=True)
class Creation:
    ms: float
    mib: float


@dataclass(frozen=True)
class Result:
    name: str
    group: str
    quoin_ms: float
    cpu_ms: float
    litert_ms: float
    partitions: int
    quoin_db: float
    cpu_db: float

    @property
    def speed_up(self) -> float:
        return min(self.cpu_ms, self.litert_ms) / self.quoin_ms


def group_of(model: str, form: str) -> str:
    """Forms that the CPU provider runs badly are in no group, since they would flatter a mean."""
    if model in CONVOLUTIONAL:
        return {"u8": "int8 CNN", "qop": "int8 CNN", "f32": "float CNN"}.get(form, "-")
    if model in TRANSFORMERS and form in ("dyn", "xenova"):
        return "int8 encoder"
    return "blockwise" if model in TRANSFORMERS and form in ("q4", "q8") else "-"


def load_plugin(args: argparse.Namespace) -> None:
    ort.set_default_logger_severity(3)
    ort.register_execution_provider_library("quoin", str(args.plugin.resolve()))


def open_session(path: Path, args: argparse.Namespace, on_quoin: bool) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = args.threads
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    # Otherwise the idle session's pool spins on the cores that the other one is using.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if on_quoin:
        devices = [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]
        level = {"max_level": args.max_level} if args.max_level else {}
        given = {"max_threads": str(args.threads), **level, **dict(args.option)}
        options.add_provider_for_devices(devices, given)
    return ort.InferenceSession(path, options, enable_fallback=0)


def resident_mib() -> float:
    statm = Path("/proc/self/statm")
    if not statm.exists():
        return math.nan
    return int(statm.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def create_once(path: Path, args: argparse.Namespace, on_quoin: bool) -> Creation:
    load_plugin(args)
    before, start = resident_mib(), time.perf_counter()
    session = open_session(path, args, on_quoin)
    creation = Creation(1000 * (time.perf_counter() - start), resident_mib() - before)
    del session
    return creation


def measure_creation(path: Path, args: argparse.Namespace) -> list[Creation]:
    """Quoin's and the CPU provider's. Each try has a new process, so none reuses freed memory."""
    tries: dict[bool, list[Creation]] = {True: [], False: []}
    for _ in range(args.creations):
        for on_quoin, made in tries.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                made.append(process.submit(create_once, path, args, on_quoin).result())
    return [
        Creation(min(each.ms for each in made), statistics.median(each.mib for each in made))
        for made in tries.values()
        if made
    ]


def litert_job(path: Path, feeds: Feeds, threads: int) -> Job:
    """For a model of one NCHW image, which LiteRT takes as NHWC."""
    interpreter = importlib.import_module("ai_edge_litert.interpreter").Interpreter(
        str(path), num_threads=threads
    )
    interpreter.allocate_tensors()
    image = next(iter(feeds.values())).transpose(0, 2, 3, 1)
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
    return interpreter.invoke


def fastest_ms(jobs: list[Job], seconds: float) -> list[float]:
    """The jobs take turns, so that all meet the same noise."""
    best, rounds, end = [math.inf] * len(jobs), 0, time.perf_counter() + seconds
    while rounds < 5 or time.perf_counter() < end:
        rounds += 1
        for index, job in enumerate(jobs):
            for _ in range(2):  # The first brings the weights back into the caches.
                start = time.perf_counter()
                job()
                best[index] = min(best[index], 1000 * (time.perf_counter() - start))
    return best


def decibels(got: Any, want: Any) -> float:
    """Signal over error. A quantized voice may draw a sound of another length, which has none."""
    if not isinstance(want, np.ndarray) or want.dtype.kind not in "fiu" or got.shape != want.shape:
        return math.nan
    signal = np.square(want, dtype=float).sum()
    error = np.square(np.subtract(got, want, dtype=float)).sum()
    return 10 * math.log10(max(signal, 1e-30) / max(error, 1e-30))


def feeds_for(path: Path, session: ort.InferenceSession, sizes: dict[str, int]) -> Feeds:
    """Those in the .npz file beside the model. The Python package makes up any others."""
    saved = path.with_suffix(".npz")
    given = dict(np.load(saved)) if saved.exists() else {}
    if all(item.name in given for item in session.get_inputs()):
        return given
    sys.path.append(str(Path(__file__).resolve().parents[2] / "integrations/onnxruntime/python"))
    inputs = importlib.import_module("quoin_onnxruntime.inputs")
    return inputs.make_up(session.get_inputs(), given, sizes)


def next_token(session: ort.InferenceSession, feeds: Feeds) -> Feeds:
    """The feeds for one more token, with the cache that the prompt left."""
    names = [output.name.replace("present", "past_key_values") for output in session.get_outputs()]
    mask = np.ones((1, feeds["input_ids"].size + 1), np.int64)
    cache = dict(zip(names[1:], session.run(None, feeds)[1:], strict=True))
    return {"input_ids": feeds["input_ids"][:, :1], "attention_mask": mask, **cache}


def race(path: Path, args: argparse.Namespace) -> Iterator[Result]:
    model, _, form = path.stem.rpartition("_")
    quoin, cpu = (open_session(path, args, on_quoin) for on_quoin in (True, False))
    original = path.with_name(f"{model}_f32.onnx")
    reference = open_session(original, args, False) if original.exists() and form != "f32" else cpu
    feeds = feeds_for(path, cpu, {name: int(size) for name, size in args.dim})
    parts = sum(part.ep_name == PROVIDER for part in quoin.get_provider_graph_assignment_info())
    cases = [(path.stem, group_of(model, form), feeds)]
    if model == "smollm2" and form != "f32":
        group = "-" if form == "q4default" else "decode"
        cases.append((f"{path.stem}_decode", group, next_token(reference, feeds)))
    for name, group, given in cases:
        jobs: list[Job] = [partial(session.run, None, given) for session in (quoin, cpu)]
        want = reference.run(None, given)[0]
        quoin_db, cpu_db = (decibels(job()[0], want) for job in jobs)
        if path.with_suffix(".tflite").exists():
            jobs.append(litert_job(path.with_suffix(".tflite"), given, args.threads))
        quoin_ms, cpu_ms, litert_ms = [*fastest_ms(jobs, args.seconds), math.inf][:3]
        yield Result(name, group, quoin_ms, cpu_ms, litert_ms, parts, quoin_db, cpu_db)


def shortfalls(result: Result, creations: list[Creation]) -> list[str]:
    found = {
        "slower": result.speed_up < FLOOR,
        "coarser": result.quoin_db < min(result.cpu_db - 2, 70),
    }
    if creations:
        quoin, cpu = creations
        found["slow to create"] = quoin.ms > MOST_CREATION_RATIO * cpu.ms
        found["larger"] = quoin.mib > MOST_MEMORY_RATIO * cpu.mib + SPARE_MIB
    return [word for word, holds in found.items() if holds]


def print_row(result: Result, creations: list[Creation]) -> None:
    def figure(value: float, decimals: int) -> str:
        return f"{value:.{decimals}f}" if math.isfinite(value) else "-"

    timed = (result.quoin_ms, result.cpu_ms, result.litert_ms, result.speed_up)
    rest = [result.quoin_db, result.cpu_db]
    rest += [each.ms for each in creations] + [each.mib for each in creations]
    cells = [result.name, result.group, *(figure(value, 2) for value in timed)]
    cells += [str(result.partitions), *(figure(value, 1) for value in rest)]
    print(*cells, sep="\t", flush=True)


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=VALUE")
    return name, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("plugin", type=Path, help="libquoin_onnxruntime.so")
    add("models", type=Path, nargs="+", metavar="MODEL", help="an .onnx file, or a folder of them")
    add("--only", action="append", metavar="TEXT", help="models whose name holds it; may repeat")
    add("--threads", type=int, default=1)
    add("--seconds", type=float, default=2, help="spent racing each model (default: 2)")
    add("--creations", type=int, default=3, help="sessions to time and weigh (default: 3; 0: none)")
    add("--max-level", metavar="LEVEL", help="cap Quoin at a level, such as avx2; not the peers")
    for name, what in (("--option", "a plugin option"), ("--dim", "the size of a named axis")):
        add(name, type=pair, action="append", default=[], metavar="NAME=VALUE", help=what)
    args = parser.parse_intermixed_args()
    if args.threads < 1 or args.creations < 0 or not 0 <= args.seconds < math.inf:
        parser.error("--threads must be 1 or more, and --creations and --seconds 0 or more")
    if not all(size.isdecimal() for _, size in args.dim):
        parser.error("the size in --dim must be a whole number")
    for path in (args.plugin, *args.models):
        if not path.exists():
            parser.error(f"{path}: no such file or folder")
    found = [
        each for p in args.models for each in (sorted(p.glob("*.onnx")) if p.is_dir() else [p])
    ]
    args.models = [path for path in found if any(text in path.stem for text in args.only or [""])]
    if not args.models:
        parser.error("no .onnx file matches")
    return args


def main() -> int:
    args = parse_arguments()
    try:
        load_plugin(args)
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
        sys.exit(f"race.py: {error}")
    print(*COLUMNS.split(), *(CREATION_COLUMNS.split() if args.creations else []), sep="\t")
    groups: dict[str, list[float]] = defaultdict(list)
    short: dict[str, list[str]] = defaultdict(list)
    for path in args.models:
        try:
            creations = measure_creation(path, args)
            results = list(race(path, args))
        except Exception as error:
            print(f"race.py: {path}: {error}", file=sys.stderr)
            short["failed"].append(path.stem)
            continue
        for result in results:
            print_row(result, creations)
            groups[result.group].append(result.speed_up)
            for word in shortfalls(result, creations):
                short[word].append(result.name)

    verdict, missed = [], bool(short)
    for group in (group for group in TARGETS if groups[group]):
        mean = statistics.geometric_mean(groups[group])
        target = TARGETS[group] * (1 if args.threads == 1 else SHARE_WITH_THREADS)
        verdict.append(f"{group} {mean:.2f}" + (f" < {target:.3g}" if mean < target else ""))
        missed = missed or mean < target
    verdict += [f"{len(names)} {word}: {' '.join(names)}" for word, names in short.items()]
    print("# " + ("; ".join(verdict) or "nothing falls short"))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
