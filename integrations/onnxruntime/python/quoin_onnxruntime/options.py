"""Reads and copies ONNX Runtime's SessionOptions."""

import os
from pathlib import Path

import onnxruntime as ort
from onnxruntime.capi import _pybind_state

# ir_version: 7, opset_import: {version: 13}, graph: {name: "g"}
_EMPTY_MODEL = b"\x08\x07\x42\x02\x10\x0d\x3a\x03\x12\x01g"


def entry(options: ort.SessionOptions, key: str) -> str | None:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:
        return None


def thread_count(options: ort.SessionOptions) -> int:
    """The size of the session's pool. ONNX Runtime's default is a thread for each core."""
    if options.intra_op_num_threads > 0:
        return int(options.intra_op_num_threads)
    try:
        lists = Path("/sys/devices/system/cpu").glob("cpu*/topology/thread_siblings_list")
        cores = len({path.read_text() for path in lists})
    except OSError:
        cores = 0
    return cores or os.cpu_count() or 1


def copy_without_providers(options: ort.SessionOptions) -> ort.SessionOptions | None:
    """The copy lacks libraries of custom operators too. None if no copy can be made.

    Only a session can copy options. This one is never initialized, so it reads and writes nothing.
    """
    if entry(options, "session.load_model_format") == "ORT":
        return None
    profiles, options.enable_profiling = options.enable_profiling, False  # It would start a file.
    try:
        copy = _pybind_state.InferenceSession(options, _EMPTY_MODEL, False, False).session_options
    finally:
        options.enable_profiling = profiles
    copy.enable_profiling = profiles
    return copy
