"""A later opset may change what an operator means, so its new versions stay with the host."""

from collections.abc import Callable

import numpy as np
import pytest
from agreement import RELEASE, agree, in_opset
from builder import Builder
from onnx import TensorProto
from sessions import host_ops, on_quoin

NEWEST_KNOWN = 27  # The last opset that the plugin was written for.

# Operators that the plugin takes, and that the next opset defines anew.
REDEFINED: dict[str, Callable[[Builder, str], str]] = {
    "SpaceToDepth": lambda b, x: b.node("SpaceToDepth", x, blocksize=2),
    "DepthToSpace": lambda b, x: b.node("DepthToSpace", x, blocksize=2),
    "Cast": lambda b, x: b.node("Cast", b.node("Shape", x), to=TensorProto.FLOAT),
}

pytestmark = pytest.mark.skipif(RELEASE < (1, 32), reason="the host has no newer opset")


def convolution(b: Builder) -> str:
    return b.node("Conv", b.input(b.values([1, 32, 6, 6])), b.values([32, 32, 3, 3]))


@pytest.mark.parametrize("op", REDEFINED)
def test_a_node_of_a_newer_opset_is_left(
    rng: np.random.Generator, capfd: pytest.CaptureFixture[str], op: str
) -> None:
    b = Builder(rng)
    model = in_opset(NEWEST_KNOWN + 1, b.model(REDEFINED[op](b, convolution(b))))
    assert op in host_ops(on_quoin(model, fallback=True, log_level=1))
    lines = [line for line in capfd.readouterr().err.splitlines() if f"Quoin leaves {op} " in line]
    assert lines and all("opset" in line for line in lines)
    agree(model, b.feeds)


def test_a_newer_attribute_is_not_ignored(rng: np.random.Generator) -> None:
    b = Builder(rng)
    y = b.node("SpaceToDepth", convolution(b), blocksize=2, mode="CRD")
    agree(in_opset(NEWEST_KNOWN + 1, b.model(y)), b.feeds)
