"""Tests of the installed wheel. They run in a folder that write_models.py has filled."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
import pytest
from quoin_onnxruntime import PROVIDER, InferenceSession, library_path, register
from quoin_onnxruntime.inputs import make_up
from quoin_onnxruntime.options import entry

CPU, AZURE = "CPUExecutionProvider", "AzureExecutionProvider"
MODEL = "convolutions.onnx"
FEEDS = {"x": np.random.default_rng(0).normal(size=(2, 3, 9, 7)).astype(np.float32)}


def command(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    line = [sys.executable, "-m", "quoin_onnxruntime", "--seconds", "0", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def test_the_plugin_is_the_installed_one() -> None:
    assert Path(library_path()).is_relative_to(os.path.realpath(sys.prefix))


def test_quoin_takes_the_whole_model_and_agrees() -> None:
    options = ort.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    ours = InferenceSession(MODEL, options).run(None, FEEDS)
    np.testing.assert_array_equal(ours, ort.InferenceSession(MODEL).run(None, FEEDS))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"providers": [CPU]},
        {"providers": [CPU], "provider_options": [{}]},
        {"providers": [(PROVIDER, {"max_level": "scalar"})]},
    ],
)
def test_quoin_comes_first_silently(
    arguments: dict[str, Any], capfd: pytest.CaptureFixture[str]
) -> None:
    session = InferenceSession(Path("decoder.onnx").read_bytes(), **arguments)
    assert isinstance(session, ort.InferenceSession)
    assert session.get_providers() == [PROVIDER, CPU]
    assert capfd.readouterr() == ("", "")


def options_at(log_level: int) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.log_severity_level = log_level
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    return options


def nodes_on(session: ort.InferenceSession) -> set[str]:
    return {part.ep_name for part in session.get_provider_graph_assignment_info()}


def quoin_option(session: ort.InferenceSession, name: str) -> str | None:
    """A plugin that was added through the session's options has its own among them."""
    held = entry(session.get_session_options(), f"ep.{PROVIDER.lower()}.{name}")
    return session.get_provider_options()[PROVIDER].get(name, held)


# At level 1, and at any level in ONNX Runtime 1.24, Quoin cannot be given by name.
EITHER_WAY = pytest.mark.parametrize("log_level", [1, 3])


@EITHER_WAY
def test_quoin_never_stands_behind_the_cpu_provider(log_level: int) -> None:
    register()
    for providers in (ort.get_available_providers(), [CPU, PROVIDER]):
        session = InferenceSession(MODEL, options_at(log_level), providers)
        assert nodes_on(session) == {PROVIDER}
        assert session.get_providers()[-2:] == [PROVIDER, CPU]


@EITHER_WAY
def test_providers_override_those_of_the_options(log_level: int) -> None:
    options = options_at(log_level)
    options.add_provider(CPU, {})
    with pytest.warns(UserWarning, match="Specified 'providers'"):
        session = InferenceSession(MODEL, options, [(PROVIDER, {"max_level": "scalar"})])
    assert nodes_on(session) == {PROVIDER} and quoin_option(session, "max_level") == "scalar"


@EITHER_WAY
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("held", [[CPU], [PROVIDER], [CPU, PROVIDER], [AZURE, CPU]])
def test_without_providers_those_of_the_options_apply(log_level: int, held: list[str]) -> None:
    register()
    options = options_at(log_level)
    for name in held:
        if name == PROVIDER:
            devices = [device for device in ort.get_ep_devices() if device.ep_name == name]
            options.add_provider_for_devices(devices, {"max_level": "scalar"})
        else:
            options.add_provider(name, {})
    session = InferenceSession(MODEL, options)
    assert session.get_providers() == [AZURE] * (AZURE in held) + [PROVIDER, CPU]
    assert nodes_on(session) == {PROVIDER}
    assert quoin_option(session, "max_level") == ("scalar" if PROVIDER in held else None)


@EITHER_WAY
def test_a_session_leaves_its_options_as_they_were(log_level: int) -> None:
    options = options_at(log_level)
    first = InferenceSession(MODEL, options, [PROVIDER], [{"exclude_ops": "Conv"}])
    assert CPU in nodes_on(first) and not options.has_providers()
    for threads in (3, 1):
        options.intra_op_num_threads = threads
        session = InferenceSession(MODEL, options)
        assert nodes_on(session) == {PROVIDER}
        assert quoin_option(session, "max_threads") == str(threads)
    assert ort.InferenceSession(MODEL, options).get_providers() == [CPU]


@EITHER_WAY
def test_the_other_settings_reach_the_session(log_level: int, tmp_path: Path) -> None:
    options, weights = (
        options_at(log_level),
        ort.OrtValue.ortvalue_from_numpy(np.float32([[[[[5]]]]])),
    )
    options.add_initializer("unit", weights)
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_free_dimension_override_by_name("batch", 2)
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    session = InferenceSession("decoder.onnx", options)
    feeds = make_up(session.get_inputs(), {}, {})
    assert len(feeds["input_ids"]) == 2
    np.testing.assert_allclose(session.run(["same"], feeds)[0], 5 * feeds["volume"])
    assert [Path(session.end_profiling())] == list(tmp_path.iterdir()) and options.enable_profiling


@EITHER_WAY
def test_set_providers_takes_quoin_or_leaves_it(log_level: int) -> None:
    session = InferenceSession(MODEL, options_at(log_level))
    session.set_providers([CPU])
    assert nodes_on(session) == {CPU}
    session.set_providers([PROVIDER, CPU], [{"max_level": "scalar"}, {}])
    assert nodes_on(session) == {PROVIDER} and quoin_option(session, "max_level") == "scalar"


@EITHER_WAY
def test_the_first_of_two_entries_counts(log_level: int) -> None:
    providers = [(PROVIDER, {"max_threads": 3}), (PROVIDER, {"max_threads": 5})]
    with pytest.warns(UserWarning, match="Duplicate provider"):
        session = InferenceSession(MODEL, options_at(log_level), providers)
    assert quoin_option(session, "max_threads") == "3"


@EITHER_WAY
def test_a_missing_provider_is_a_warning_and_an_unknown_one_an_error(log_level: int) -> None:
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = InferenceSession(MODEL, options_at(log_level), ["CUDAExecutionProvider", CPU])
    assert session.get_providers() == [PROVIDER, CPU]
    with pytest.warns(UserWarning), pytest.raises(RuntimeError, match="Unknown Provider Type"):
        InferenceSession(MODEL, options_at(log_level), ["Unheard"])


@pytest.mark.parametrize(
    "arguments",
    [
        ({CPU}, None),
        ([[CPU, {}]], None),
        ([(CPU, None)], None),
        ([CPU], [{}, {}]),
        ([CPU], {}),
        ([CPU], ["fast"]),
        ([(CPU, {})], [{}]),
    ],
)
def test_bad_providers_get_onnx_runtimes_error(arguments: tuple[Any, Any]) -> None:
    with pytest.raises(ValueError) as theirs:
        ort.InferenceSession(MODEL, None, *arguments, enable_fallback=False)
    with pytest.raises(ValueError) as ours:
        InferenceSession(MODEL, None, *arguments)
    assert str(ours.value) == str(theirs.value)


def test_the_session_logs_the_reasons(capfd: pytest.CaptureFixture[str]) -> None:
    options = ort.SessionOptions()
    options.log_severity_level = 1
    InferenceSession("decoder.onnx", options)
    assert "Quoin leaves Conv" in capfd.readouterr().err


def test_a_bad_option_is_an_error() -> None:
    with pytest.raises(Exception, match="max_level"):
        InferenceSession(MODEL, providers=[(PROVIDER, {"max_level": "avx3"})])


def test_the_command_races_made_up_inputs() -> None:
    result = command(MODEL, "--dim", "height=8", "--threads", "2")
    assert (result.returncode, result.stderr) == (0, "")
    for text in ("2 Conv", "[batch=1, 3, height=8, width=224]", "y: identical", "On 2 threads"):
        assert text in result.stdout


def test_the_command_gives_reasons_and_completes_given_inputs(tmp_path: Path) -> None:
    np.savez(tmp_path / "ids.npz", input_ids=np.ones((2, 5), np.int64))
    result = command("decoder.onnx", tmp_path / "ids.npz", "--dim", "past=4")
    assert result.returncode == 0, result.stderr
    assert "attention_mask: int64 [batch=2, total=9], made up" in result.stdout
    (line,) = [line for line in result.stdout.splitlines() if "1 Conv" in line]
    assert "no reason" not in line and ": " in line


@pytest.mark.parametrize("model", ["decoder.onnx", "genai.onnx"])
def test_the_command_times_a_prompt_and_a_token(model: str) -> None:
    result = command(model)
    assert result.returncode == 0, result.stderr
    prompt, token = result.stdout.split("Inputs of one token after 512")
    assert "Inputs of a prompt of 64 tokens" in prompt and "=513], made up" in token
    assert "speed-up" in prompt and "speed-up" in token
    assert ("kv_cache_dim=32]" in token) == (model == "genai.onnx")


def test_the_command_times_only_the_step_that_was_asked_for() -> None:
    result = command("genai.onnx", "--dim", "sequence_length=1", "--dim", "past_sequence_length=9")
    assert "one token after 9" in result.stdout and result.stdout.count("speed-up") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.onnx"], "missing.onnx: no such file"),
        (["."], "not a file"),
        ([__file__], "cannot load"),
        ([MODEL, MODEL], "not a .npz file"),
        ([MODEL, "--dim", "depth=2"], "no axis is named 'depth'"),
        ([MODEL, "--max-level", "avx3"], "max_level"),
        (["decoder.onnx", "--dim", "total=3"], "does not run on these inputs"),
    ],
)
def test_a_failure_is_one_line(arguments: list[str], cause: str) -> None:
    result = command(*arguments)
    assert result.returncode == 1
    assert cause in result.stderr and result.stderr.count("\n") == 1


@dataclass
class Described:
    name: str
    type: str
    shape: list[int | str | None]


@pytest.mark.parametrize(
    ("name", "axes", "shape"),
    [
        ("image", [None, None, None, None], (1, 3, 224, 224)),
        ("image", ["n", "unk_1", "unk_2", 3], (1, 224, 224, 3)),
        ("input_values", ["batch_size", "sequence_length"], (1, 16000)),
        ("features", ["batch", 80, "frames"], (1, 80, 64)),
        ("scalar", [], ()),
    ],
)
def test_free_axes_get_likely_sizes(
    name: str, axes: list[int | str | None], shape: tuple[int, ...]
) -> None:
    assert make_up([Described(name, "tensor(float)", axes)], {}, {})[name].shape == shape


def test_a_step_of_decoding_is_consistent() -> None:
    inputs = [
        Described("attention_mask", "tensor(int64)", ["batch", "past + 1"]),
        Described("position_ids", "tensor(int64)", ["batch", "new"]),
        Described("past_key_values.0.key", "tensor(float16)", ["batch", 2, "past", 8]),
        Described("input_ids", "tensor(int64)", ["batch", "new"]),
        Described("use_cache_branch", "tensor(bool)", [1]),
    ]
    feeds = make_up(inputs, {}, {"new": 1, "past": 6})
    assert feeds["attention_mask"].tolist() == [[1] * 7]
    assert feeds["position_ids"].tolist() == [[6]]
    assert feeds["use_cache_branch"].tolist() == [True]
    assert make_up(inputs, {}, {})["past_key_values.0.key"].shape == (1, 2, 0, 8)
