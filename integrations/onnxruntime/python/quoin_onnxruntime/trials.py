"""Chooses the runs that a model is timed on: one, or for a decoder a prompt and then a token."""

import itertools
from dataclasses import dataclass

import onnxruntime as ort

from .inputs import TOKENS, Feeds, Shapes, hidden_axes, lasting_axes

# A long cache shows what decoding costs. The shorter ones suit models with few positions.
CACHED_TOKENS = (512, 256, TOKENS, 8)


@dataclass(frozen=True)
class Trial:
    title: str  # Empty unless the model is a decoder.
    feeds: Feeds
    sizes: dict[str, int]
    is_prompt: bool


def _trial(shapes: Shapes) -> Trial:
    title = ""
    if shapes.is_decoder:
        tokens = "one token" if shapes.tokens == 1 else f"{shapes.tokens} tokens"
        title = f"{tokens} after {shapes.past}" if shapes.past else f"a prompt of {tokens}"
    return Trial(title, shapes.feeds(), shapes.sizes, shapes.is_decoder and not shapes.past)


def _first_that_runs(session: ort.InferenceSession, candidates: list[Shapes]) -> Trial:
    """Or else the first of all, whose failure the caller then reports."""
    for shapes in candidates if len(candidates) > 1 else []:
        trial = _trial(shapes)
        try:
            session.run(None, trial.feeds)
        except Exception:  # ONNX Runtime's exceptions share no narrower base.
            continue
        return trial
    return _trial(candidates[0])


def first_trial(session: ort.InferenceSession, given: Feeds, sizes: dict[str, int]) -> Trial:
    inputs = session.get_inputs()
    hidden = hidden_axes([item for item in inputs if item.name not in given])
    known = Shapes(inputs, given, sizes).known
    hidden = {axis: likely for axis, likely in hidden.items() if axis not in known}
    guesses = [dict(zip(hidden, each, strict=True)) for each in itertools.product(*hidden.values())]
    return _first_that_runs(session, [Shapes(inputs, given, guess | sizes) for guess in guesses])


def one_token_trial(session: ort.InferenceSession, prompt: Trial) -> Trial:
    inputs = session.get_inputs()
    sizes = {axis: prompt.sizes[axis] for axis in lasting_axes(inputs)}
    return _first_that_runs(session, [Shapes(inputs, {}, sizes, 1, n) for n in CACHED_TOKENS])
