"""The option `bf16`. The C++ tests say on which CPUs it must have an effect."""

from pathlib import Path

import numpy as np
import pytest
from builder import Builder
from sessions import assert_same, on_quoin, reference


@pytest.mark.parametrize(
    ("op", "shape", "weight_shape"),
    [
        ("MatMul", [5, 32], [32, 24]),
        ("Conv", [1, 32, 4, 4], [24, 32, 1, 1]),
        ("ConvTranspose", [1, 32, 4, 4], [32, 24, 1, 1]),
    ],
)
def test_rounds_only_when_asked(
    tmp_path: Path, op: str, shape: list[int], weight_shape: list[int]
) -> None:
    b = Builder(np.random.default_rng(0))
    x = b.input(b.values(shape))
    model = b.model(b.node(op, x, b.values(weight_shape)))
    # bf16 holds the builder's values, and these round to them.
    feeds = {x: b.feeds[x] * np.float32(1 + 2**-10)}
    plain = on_quoin(model).run(None, feeds)
    assert_same(plain, reference(model, feeds), 1e-4)

    profile = tmp_path / "profile.tsv"
    ours = on_quoin(model, bf16="1", profile_file=str(profile)).run(None, feeds)
    assert_same(ours, reference(model, b.feeds) if "bf16" in profile.read_text() else plain)

    capped = [on_quoin(model, bf16=on, max_level="scalar").run(None, feeds) for on in "01"]
    assert_same(capped[0], capped[1])
