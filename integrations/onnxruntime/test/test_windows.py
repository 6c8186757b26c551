"""An output reads its own window and nothing else, wherever that window lies."""

from typing import Any

import numpy as np
import pytest
from agreement import RELEASE, agree, every_session, floats, integers
from builder import Builder

POISONS = pytest.mark.parametrize("poison", [np.nan, np.inf, 1e8])
EXACT_TIES = pytest.mark.skipif(RELEASE < (1, 32), reason="rounding errors decide the host's ties")


def assert_stays_in_window(
    b: Builder, op: str, shape: list[int], weights: list[int], poison: float, **attributes: Any
) -> None:
    """Poisons one pixel. No weight is 0, so an output changes if and only if it reads that."""
    x = floats(b.rng.uniform(-1, 1, shape))
    x[(0, slice(None), *(b.between(0, size - 1) for size in shape[2:]))] = poison
    filters = floats(b.rng.uniform(0.01, 0.05, weights))
    agree(b.model(b.node(op, b.input(x), filters, **attributes)), b.feeds, takes=[op], atol=1e-4)


@POISONS
@pytest.mark.parametrize(("channels", "side"), [(64, 24), (32, 57), (128, 14)])
def test_a_deep_3x3_convolution(
    rng: np.random.Generator, poison: float, channels: int, side: int
) -> None:
    shape, weights = [1, channels, side, side], [channels, channels, 3, 3]
    assert_stays_in_window(Builder(rng), "Conv", shape, weights, poison, pads=[1] * 4)


@POISONS
@pytest.mark.parametrize(
    ("shape", "weights", "attributes"),
    [
        ([1, 3, 20, 40], [1, 3, 3, 3], {}),
        ([1, 16, 20, 40], [3, 16, 5, 5], {"pads": [2] * 4}),
        ([1, 8, 20, 40], [8, 2, 3, 3], {"group": 4}),
        ([1, 8, 20, 40], [8, 1, 3, 3], {"group": 8, "dilations": [2, 2]}),
        ([1, 4, 300], [2, 4, 7], {"strides": [2]}),
        ([1, 64, 300], [64, 64, 3], {"pads": [1, 1]}),
    ],
)
def test_other_convolutions(
    rng: np.random.Generator,
    poison: float,
    shape: list[int],
    weights: list[int],
    attributes: dict[str, Any],
) -> None:
    assert_stays_in_window(Builder(rng), "Conv", shape, weights, poison, **attributes)


@POISONS
@pytest.mark.parametrize("outputs", [1, 3, 16])
@pytest.mark.parametrize(("taps", "stride", "axes"), [(3, 2, 2), (4, 2, 2), (5, 3, 2), (7, 4, 1)])
def test_a_transposed_convolution(
    rng: np.random.Generator, poison: float, outputs: int, taps: int, stride: int, axes: int
) -> None:
    shape, weights = [1, 8] + [12] * axes, [8, outputs] + [taps] * axes
    strides = [stride] * axes
    assert_stays_in_window(Builder(rng), "ConvTranspose", shape, weights, poison, strides=strides)


@pytest.mark.parametrize("group", [2, 4, 8])
def test_nan_stays_in_its_group(rng: np.random.Generator, group: int) -> None:
    b = Builder(rng)
    x = b.values([1, 16, 9, 9])
    x[0, 5, 4, 4] = np.nan
    y = b.node("Conv", b.input(x), b.values([16, 16 // group, 3, 3]), group=group)
    agree(b.model(y), b.feeds, takes=["Conv"])


@pytest.mark.parametrize(("channels", "side"), [(64, 24), (32, 57)])
@pytest.mark.parametrize("rest", [0, 1e-9])
def test_a_sum_of_positive_products_has_a_root(
    rng: np.random.Generator, channels: int, side: int, rest: float
) -> None:
    b = Builder(rng)
    lit = rng.random([side, side]) < 0.03
    x = floats(np.where(lit, rng.random([1, channels, side, side]), rest))
    y = b.node("Conv", b.input(x), floats(rng.random([channels, channels, 3, 3])), pads=[1] * 4)
    model = b.model(b.node("Sqrt", y))
    agree(model, b.feeds, takes=["Conv"], rtol=1e-3, atol=0)
    dark = ~np.lib.stride_tricks.sliding_window_view(np.pad(lit, 1), (3, 3)).any((2, 3))
    for session in every_session(model):
        assert (session.run(None, b.feeds)[0][..., dark] == 0).all() == (rest == 0)


def nearest(b: Builder, x: str, sizes: list[int], transform: str, rounding: str) -> str:
    attributes = {"coordinate_transformation_mode": transform, "nearest_mode": rounding}
    return b.node("Resize", x, "", "", integers(sizes), **attributes)


@EXACT_TIES
def test_a_tie_between_nearest_pixels(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x = b.input(floats([[[range(7)]]]))
    y = nearest(b, x, [1, 1, 1, 2], "asymmetric", "round_prefer_ceil")
    agree(b.model(y), b.feeds, literal=[[[[0, 4]]]])


@EXACT_TIES
@pytest.mark.parametrize("rounding", ["round_prefer_ceil", "round_prefer_floor", "floor", "ceil"])
@pytest.mark.parametrize(
    "transform", ["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"]
)
def test_nearest_pixels_at_every_small_ratio(
    rng: np.random.Generator, transform: str, rounding: str
) -> None:
    b = Builder(rng)
    x = b.input(b.values([1, 1, 1, 1]))
    model = b.model(*(nearest(b, x, [1, 1, 1, n], transform, rounding) for n in range(1, 15)))
    agree(model, *({x: floats([[[range(size)]]])} for size in range(1, 24)))


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_window_larger_than_the_input(rng: np.random.Generator, dynamic: bool) -> None:
    b = Builder(rng)
    x = b.input(floats([[[[1, 2], [3, 4]]]]), dynamic)
    y = b.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])
    agree(b.model(y), b.feeds, literal=[[[[4]]]])


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize(("window", "stride"), [(3, 2), (5, 4), (7, 7)])
def test_a_picture_shrinks_below_the_window(
    rng: np.random.Generator, op: str, ceil_mode: int, window: int, stride: int
) -> None:
    b = Builder(rng)
    x = b.input(b.values([1, 8, 9, 9]))
    y = b.node("Conv", x, b.values([8, 8, 1, 1]))
    y = b.node(op, y, kernel_shape=[window] * 2, strides=[stride] * 2, ceil_mode=ceil_mode)
    sizes = [(9, 9), (window - 1, window - 1), (9, window - stride + 1), (window - stride + 1, 9)]
    agree(b.model(y), *({x: b.values([1, 8, *size])} for size in sizes), takes=["Conv"])
