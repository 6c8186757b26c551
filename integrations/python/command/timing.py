"""Times jobs against each other."""

import statistics
import time
from collections.abc import Callable, Sequence


def median_ms(jobs: Sequence[Callable[[], object]], seconds: float) -> list[float]:
    """The jobs take turns, so that all meet the same noise."""
    times: list[list[float]] = [[] for _ in jobs]
    end = time.perf_counter() + seconds
    while len(times[0]) < 3 or time.perf_counter() < end:
        for job, samples in zip(jobs, times, strict=True):
            job()  # Brings this job's weights back into the caches.
            start = time.perf_counter()
            job()
            samples.append(1000 * (time.perf_counter() - start))
    return [statistics.median(samples) for samples in times]
