"""Makes up the inputs that the user left out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

IMAGE_SIDE = 224
TOKENS = 64
SMALLEST_VOCABULARY = 32

Details = dict[str, Any]  # As `get_input_details` gives them.


def _shape(item: Details) -> list[int]:
    sizes = [int(size) for size in item["shape_signature"]]
    guess = IMAGE_SIDE if len(sizes) == 4 else TOKENS
    return [size if size >= 0 else guess if axis else 1 for axis, size in enumerate(sizes)]


def _made_up(item: Details, random: np.random.Generator) -> NDArray[Any]:
    shape, dtype, name = _shape(item), np.dtype(item["dtype"]), item["name"].lower()
    values: Any
    if dtype.kind not in "biuf":
        raise ValueError(f"input '{item['name']}' does not hold numbers")
    if dtype.kind == "b" or "mask" in name:
        values = 1
    elif dtype.kind == "f":
        values = random.random(shape)
    elif dtype.itemsize == 1 or item["quantization"][0]:
        values = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, endpoint=True)
    elif "type" in name or "segment" in name:
        values = 0
    else:
        values = random.integers(0, SMALLEST_VOCABULARY, shape)
    return np.full(shape, values, dtype)


def complete(inputs: list[Details], given: dict[str, NDArray[Any]]) -> list[NDArray[Any]]:
    """An array for each input, in their order."""
    names = [item["name"] for item in inputs]
    for name in given.keys() - names:
        raise ValueError(f"no input is named '{name}'; the model has {', '.join(map(repr, names))}")
    random = np.random.default_rng(0)
    return [
        given[item["name"]] if item["name"] in given else _made_up(item, random) for item in inputs
    ]
