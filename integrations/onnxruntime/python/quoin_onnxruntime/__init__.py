"""Quoin as an execution provider of ONNX Runtime.

`InferenceSession` stands in for ONNX Runtime's own. To see what it does for a model, run
`python -m quoin_onnxruntime MODEL.onnx`.
"""

import os
import threading
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnxruntime as ort
from onnxruntime.capi.onnxruntime_inference_collection import check_and_normalize_provider_args

from .options import copy_without_providers, entry, thread_count

__all__ = ["PROVIDER", "InferenceSession", "library_path", "register"]

PROVIDER = "QuoinExecutionProvider"
_CPU = "CPUExecutionProvider"
_OPTION_PREFIX = f"ep.{PROVIDER.lower()}."
_VERBOSE, _INFO = 0, 1  # ONNX Runtime's log levels.
_OVERRIDDEN = "Specified 'providers' take the place of those that the SessionOptions hold."
_NEEDS_CUSTOM_OPERATORS = "is not a registered function/op"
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

    To place Quoin earlier or to give it options, name `PROVIDER` among the providers.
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
        # Otherwise one failed run moves the session to the CPU provider for good.
        kwargs.setdefault("enable_fallback", False)
        given = _by_name(providers, provider_options)
        if given or not options.has_providers():
            super().__init__(path_or_bytes, options, _with_quoin(given, options), **kwargs)
            return
        # The options' own providers apply, and only a session can tell which those are.
        super().__init__(path_or_bytes, options, **kwargs)
        names, held = self.get_providers(), self.get_provider_options()
        if PROVIDER not in names[: names.index(_CPU)]:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Specified 'providers'")
                chosen = _with_quoin({name: held[name] for name in names}, options)
                super().__init__(path_or_bytes, options, chosen, **kwargs)

    def _create_inference_session(self, providers: Any, provider_options: Any, *rest: Any) -> None:
        """ONNX Runtime calls this for `set_providers` too."""
        create = super()._create_inference_session
        options, given = self._sess_options_initial, _by_name(providers, provider_options)
        by_name = PROVIDER in ort.get_available_providers()
        # A provider that is given by name logs to the process's logger, not to the session's.
        wants_reasons = options.log_severity_level in (_VERBOSE, _INFO)
        if PROVIDER not in given or (by_name and not wants_reasons):
            create(providers, provider_options, *rest)
            return
        if options.has_providers():
            warnings.warn(_OVERRIDDEN, stacklevel=4)
        # Options can never be rid of a provider, so the caller's are left as they are.
        if (copy := copy_without_providers(options)) is not None:
            self._sess_options = _add_to_options(given, copy)
            try:
                create(None, None, *rest)
                return
            except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
                self._sess_options = options
                if _NEEDS_CUSTOM_OPERATORS not in str(error):
                    raise
        if by_name:
            create(providers, provider_options, *rest)
        else:
            _add_to_options(given, options)
            create(None, None, *rest)


def _devices(name: str = PROVIDER) -> list[Any]:
    return [device for device in ort.get_ep_devices() if device.ep_name == name]


def _by_name(
    providers: Sequence[_Provider] | None, provider_options: Sequence[dict[Any, Any]] | None
) -> _Providers:
    """By ONNX Runtime's own rules, with its errors and warnings."""
    available = list(dict.fromkeys([*ort.get_available_providers(), PROVIDER]))
    names, given = check_and_normalize_provider_args(providers, provider_options, available)
    return dict(zip(names, given, strict=True))


def _with_quoin(providers: _Providers, options: ort.SessionOptions) -> list[_Provider]:
    names = list(providers)
    # ONNX Runtime would add it anyway, but with a warning for every model that uses it.
    if _CPU not in names and entry(options, "session.disable_cpu_ep_fallback") != "1":
        names.append(_CPU)
    # The CPU provider leaves no node to those after it, where get_available_providers has Quoin.
    names.insert(names.index(_CPU) if _CPU in names else len(names), PROVIDER)
    chosen = {name: providers.get(name, {}) for name in names}
    if entry(options, _OPTION_PREFIX + "max_threads") is None:
        chosen[PROVIDER].setdefault("max_threads", str(thread_count(options)))
    return list(chosen.items())


def _add_to_options(providers: _Providers, options: ort.SessionOptions) -> ort.SessionOptions:
    """For sessions that cannot be given their providers by name."""
    if options.has_providers() and entry(options, _OPTION_PREFIX + "max_threads") is not None:
        # An earlier session added Quoin, and could not use a copy.
        for name, value in providers[PROVIDER].items():
            options.add_session_config_entry(_OPTION_PREFIX + name, value)
        return options
    if options.has_providers():
        providers = {PROVIDER: providers[PROVIDER]}
    for name, given in providers.items():
        is_built_in = name != PROVIDER and name in ort.get_all_providers()
        if not is_built_in and _devices(name):
            options.add_provider_for_devices(_devices(name), given)
        elif not is_built_in or name in ort.get_available_providers():
            options.add_provider(name, given)  # Which refuses a name that it has never heard of.
    return options
