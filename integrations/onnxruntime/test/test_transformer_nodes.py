"""ONNX's own node tests of attention, softmax, the norms and rotary embedding."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from sessions import Array, on_quoin

DATA = Path(onnx.__file__).parent / "backend/test/data/node"
PREFIXES = ["attention", "layer_normalization", "rms_normalization", "rotary_embedding", "softmax"]

# Quoin leaves bfloat16 to the host.
LEFT_OUT = re.compile("bf16")


def load(name: str) -> tuple[onnx.ModelProto, dict[str, Array], list[Array]]:
    """Without the outputs that only training or debugging wants."""
    model = onnx.load(DATA / name / "model.onnx")
    graph = model.graph

    def read(kind: str, index: int) -> Array:
        path = DATA / name / f"test_data_set_0/{kind}_{index}.pb"
        return numpy_helper.to_array(onnx.load_tensor(path))

    unwanted = {"Mean", "InvStdDev", "qk_matmul_output"}
    kept = [index for index, info in enumerate(graph.output) if info.name not in unwanted]
    del graph.output[len(kept) :]
    feeds = {info.name: read("input", index) for index, info in enumerate(graph.input)}
    return model, feeds, [read("output", index) for index in kept]


CASES = [
    folder.name
    for prefix in PREFIXES
    for folder in sorted(DATA.glob(f"test_{prefix}*"))
    if "expanded" not in folder.name
]


@pytest.mark.parametrize("name", [name for name in CASES if not LEFT_OUT.search(name)])
def test_node(name: str) -> None:
    model, feeds, expected = load(name)
    for ours, theirs in zip(on_quoin(model).run(None, feeds), expected, strict=True):
        # ONNX's float16 results were rounded after every step, and Quoin's only once.
        relative = 4e-3 if theirs.dtype == np.float16 else 1e-3
        np.testing.assert_allclose(ours, theirs, rtol=relative, atol=1e-6, strict=True)


@pytest.mark.parametrize("name", [name for name in CASES if LEFT_OUT.search(name)])
def test_left_out_node_is_not_taken(name: str) -> None:
    with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
        on_quoin(load(name)[0])


def test_every_operator_has_cases() -> None:
    assert all(any(name.startswith(f"test_{prefix}") for name in CASES) for prefix in PREFIXES)
