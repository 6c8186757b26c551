"""Makes up a model's inputs from their names, types and shapes."""

import re
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Feeds: TypeAlias = dict[str, Array]

TOKENS = 64
IMAGE_SIDE = 224
SAMPLE_RATE = 16000
SMALLEST_VOCABULARY = 32  # Models of letters or phonemes have few more ids.
HEAD_SIZES = (64, 128, 256, 96, 80, 32, 16, 48, 112, 160, 192, 512)
WINDOWS = (512, 1024, 2048, 4096, 8192)


class Input(Protocol):
    """As a session describes it."""

    name: str
    type: str
    shape: list[int | str | None]


def _mentions(name: object, words: str) -> bool:
    return isinstance(name, str) and re.search(words, name, re.IGNORECASE) is not None


def _dtype(item: Input) -> np.dtype[Any]:
    element = item.type.removeprefix("tensor(").removesuffix(")")
    try:
        return np.dtype({"float": "float32", "string": "object"}.get(element, element))
    except TypeError:
        raise ValueError(f"input '{item.name}' is a {item.type}, which NumPy cannot hold") from None


def _is_cache(item: Input) -> bool:
    return len(item.shape) >= 3 and _mentions(item.name, "past|cache")


def _is_encoders(item: Input) -> bool:
    return _mentions(item.name, "encoder")


def _is_mask(item: Input) -> bool:
    return _mentions(item.name, "mask") and not _is_cache(item)


def _is_tokens(item: Input) -> bool:
    is_ids = len(item.shape) == 2 and item.type in ("tensor(int32)", "tensor(int64)")
    return (is_ids or _mentions(item.name, "inputs_embeds")) and not _is_mask(item)


def hidden_axes(inputs: Sequence[Input]) -> dict[str, tuple[int, ...]]:
    """Axes of caches that the model leaves open although its nodes fix them, with likely sizes.

    onnxruntime-genai writes the size of a head and the room of a sliding window so.
    """
    axes = [axis for item in inputs if _is_cache(item) for axis in item.shape]
    windows = {str(axis): WINDOWS for axis in axes if _mentions(axis, "sliding|window")}
    return windows | {
        str(axis): HEAD_SIZES for axis in axes if _mentions(axis, "cache_dim|head_(dim|size)")
    }


def lasting_axes(inputs: Sequence[Input]) -> set[str]:
    """The named axes of a decoder whose sizes stay from one step to the next."""
    growing = {
        axis
        for item in inputs
        if (_is_cache(item) or _is_mask(item) or _is_tokens(item)) and not _is_encoders(item)
        for axis in item.shape[1:]
        if not _mentions(axis, "batch")
    }
    return _named_axes(inputs) - (growing - hidden_axes(inputs).keys())


def _named_axes(inputs: Sequence[Input]) -> set[str]:
    return {axis for item in inputs for axis in item.shape if isinstance(axis, str) and axis}


class Shapes:
    """Gives each free axis a size. Axes of one name get one size.

    `sizes` fixes axes by their names. Where nothing says otherwise, a language model gets `tokens`
    new tokens, after `past` cached ones.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        given: Feeds,
        sizes: dict[str, int],
        tokens: int = TOKENS,
        past: int = 0,
    ) -> None:
        axes = _named_axes(inputs)
        for name in sizes:
            if name not in axes:
                raise ValueError(
                    f"no axis is named '{name}'; the model has {_listed(sorted(axes))}"
                )
        self.inputs, self.given, self.sizes = inputs, given, dict(sizes)
        self.usual_tokens, self.usual_past, self.hidden = tokens, past, hidden_axes(inputs)
        self.is_decoder = False  # It has tokens, and a cache that can grow.
        self.tokens = 0  # In this run.
        self.past = 0  # In the cache.
        self.has_cache = any(_is_cache(item) for item in inputs)
        self.of = {name: array.shape for name, array in given.items()}
        for item in inputs:
            for axis, size in zip(item.shape, self.of.get(item.name, ()), strict=False):
                if isinstance(axis, str):
                    self.sizes.setdefault(axis, size)
        self.known = set(self.sizes)  # The other axes are guessed.
        # A mask covers the new tokens and the cached ones, so it is sized after both.
        for item in sorted(inputs, key=lambda item: (_is_mask(item), not _is_tokens(item))):
            if item.name not in self.of:
                self.of[item.name] = tuple(self._size(item, i) for i in range(len(item.shape)))
            self._learn_from(item)

    def feeds(self) -> Feeds:
        """The given inputs, with the missing ones added."""
        random = np.random.default_rng(0)
        feeds = dict(self.given)
        for item in self.inputs:
            if item.name not in feeds and not item.type.startswith("optional"):
                values = _values(item, self, random)
                feeds[item.name] = np.full(self.of[item.name], values, _dtype(item))
        return feeds

    def _learn_from(self, item: Input) -> None:
        shape = self.of[item.name]
        if _is_tokens(item) and len(shape) >= 2:
            self.tokens = self.tokens or shape[1]
        elif _is_cache(item) and not _is_encoders(item):
            for axis, size in zip(item.shape[1:], shape[1:], strict=False):
                if not (isinstance(axis, int) or _mentions(axis, "batch") or axis in self.hidden):
                    self.is_decoder = self.tokens > 0
                    self.past = self.past or size

    def _size(self, item: Input, index: int) -> int:
        axis = item.shape[index]
        if isinstance(axis, int) and axis >= 0:
            return axis
        if isinstance(axis, str) and axis:
            return self.sizes.setdefault(axis, self._guess(item, index))
        return self._guess(item, index)

    def _guess(self, item: Input, index: int) -> int:
        axis, rank = item.shape[index], len(item.shape)
        if _mentions(axis, "batch") or (index == 0 and not _mentions(axis, "seq|len|time|sample")):
            return 1
        if axis in self.hidden:
            return self.hidden[str(axis)][0]
        tokens = self.tokens or self.usual_tokens
        if _is_cache(item):
            return tokens if _is_encoders(item) else self.usual_past
        if _is_mask(item) and self.has_cache and not _is_encoders(item):
            return tokens + self.past if index == rank - 1 else tokens
        if _mentions(axis, "sample") or _mentions(item.name, "audio|wav|input_values"):
            return SAMPLE_RATE if index == rank - 1 else 1
        if _mentions(axis, "seq|token") or _is_tokens(item):
            return tokens
        is_image = rank >= 4 or _mentions(axis, "height|width") or _mentions(item.name, "pixel")
        if _mentions(axis, "chan") or (
            rank >= 4 and index == 1 and item.shape[-1] not in (1, 3, 4)
        ):
            return 3
        return IMAGE_SIDE if is_image else tokens


def _values(item: Input, shapes: Shapes, random: np.random.Generator) -> Any:
    """Something that broadcasts to the input's shape."""
    name, shape, dtype = item.name, shapes.of[item.name], _dtype(item)
    if dtype.kind == "O":
        return "quoin"
    if _mentions(name, "use_cache"):
        return shapes.past > 0
    if _is_mask(item) or dtype.kind == "b":
        return 1
    if dtype.kind == "f":
        # A few lone numbers are settings, such as a speaking rate, for which 0 may be fatal.
        return random.random(shape, np.float32) if np.prod(shape) > 4 else 1
    if dtype.itemsize == 1:
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, endpoint=True)
    if _mentions(name, "position") and shape:
        return shapes.past + np.arange(shape[-1])
    if _mentions(name, "len(gth)?s?$"):
        return shapes.past if _mentions(name, "past") else (shapes.tokens or TOKENS) + shapes.past
    if _mentions(name, "^sr$|rate"):
        return SAMPLE_RATE
    if _mentions(name, "size|shape"):
        return IMAGE_SIDE
    if _mentions(name, "type|segment|speaker|^sid$|lang"):
        return 0
    return random.integers(1, SMALLEST_VOCABULARY, shape)


def make_up(inputs: Sequence[Input], given: Feeds, sizes: dict[str, int]) -> Feeds:
    """`given`, with the missing inputs added. `sizes` fixes axes by their names."""
    return Shapes(inputs, given, sizes).feeds()


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names) or "no named axes"
