"""Times ONNX models on Quoin's plugin and on its peers.

The peer is the fastest of ONNX Runtime's CPU provider, OpenVINO and, for a model with a .tflite
beside it, LiteRT on XNNPACK. Prints a TSV row for each model, and then a line that names what falls
short of the project's targets, in which case the exit status is 1. README.md explains the columns.
"""

import argparse
import math
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import accuracy
import decoding
import footprint
import targets
from contenders import Contender, Feeds, Job, completed, partitions, saved_runs
from peers import litert_job, open_openvino
from targets import Result

COLUMNS = (
    "model group quoin_ms cpu_ms openvino_ms litert_ms speed_up peer partitions"
    " quoin_db cpu_db openvino_db text"
)
RIVAL_COLUMNS = "rival_ms over_rival rival_partitions rival_db"


def fastest_ms(jobs: dict[str, Job], seconds: float) -> dict[str, float]:
    """The jobs take turns, so that all meet the same noise."""
    best, rounds, end = dict.fromkeys(jobs, math.inf), 0, time.perf_counter() + seconds
    while rounds < 5 or time.perf_counter() < end:
        rounds += 1
        for name, job in jobs.items():
            for _ in range(2):  # The first brings the weights back into the caches.
                start = time.perf_counter()
                job()
                best[name] = min(best[name], 1000 * (time.perf_counter() - start))
    return best


def run_in_turn(run: Callable[[Feeds], object], runs: list[Feeds]) -> None:
    for feeds in runs:
        run(feeds)


def race(
    path: Path, contenders: dict[str, Contender], args: argparse.Namespace
) -> Iterator[Result]:
    model, _, form = path.stem.rpartition("_")
    sizes = {name: int(size) for name, size in args.dim}
    footprints = footprint.measure(contenders, path, sizes, args.creations)
    sessions = {name: contender.open(path) for name, contender in contenders.items()}
    parts = {name: partitions(session) for name, session in sessions.items()}
    reference, original = sessions["cpu"], path.with_name(f"{model}_f32.onnx")
    if original.exists() and form != "f32" and args.tokens:
        reference = contenders["cpu"].open(original)
    saved = completed(saved_runs(path), sessions["cpu"], sizes)
    is_decoder, same_text = decoding.is_decoder(saved[0]), None
    if is_decoder and form == "f32" and args.tokens:
        ours, theirs = (decoding.text(sessions[n], saved[0], args.tokens) for n in ("quoin", "cpu"))
        same_text = ours == theirs

    cases = {path.stem: saved}
    if is_decoder and not decoding.cached_tokens(saved[0]):
        cases[f"{path.stem}_decode"] = [decoding.after_prompt(reference, saved[0])]
    elif is_decoder and args.tokens:
        cases[path.stem] = [decoding.with_real_cache(reference, saved[0])]
    for name, runs in cases.items():
        openvino = None
        if not args.without_openvino:
            openvino = open_openvino(path, runs[0], args.threads, held_to_f32=not args.bf16)
        judged: accuracy.Sessions = {**sessions, **({"openvino": openvino} if openvino else {})}
        if not args.tokens:
            db = {}
        elif is_decoder and decoding.cached_tokens(runs[0]):
            db = accuracy.of_tokens(judged, reference, runs[0], args.tokens)
        else:
            db = accuracy.of_runs(judged, reference, runs)
        calls = {n: partial(each.run, None) for n, each in sessions.items()}
        jobs: dict[str, Job] = {n: partial(run_in_turn, call, runs) for n, call in calls.items()}
        if openvino:
            jobs["openvino"] = partial(run_in_turn, openvino.infer, runs)
        if path.with_suffix(".tflite").exists():
            jobs["litert"] = litert_job(path.with_suffix(".tflite"), runs[0], args.threads)
        ms = fastest_ms(jobs, args.seconds)
        yield Result(name, ms, parts, db, footprints, is_decoder, same_text, args.bf16)


def cells(result: Result) -> dict[str, str]:
    """By column. A figure that does not exist is left out."""
    figures = {f"{name}_ms": (ms, 2 if ms > 1 else 4) for name, ms in result.ms.items()}
    figures |= {f"{name}_db": (db, 1) for name, db in result.db.items()}
    figures["speed_up"] = result.speed_up, 2
    figures["partitions"] = result.partitions["quoin"], 0
    if "rival" in result.ms:
        figures["over_rival"] = result.ms["rival"] / result.ms["quoin"], 2
        figures["rival_partitions"] = result.partitions["rival"], 0
    for name, each in result.footprints.items():
        figures |= {f"{name}_{field}": (value, 1) for field, value in vars(each).items()}
    row = {key: f"{x:.{decimals}f}" for key, (x, decimals) in figures.items() if not math.isnan(x)}
    if result.same_text is not None:
        row["text"] = "same" if result.same_text else "other"
    return row | {"model": result.name, "group": result.group, "peer": result.peer}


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
    add("--rival", type=Path, metavar="PLUGIN", help="another build, which races too")
    add("--name", metavar="NAME,...", help="models of these names, in which * is any text")
    add("--only", action="append", metavar="TEXT", help="models whose name holds it; may repeat")
    add("--threads", type=int, default=1)
    add("--seconds", type=float, default=2, help="spent racing each model (default: 2)")
    add("--creations", type=int, default=3, help="sessions to time and weigh (default: 3; 0: none)")
    add("--tokens", type=int, default=64, help="to check a decoder on (default: 64; 0: check none)")
    add("--max-level", metavar="LEVEL", help="cap Quoin at a level, such as avx2; not the peers")
    add("--bf16", action="store_true", help="let both Quoin and OpenVINO compute in bf16")
    add("--without-openvino", action="store_true", help="race the other peers alone")
    for name, what in (("--option", "a plugin option"), ("--dim", "the size of a named axis")):
        add(name, type=pair, action="append", default=[], metavar="NAME=VALUE", help=what)
    args = parser.parse_intermixed_args()
    if args.threads < 1 or min(args.creations, args.tokens) < 0 or not 0 <= args.seconds < math.inf:
        parser.error("--threads must be 1 or more, and the other numbers 0 or more")
    if not all(size.isdecimal() for _, size in args.dim):
        parser.error("the size in --dim must be a whole number")
    for path in filter(None, (args.plugin, args.rival, *args.models)):
        if not path.exists():
            parser.error(f"{path}: no such file or folder")
    found = [
        each for p in args.models for each in (sorted(p.glob("*.onnx")) if p.is_dir() else [p])
    ]
    patterns = args.name.split(",") if args.name else []
    patterns += [f"*{text}*" for text in args.only or []]
    for pattern in patterns or ["*"]:
        if not any(fnmatchcase(path.stem, pattern) for path in found):
            parser.error(f"no .onnx file matches {pattern}")
    args.models = [p for p in found if any(fnmatchcase(p.stem, each) for each in patterns or ["*"])]
    return args


def verdict(results: list[Result], failed: list[str], args: argparse.Namespace) -> tuple[str, bool]:
    """The last line, and whether anything falls short."""
    short: dict[str, list[str]] = defaultdict(list, {"failed": failed} if failed else {})
    for result in results:
        for words in targets.shortfalls(result, args.threads):
            short[words].append(result.name)
    parts, missed = [], bool(short)
    for group, target in targets.of_groups(args.max_level, args.bf16).items():
        if speed_ups := [result.speed_up for result in results if result.group == group]:
            mean = statistics.geometric_mean(speed_ups)
            target *= 1 if args.threads == 1 else targets.SHARE_WITH_THREADS
            parts.append(f"{group} {mean:.2f}" + (f" < {target:.3g}" if mean < target else ""))
            missed = missed or mean < target
    parts += [f"{len(names)} {words}: {' '.join(names)}" for words, names in short.items()]
    return "# " + ("; ".join(parts) or "nothing falls short"), missed


def main() -> int:
    args = parse_arguments()
    options = ({"max_level": args.max_level} if args.max_level else {}) | dict(args.option)
    options |= {"bf16": "1"} if args.bf16 else {}
    plugins = {"quoin": args.plugin, "cpu": None} | ({"rival": args.rival} if args.rival else {})
    contenders = {name: Contender(path, args.threads, options) for name, path in plugins.items()}
    try:
        for contender in contenders.values():
            contender.load()
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
        sys.exit(f"race.py: {error}")
    columns = COLUMNS.split() + (RIVAL_COLUMNS.split() if args.rival else [])
    if args.creations:
        columns += [
            f"{n}_{field}" for field in ("create_ms", "mib", "peak_mib") for n in contenders
        ]
    print(*columns, sep="\t")
    results, failed = [], []
    for path in args.models:
        try:
            for result in race(path, contenders, args):
                results.append(result)
                print(*(cells(result).get(each, "-") for each in columns), sep="\t", flush=True)
        except Exception as error:
            print(f"race.py: {path}: {error}", file=sys.stderr)
            failed.append(path.stem)
    line, missed = verdict(results, failed, args)
    print(line)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
