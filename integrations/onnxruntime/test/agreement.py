"""Holds the plugin, under its default options, to the CPU provider's results."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from sessions import Array, Feeds, host_ops, on_quoin, reference

RELEASE = tuple(int(number) for number in ort.__version__.split(".")[:2])
LOWEST = float(np.finfo(np.float32).min)


def floats(values: Any) -> Array:
    return np.array(values, np.float32)


def integers(values: Any) -> Array:
    return np.array(values, np.int64)


def in_opset(version: int, model: onnx.ModelProto) -> onnx.ModelProto:
    model.opset_import[0].version = version
    return model


def without_ranks(model: onnx.ModelProto) -> onnx.ModelProto:
    for given in model.graph.input:
        given.type.tensor_type.ClearField("shape")
    return model


def every_session(model: onnx.ModelProto, optimized: bool = True) -> Iterator[ort.InferenceSession]:
    """As a user opens it, then on the graph as written, then with all that Quoin can take.

    A small graph may not pay, and stay with the host. The last session still shows Quoin's result.
    """
    if optimized:
        yield on_quoin(model, fallback=True)
    for fallback in (True, False):
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            session = on_quoin(model, fallback, log_level=4, options=options)
        except Exception as error:
            if "fallback to CPU EP has been explicitly disabled" not in str(error):
                raise
        else:
            yield session


def agree(
    model: onnx.ModelProto,
    *runs: Feeds,
    literal: Any = None,
    takes: Sequence[str] = (),
    optimized: bool = True,
    rtol: float = 1e-4,
    atol: float = 1e-5,
) -> None:
    """Each session makes all the runs in turn. NaN and infinity must be in the same places.

    `literal` is the first output of the first run. `takes` are operators that must not go to the
    host, because ordinary models would lose speed. `optimized` is false where the host's own
    rewrites change the result.
    """
    expected = [reference(model, feeds) for feeds in runs]
    for session in every_session(model, optimized):
        assert not set(takes) & set(host_ops(session))
        for feeds, wanted in zip(runs, expected, strict=True):
            results = session.run(None, feeds)
            for ours, theirs in zip(results, wanted, strict=True):
                np.testing.assert_allclose(ours, theirs, rtol, atol, strict=True)
            if literal is not None and feeds is runs[0]:
                np.testing.assert_allclose(results[0], floats(literal), rtol, atol)
                assert results[0].shape == np.shape(literal)
