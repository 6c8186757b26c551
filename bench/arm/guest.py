"""Runs under qemu, and has blocks.c record one inference of each job.

    guest.py PLUGIN RECORDING (ENGINE MODEL STEM)...

blocks.c writes to RECORDING, which becomes STEM.blocks. One process takes many jobs, since the
imports are slow.
"""

import contextlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

MARKER = 0x51554F49  # As in blocks.c.


def mark(start: int) -> None:
    with contextlib.suppress(OSError):
        os.lseek(MARKER, start, 0)


def load_onnx(model: Path, plugin: str | None) -> Callable[[], object]:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if plugin:
        name = "QuoinExecutionProvider"
        if all(device.ep_name != name for device in ort.get_ep_devices()):
            ort.register_execution_provider_library("quoin", plugin)
        devices = [device for device in ort.get_ep_devices() if device.ep_name == name]
        options.add_provider_for_devices(devices, {"max_threads": "1"})
    session = ort.InferenceSession(str(model), options, enable_fallback=0)
    inputs = dict(np.load(model.with_suffix(".npz")))
    return lambda: session.run(None, inputs)


def load_litert(model: Path) -> Callable[[], object]:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=str(model), num_threads=1)
    interpreter.allocate_tensors()
    for tensor in interpreter.get_input_details():
        values = np.random.default_rng(0).random(tensor["shape"])
        scale = 1 if tensor["dtype"] == np.float32 else 127
        interpreter.set_tensor(tensor["index"], (values * scale).astype(tensor["dtype"]))
    return lambda: interpreter.invoke()


def main() -> None:
    plugin, recording, *jobs = sys.argv[1:]
    for engine, model, stem in zip(jobs[::3], jobs[1::3], jobs[2::3], strict=True):
        if engine == "litert":
            run = load_litert(Path(model))
        else:
            run = load_onnx(Path(model), plugin if engine == "quoin" else None)
        run()  # The first one plans and allocates.
        mark(1)
        run()
        mark(0)
        Path(f"{stem}.maps").write_text(Path("/proc/self/maps").read_text())
        os.replace(recording, f"{stem}.blocks")


if __name__ == "__main__":
    main()
