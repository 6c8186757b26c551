"""The peers outside ONNX Runtime: LiteRT on XNNPACK, and OpenVINO."""

import importlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from contenders import Array, Feeds, Job


def litert_job(path: Path, feeds: Feeds, threads: int) -> Job:
    """For a model of one NCHW image, which LiteRT takes as NHWC."""
    interpreter = importlib.import_module("ai_edge_litert.interpreter").Interpreter(
        str(path), num_threads=threads
    )
    interpreter.allocate_tensors()
    image = next(iter(feeds.values())).transpose(0, 2, 3, 1)
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
    return interpreter.invoke


class OpenVino:
    """Runs as a session of ONNX Runtime does. Left to itself, OpenVINO uses bf16 where it can."""

    def __init__(self, model: Path, threads: int, held_to_f32: bool) -> None:
        config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
        # Pinning would also tie down the calling thread, which the other contenders share.
        config["ENABLE_CPU_PINNING"] = False
        config["ENABLE_HYPER_THREADING"] = True
        if held_to_f32:
            config["INFERENCE_PRECISION_HINT"] = "f32"
        compiled = importlib.import_module("openvino").Core().compile_model(model, "CPU", config)
        self.request = compiled.create_infer_request()
        self.inputs = {name for item in compiled.inputs for name in item.names}

    def infer(self, feeds: Feeds) -> list[Array]:
        """Copies nothing, so the next call overwrites the results."""
        used = {name: value for name, value in feeds.items() if name in self.inputs}
        return list(self.request.infer(used, share_inputs=True, share_outputs=True).values())

    def run(self, _: None, feeds: Feeds) -> list[Array]:
        return [result.copy() for result in self.infer(feeds)]


def try_openvino(model: Path, feeds: Feeds, threads: int, held_to_f32: bool) -> None:
    OpenVino(model, threads, held_to_f32).infer(feeds)


def open_openvino(model: Path, feeds: Feeds, threads: int, held_to_f32: bool) -> OpenVino | None:
    """None if it fails. It crashes on some 8-bit networks, so another process tries it first."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            process.submit(try_openvino, model, feeds, threads, held_to_f32).result()
        except RuntimeError as error:  # A broken pool is one too.
            print(f"{model}: OpenVINO fails:", *str(error).split()[-30:], file=sys.stderr)
            return None
    return OpenVino(model, threads, held_to_f32)
