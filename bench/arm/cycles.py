"""Races Quoin against ONNX Runtime and LiteRT on Arm cores, in modelled cycles of whole models.

    bench/arm/setup
    python3 bench/arm/cycles.py race PLUGIN MODEL.onnx...
    python3 bench/arm/cycles.py profile MODEL.onnx --core cortex-a55

PLUGIN is libquoin_onnxruntime.so for AArch64. A model takes its inputs from the .npz beside it, and
LiteRT joins in if a .tflite lies there too. The peers are recorded once and kept. docs/arm.md has
the method and its limits.
"""

import argparse
import hashlib
import math
import statistics
import subprocess
from pathlib import Path

import mca
from recording import Recording, print_profile

HERE = Path(__file__).resolve().parent
CORES = {core.name: core for core in (mca.A55, mca.N1, mca.V2)}
PEERS = {"ort": ".onnx", "litert": ".tflite"}
LEAST_MEAN = 1.25
LEAST_RATIO = 1.0

Job = tuple[str, Path]  # An engine and its model.


def recording_of(tools: Path, cpu: str, job: Job) -> Path:
    engine, model = job
    digest = hashlib.sha256(model.read_bytes()).hexdigest()[:8]
    return tools / "recordings" / cpu.split(",")[0] / f"{model.stem}-{digest}-{engine}.blocks"


def record(tools: Path, cpu: str, plugin: Path, jobs: dict[Job, Path]) -> None:
    root = tools / "root"
    folder = next(iter(jobs.values())).parent
    folder.mkdir(parents=True, exist_ok=True)
    variables = {
        "PYTHONHOME": root / "usr",
        "PYTHONPATH": tools / "site",
        "PYTHONPYCACHEPREFIX": tools / "pycache",
        "OPENBLAS_NUM_THREADS": 1,
        "LD_LIBRARY_PATH": f"{root}/usr/lib/aarch64-linux-gnu:{root}/lib/aarch64-linux-gnu",
    }
    command: list[str | Path] = [tools / "qemu/bin/qemu-execve-aarch64", "-L", root, "-cpu", cpu]
    command += ["-plugin", f"{tools}/blocks.so,out={folder}/latest"]
    for name, value in variables.items():
        command += ["-E", f"{name}={value}"]
    command += [root / "usr/bin/python3.11", HERE / "guest.py", plugin, folder / "latest"]
    for (engine, model), path in jobs.items():
        command += [engine, model, path.with_suffix("")]
        for core in CORES:
            path.with_suffix(f".{core}").unlink(missing_ok=True)
    subprocess.run(command, check=True)


def cycles_of(path: Path, core: mca.Core) -> float:
    kept = path.with_suffix(f".{core.name}")
    if not kept.exists():
        kept.write_text(f"{Recording(path).cycles(core):.0f}")
    return float(kept.read_text())


def count(core: mca.Core, args: argparse.Namespace, fresh: set[Path]) -> dict[Job, float]:
    """The cycles of each job. The peers choose kernels by the CPU's name, and get their best."""
    ours = [("quoin", model) for model in args.models]
    theirs = [(peer, m.with_suffix(suffix)) for m in args.models for peer, suffix in PEERS.items()]
    cycles: dict[Job, float] = {}
    for cpu in core.emulated:
        jobs = [job for job in ours + theirs if job[1].exists() and not (job in ours and cycles)]
        paths = {job: recording_of(args.tools, cpu, job) for job in jobs}
        due = {
            job: path
            for job, path in paths.items()
            if path not in fresh and (job in ours or not path.exists())
        }
        if due:
            record(args.tools, cpu, args.plugin, due)
        fresh.update(due.values())
        for job, path in paths.items():
            cycles[job] = min(cycles_of(path, core), cycles.get(job, math.inf))
    return cycles


def print_table(core: mca.Core, models: list[Path], counted: dict[Job, float]) -> bool:
    """Tells whether it meets the targets."""
    print(f"\n| {core.name}, millions of cycles | Quoin | ONNX Runtime | LiteRT | Ratio |")
    print("|---|---:|---:|---:|---:|")
    ratios = []
    for model in models:
        cycles = {e: n for (e, file), n in counted.items() if file.with_suffix(".onnx") == model}
        ratios.append(min(cycles[peer] for peer in PEERS if peer in cycles) / cycles["quoin"])
        cells = [f"{cycles[e] / 1e6:.2f}" if e in cycles else "" for e in ("quoin", *PEERS)]
        print(f"| {model.stem} | {' | '.join(cells)} | {ratios[-1]:.2f} |", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"| Geometric mean | | | | {mean:.2f} |")
    return mean >= LEAST_MEAN and min(ratios) >= LEAST_RATIO


def race(args: argparse.Namespace) -> None:
    fresh: set[Path] = set()
    cores = [CORES[name] for name in args.core or CORES]
    short = [c.name for c in cores if not print_table(c, args.models, count(c, args, fresh))]
    if short:
        raise SystemExit(f"Below {LEAST_MEAN} in the mean or {LEAST_RATIO}: {', '.join(short)}")


def profile(args: argparse.Namespace) -> None:
    for core in (CORES[name] for name in args.core or CORES):
        for model in args.models:
            path = recording_of(args.tools, core.emulated[0], (args.engine, model))
            if not path.exists():
                raise SystemExit(f"Race {model} on {core.name} first")
            print_profile(path, core, args.top, args.block_share, args.listing)


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    racing = commands.add_parser("race", help="record each model, and print a table for each core")
    racing.add_argument("plugin", type=existing)
    racing.set_defaults(run=race)
    profiling = commands.add_parser("profile", help="say where the last race's cycles went")
    profiling.add_argument("--engine", choices=["quoin", *PEERS], default="quoin")
    profiling.add_argument("--top", type=int, default=10, help="how many functions to list")
    profiling.add_argument("--block-share", type=float, default=0.02, help="list blocks above it")
    profiling.add_argument("--listing", action="store_true", help="with their instructions")
    profiling.set_defaults(run=profile)
    for command in (racing, profiling):
        command.add_argument("models", nargs="+", type=existing, metavar="MODEL")
        command.add_argument("--core", action="append", choices=CORES, help="default: each")
        default = str(HERE.parents[1] / "build" / "arm-cycles")
        command.add_argument("--tools", type=existing, default=default, help="what setup filled")
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
