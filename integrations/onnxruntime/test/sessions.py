"""Sessions with and without the plugin."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnxruntime as ort
from numpy.typing import NDArray

PROVIDER = "QuoinExecutionProvider"
Array: TypeAlias = NDArray[Any]
Feeds = dict[str, Array]


def on_quoin(
    model: onnx.ModelProto | Path,
    fallback: bool = False,
    log_level: int = 3,
    options: ort.SessionOptions | None = None,
    **provider_options: str,
) -> ort.InferenceSession:
    """Without `fallback`, this fails unless Quoin takes every node."""
    options = options or ort.SessionOptions()
    options.intra_op_num_threads = 2
    options.log_severity_level = log_level
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "0" if fallback else "1")
    devices = [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]
    options.add_provider_for_devices(devices, provider_options)
    source = model if isinstance(model, Path) else model.SerializeToString()
    return ort.InferenceSession(source, options, enable_fallback=False)


def reference(model: onnx.ModelProto, feeds: Feeds) -> list[Array]:
    """The CPU provider with no fusion, so that it runs a QDQ group in float, node by node."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return list(ort.InferenceSession(model.SerializeToString(), options).run(None, feeds))


def parts(session: ort.InferenceSession, provider: str = PROVIDER) -> list[list[str]]:
    """The operators in each of the provider's parts of the graph."""
    return [
        sorted(node.op_type for node in part.get_nodes())
        for part in session.get_provider_graph_assignment_info()
        if part.ep_name == provider
    ]


def host_ops(session: ort.InferenceSession) -> list[str]:
    return sorted(op for part in parts(session, "CPUExecutionProvider") for op in part)


def assert_same(actual: list[Array], expected: list[Array], tolerance: float = 0) -> None:
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, strict=True)


def check(
    model: onnx.ModelProto, feeds: Feeds, tolerance: float = 0, fallback: bool = False
) -> ort.InferenceSession:
    """Winograd's fractions would spoil float results that are otherwise exact."""
    session = on_quoin(model, fallback, f32_winograd="0")
    assert_same(session.run(None, feeds), reference(model, feeds), tolerance)
    return session
