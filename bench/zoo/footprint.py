"""What a session costs to create and to hold. Each try has a new process, with no freed memory."""

import math
import multiprocessing
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from contenders import Contender, completed, saved_runs


@dataclass(frozen=True)
class Footprint:
    create_ms: float
    mib: float  # Once the session exists.
    peak_mib: float  # While it is created, and makes its runs twice.


def status_mib(field: str) -> float:
    status = Path("/proc/self/status")
    if not status.exists():
        return math.nan
    return int(re.findall(rf"{field}:\s*(\d+) kB", status.read_text())[0]) / 1024


def try_once(contender: Contender, model: Path, sizes: dict[str, int]) -> Footprint:
    contender.load()
    saved = saved_runs(model)
    before, start = status_mib("VmRSS"), time.perf_counter()
    session = contender.open(model)
    create_ms, held = 1000 * (time.perf_counter() - start), status_mib("VmRSS") - before
    # ONNX Runtime plans its memory in the first run, and takes it in the second.
    for feeds in completed(saved, session, sizes) * 2:
        session.run(None, feeds)
    return Footprint(create_ms, held, status_mib("VmHWM") - before)


def measure(
    contenders: dict[str, Contender], model: Path, sizes: dict[str, int], tries: int
) -> dict[str, Footprint]:
    made: dict[str, list[Footprint]] = {}
    for _ in range(tries):
        for name, contender in contenders.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                result = process.submit(try_once, contender, model, sizes).result()
            made.setdefault(name, []).append(result)
    return {
        name: Footprint(
            min(each.create_ms for each in results),
            statistics.median(each.mib for each in results),
            statistics.median(each.peak_mib for each in results),
        )
        for name, results in made.items()
    }
