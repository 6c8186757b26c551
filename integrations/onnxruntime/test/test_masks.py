"""A mask that selects is not a mask that adds, and no node of spelt attention is dropped."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from agreement import LOWEST, agree, floats
from builder import Builder


def attend(
    b: Builder, operands: list[Any], *steps: Callable[[str], str], guard: float | None = None
) -> str:
    """The keys are already transposed. `steps` change the scores, and `guard` replaces NaN."""
    q, k, v = (b.input(floats(each)) for each in operands)
    scores = b.node("MatMul", q, k)
    for step in steps:
        scores = step(scores)
    weights = b.node("Softmax", scores)
    if guard is not None:
        weights = b.node("Where", b.node("IsNaN", weights), floats(guard), weights)
    return b.node("MatMul", weights, v)


def hide(b: Builder, hidden: Any, fill: float, inverted: bool = False) -> Callable[[str], str]:
    if inverted:
        return lambda s: b.node("Where", b.input(~np.array(hidden, bool)), s, floats(fill))
    return lambda s: b.node("Where", b.input(np.array(hidden, bool)), floats(fill), s)


def add(b: Builder, mask: Any) -> Callable[[str], str]:
    return lambda scores: b.node("Add", scores, b.input(floats(mask)))


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("fill", [-np.inf, LOWEST, -1e30, -1e4])
@pytest.mark.parametrize("key", [np.nan, np.inf, 3.4e38, 1e35])
def test_a_hidden_key_is_not_read(
    rng: np.random.Generator, inverted: bool, fill: float, key: float
) -> None:
    b = Builder(rng)
    y = attend(b, [[[1]], [[1, key]], [[2], [4]]], hide(b, [[0, 1]], fill, inverted))
    agree(b.model(y), b.feeds, literal=[[2]])


@pytest.mark.parametrize("tokens", [1, 5, 70])
def test_padding_full_of_nan_is_hidden(rng: np.random.Generator, tokens: int) -> None:
    b = Builder(rng)
    q, k, v = (b.values([2, 3, *last]) / 4 for last in ([tokens, 16], [16, 150], [150, 16]))
    hidden = np.arange(150) >= np.reshape([140, 9], [2, 1, 1, 1])
    y = attend(b, [q, np.where(hidden, np.nan, k), v], hide(b, hidden, LOWEST))
    agree(b.model(y), b.feeds)


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize(
    ("first", "second"), [([1, 1], [1, 1]), ([1, 0], [0, 1]), ([1, 1], [0, 1]), ([1, 1], [0, 0])]
)
def test_keys_that_are_all_hidden_count_alike(
    rng: np.random.Generator, inverted: bool, first: list[int], second: list[int]
) -> None:
    b = Builder(rng)
    masks = (hide(b, [hidden], LOWEST, inverted) for hidden in (first, second))
    agree(b.model(attend(b, [[[1]], [[1, 5]], [[2], [4]]], *masks)), b.feeds, literal=[[3]])


def test_the_later_of_two_fills_wins(rng: np.random.Generator) -> None:
    b = Builder(rng)
    masks = hide(b, [[1, 1]], LOWEST), hide(b, [[0, 1]], -1e31)
    agree(b.model(attend(b, [[[1]], [[1, 5]], [[2], [4]]], *masks)), b.feeds, literal=[[4]])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("added", [[LOWEST, 0], [LOWEST, LOWEST], [-np.inf, 0], [np.nan, 0]])
def test_a_select_and_a_sum_keep_their_order(
    rng: np.random.Generator, order: int, added: list[float]
) -> None:
    b = Builder(rng)
    masks = [add(b, [added]), hide(b, [[1, 1]], LOWEST)][::order]
    agree(b.model(attend(b, [[[1]], [[1, 5]], [[2], [4]]], *masks)), b.feeds)


@pytest.mark.parametrize("factor", [-1, 0, 1e-38])
def test_a_factor_after_a_mask_scales_its_fill(rng: np.random.Generator, factor: float) -> None:
    b = Builder(rng)
    steps = hide(b, [[0, 1]], LOWEST), lambda scores: b.node("Mul", scores, floats(factor))
    agree(b.model(attend(b, [[[1]], [[1, 5]], [[2], [4]]], *steps)), b.feeds)


@pytest.mark.parametrize("guard", [0, 0.25])
@pytest.mark.parametrize("cause", ["NaN key", "infinite key", "NaN query", "Add", "Where"])
def test_a_guard_replaces_nan_weights(rng: np.random.Generator, guard: float, cause: str) -> None:
    b = Builder(rng)
    key = {"NaN key": np.nan, "infinite key": np.inf}.get(cause, 1)
    operands = [[[np.nan if cause == "NaN query" else 1]], [[1, key]], [[2], [4]]]
    masks = {"Add": [add(b, [[-np.inf] * 2])], "Where": [hide(b, [[1, 1]], -np.inf)]}
    y = attend(b, operands, *masks.get(cause, []), guard=guard)
    agree(b.model(y), b.feeds, literal=[[6 * guard]])


@pytest.mark.parametrize("guard", [None, 0])
@pytest.mark.parametrize("selects", [False, True])
def test_a_row_without_keys_spoils_no_other(
    rng: np.random.Generator, guard: float | None, selects: bool
) -> None:
    b = Builder(rng)
    hidden = b.values([1, 1, 40, 90]) > 2
    hidden[..., [0, 17, 39], :] = True
    mask = hide(b, hidden, -np.inf) if selects else add(b, np.where(hidden, -np.inf, 0))
    operands = [b.values([2, 2, *last]) / 4 for last in ([40, 8], [8, 90], [90, 8])]
    agree(b.model(attend(b, operands, mask, guard=guard)), b.feeds)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_hidden_value_still_meets_its_weight_of_0(rng: np.random.Generator, value: float) -> None:
    b = Builder(rng)
    y = attend(b, [[[1]], [[1, 1]], [[2, 2], [value, 4]]], hide(b, [[0, 1]], LOWEST))
    agree(b.model(y), b.feeds, literal=[[np.nan, 2]])
