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
from quoin_onnxruntime import PROVIDER, InferenceSession, library_path
from quoin_onnxruntime.inputs import make_up

CPU = "CPUExecutionProvider"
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


def test_options_serve_again_and_set_the_threads() -> None:
    options = ort.SessionOptions()
    for threads in (3, 3, 1):
        options.intra_op_num_threads = threads
        session = InferenceSession(MODEL, options)
        if options.has_providers():  # ONNX Runtime 1.24 keeps a plugin's options there.
            held = session.get_session_options()
            given = held.get_session_config_entry(f"ep.{PROVIDER.lower()}.max_threads")
        else:
            given = session.get_provider_options()[PROVIDER]["max_threads"]
        assert given == str(threads)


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
