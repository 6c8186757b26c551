"""Opens a model on each contender: the plugin, the CPU provider, and perhaps a rival build."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Feeds: TypeAlias = dict[str, Array]
Job: TypeAlias = Callable[[], Any]

PROVIDER = "QuoinExecutionProvider"


@cache
def devices_of(plugin: Path) -> list[Any]:
    """Two builds have the same provider's name, so each is known by the devices that it adds."""
    known = len(ort.get_ep_devices())
    ort.register_execution_provider_library(f"quoin{known}", str(plugin))
    devices = [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]
    return [device for device in devices if device.ep_metadata["library_path"] == str(plugin)]


@dataclass(frozen=True)
class Contender:
    plugin: Path | None  # None for the CPU provider.
    threads: int
    options: dict[str, str]

    def load(self) -> list[Any]:
        ort.set_default_logger_severity(3)
        return devices_of(self.plugin.resolve()) if self.plugin else []

    def open(self, model: Path) -> ort.InferenceSession:
        options = ort.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        # Otherwise an idle session's pool spins on the cores that another one is using.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if devices := self.load():
            given = {"max_threads": str(self.threads), **self.options}
            options.add_provider_for_devices(devices, given)
        return ort.InferenceSession(model, options, enable_fallback=0)


def partitions(session: ort.InferenceSession) -> int:
    return sum(part.ep_name == PROVIDER for part in session.get_provider_graph_assignment_info())


def saved_runs(model: Path) -> list[Feeds]:
    """MODEL.npz, and then MODEL.1.npz and so on."""
    first = model.with_suffix(".npz")
    saved = [dict(np.load(first)) if first.exists() else {}]
    while (more := model.with_suffix(f".{len(saved)}.npz")).exists():
        saved.append(dict(np.load(more)))
    return saved


def completed(
    saved: list[Feeds], session: ort.InferenceSession, sizes: dict[str, int]
) -> list[Feeds]:
    """The Python package makes up the inputs that are missing."""
    if all(item.name in given for item in session.get_inputs() for given in saved):
        return saved
    sys.path.append(str(Path(__file__).resolve().parents[2] / "integrations/onnxruntime/python"))
    inputs = importlib.import_module("quoin_onnxruntime.inputs")
    return [inputs.make_up(session.get_inputs(), given, sizes) for given in saved]
