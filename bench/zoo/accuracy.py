"""Signal over error of a model's first output, in decibels."""

import math
from collections.abc import Sequence
from typing import Any

import decoding
import numpy as np
import onnxruntime as ort
from contenders import Feeds
from peers import OpenVino

Sessions = dict[str, ort.InferenceSession | OpenVino]


def decibels(got: Sequence[Any], want: Sequence[Any]) -> float:
    """A quantized voice may draw a sound of another length, which has none."""
    signal = error = 0.0
    for ours, theirs in zip(got, want, strict=True):
        is_numbers = isinstance(theirs, np.ndarray) and theirs.dtype.kind in "fiu"
        if not is_numbers or ours.shape != theirs.shape:
            return math.nan
        finite = np.isfinite(theirs)
        signal += np.square(theirs[finite], dtype=float).sum()
        error += np.square(np.subtract(ours[finite], theirs[finite], dtype=float)).sum()
    if not math.isfinite(error):
        return -math.inf
    return 10 * math.log10(max(signal, 1e-30) / max(error, 1e-30))


def of_runs(
    sessions: Sessions, reference: ort.InferenceSession, runs: list[Feeds]
) -> dict[str, float]:
    want = [reference.run(None, feeds)[0] for feeds in runs]
    return {
        name: decibels([session.run(None, feeds)[0] for feeds in runs], want)
        for name, session in sessions.items()
    }


def of_tokens(
    sessions: Sessions, reference: ort.InferenceSession, feeds: Feeds, count: int
) -> dict[str, float]:
    """Each step has the reference's token and cache. One alone would vary by 3 dB either way."""
    steps, want = decoding.greedy(reference, feeds), []
    got: dict[str, list[Any]] = {name: [] for name in sessions}
    for _ in range(count):
        logits, following = next(steps)
        want.append(logits)
        for name, session in sessions.items():
            got[name].append(logits if session is reference else session.run(None, feeds)[0])
        feeds = following
    return {name: decibels(logits, want) for name, logits in got.items()}
