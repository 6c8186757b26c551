"""Runs models on the delegate that QUOIN_LITERT_DELEGATE names, and on LiteRT's own kernels."""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate
from tflite_net import Net, run, write


def delegate(**options: Any) -> Any:
    return load_delegate(os.environ["QUOIN_LITERT_DELEGATE"], options)


def reference(content: bytes) -> Interpreter:
    resolver = OpResolverType.BUILTIN_REF
    try:
        Interpreter(
            model_content=content, experimental_op_resolver_type=resolver
        ).allocate_tensors()
    except (ValueError, RuntimeError):  # ELU, CEIL, ROUND and blocks have one kernel only.
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return Interpreter(model_content=content, experimental_op_resolver_type=resolver)


class Delegated:
    """An interpreter with Quoin, and where its nodes went."""

    def __init__(self, content: bytes, num_threads: int = 1, **options: Any) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "placement")
            self.interpreter = Interpreter(
                model_content=content,
                num_threads=num_threads,
                experimental_delegates=[delegate(placement_file=path, **options)],
            )
            rows = [line.split("\t") for line in path.read_text().splitlines() if line]
        self.left = [(name, why) for _, name, host, why in rows if host == "LiteRT"]
        self.parts = {part for _, _, host, part in rows if host == "Quoin"}

    def __call__(self, *arrays: Any) -> list[Any]:
        return run(self.interpreter, arrays)


def assert_close(got: Any, want: Any, codes: int = 0, share: float = 2e-5) -> None:
    """Floats may differ by `share` of the largest, and 8-bit codes by `codes`."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if got.dtype.kind == "f":
        largest = np.abs(want[np.isfinite(want)]).max(initial=0)
        np.testing.assert_allclose(got, want, rtol=0, atol=share * largest)
    elif got.dtype.itemsize == 1:
        assert np.abs(got.astype(int) - want).max(initial=0) <= codes
    else:
        np.testing.assert_array_equal(got, want)


def assert_agrees(ours: Delegated, content: bytes, arrays: Any, **limits: Any) -> None:
    for got, want in zip(ours(*arrays), run(reference(content), arrays), strict=True):
        assert_close(got, want, **limits)


def check(net: Net, options: dict[str, Any] | None = None, **limits: Any) -> Delegated:
    """The whole net must be one part, and agree with the reference."""
    content = write(net)
    ours = Delegated(content, **options or {})
    assert not ours.left and len(ours.parts) == 1, ours.left
    assert_agrees(ours, content, net.feeds.values(), **limits)
    return ours
