"""Quoin as an execution provider of ONNX Runtime.

`InferenceSession` stands in for ONNX Runtime's own. To see what it does for a model, run
`python -m quoin_onnxruntime MODEL.onnx`.
"""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnxruntime as ort

__all__ = ["PROVIDER", "InferenceSession", "library_path", "register"]

PROVIDER = "QuoinExecutionProvider"
_CPU = "CPUExecutionProvider"
_OPTION_PREFIX = f"ep.{PROVIDER.lower()}."
_VERBOSE, _INFO = 0, 1  # ONNX Runtime's log levels.
_registering = threading.Lock()

_Provider = str | tuple[str, dict[Any, Any]]
_Providers = dict[str, dict[str, str]]  # The options of each, in order of precedence.


def library_path() -> str:
    """The plugin's file, for hosts that register it themselves."""
    folder = Path(__file__).resolve().parent
    for path in folder.glob("*quoin_onnxruntime.*"):
        return str(path)
    raise FileNotFoundError(f"{folder} holds no built plugin: run `pip install .` in the checkout")


def register(library: str | os.PathLike[str] | None = None) -> None:
    """Loads the plugin, or another build of it, unless ONNX Runtime already has one."""
    with _registering:
        if not _devices():
            path = os.path.abspath(library or library_path())
            ort.register_execution_provider_library("quoin", path)


class InferenceSession(ort.InferenceSession):
    """ONNX Runtime's session, with Quoin just ahead of the CPU provider.

    To place Quoin elsewhere or to give it options, name `PROVIDER` among the providers.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: ort.SessionOptions | None = None,
        providers: Sequence[_Provider] | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        register()
        options = sess_options or ort.SessionOptions()
        chosen = _with_quoin(_by_name(providers or [], provider_options), options)
        # Otherwise one failed run moves the session to the CPU provider for good.
        kwargs.setdefault("enable_fallback", False)
        # A provider that is given by name logs to the process's logger, not to the session's.
        wants_reasons = options.log_severity_level in (_VERBOSE, _INFO)
        by_name = PROVIDER in ort.get_available_providers() and not wants_reasons
        if by_name and not options.has_providers():
            super().__init__(path_or_bytes, options, list(chosen.items()), **kwargs)
        else:
            _add_to_options(chosen, options)
            super().__init__(path_or_bytes, options, **kwargs)


def _devices() -> list[Any]:
    return [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]


def _entry(options: ort.SessionOptions, key: str) -> str | None:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:
        return None


def _by_name(
    providers: Sequence[_Provider], provider_options: Sequence[dict[Any, Any]] | None
) -> _Providers:
    if isinstance(providers, str):
        raise ValueError("'providers' should be a list of names, not one name")
    pairs = [(each, {}) if isinstance(each, str) else each for each in providers]
    if provider_options is not None:
        if len(provider_options) != len(pairs):
            raise ValueError("'providers' and 'provider_options' should be the same length")
        pairs = [(name, given) for (name, _), given in zip(pairs, provider_options, strict=True)]
    return {name: {str(k): str(v) for k, v in given.items()} for name, given in pairs}


def _with_quoin(providers: _Providers, options: ort.SessionOptions) -> _Providers:
    names = list(providers)
    # ONNX Runtime would add it anyway, but with a warning for every model that uses it.
    if _CPU not in names and _entry(options, "session.disable_cpu_ep_fallback") != "1":
        names.append(_CPU)
    if PROVIDER not in names:
        names.insert(names.index(_CPU) if _CPU in names else len(names), PROVIDER)
    chosen = {name: providers.get(name, {}) for name in names}
    chosen[PROVIDER].setdefault("max_threads", str(_thread_count(options)))
    return chosen


def _thread_count(options: ort.SessionOptions) -> int:
    """The size of the session's pool. ONNX Runtime's default is a thread for each core."""
    if options.intra_op_num_threads > 0:
        return int(options.intra_op_num_threads)
    try:
        lists = Path("/sys/devices/system/cpu").glob("cpu*/topology/thread_siblings_list")
        cores = len({path.read_text() for path in lists})
    except OSError:
        cores = 0
    return cores or os.cpu_count() or 1


def _add_to_options(providers: _Providers, options: ort.SessionOptions) -> None:
    """For sessions that cannot be given their providers by name."""
    if options.has_providers() and _entry(options, _OPTION_PREFIX + "max_threads") is not None:
        # An earlier session added Quoin. Options can be neither copied nor rid of a provider.
        for name, value in providers[PROVIDER].items():
            if _entry(options, _OPTION_PREFIX + name) != value:
                options.add_session_config_entry(_OPTION_PREFIX + name, value)
        return
    if options.has_providers():
        providers = {PROVIDER: providers[PROVIDER]}
    for name, given in providers.items():
        if name == PROVIDER:
            options.add_provider_for_devices(_devices(), given)
        elif name in ort.get_available_providers():
            options.add_provider(name, given)
