"""The installed Python package and its command."""

import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import quoin_litert
from tflite_forms import convert
from tflite_net import Net, run, write
from tflite_runs import assert_close, reference
from tflite_samples import image_network


@pytest.fixture
def model(tmp_path: Path) -> Path:
    net = image_network(Net(), signature=(-1, -1, -1, 3))
    net.add("SIGN", *net.feeds)
    path = tmp_path / "model.tflite"
    path.write_bytes(write(convert(net, "f32")))
    return path


def command(*arguments: Any) -> subprocess.CompletedProcess[str]:
    words = [sys.executable, "-m", "quoin_litert", "--seconds", "0", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, check=False)


def test_interpreter_takes_literts_arguments(model: Path) -> None:
    x, log = np.ones((1, 48, 48, 3), "f"), model.with_name("log")
    want = run(reference(model.read_bytes()), [x])[0]
    given = {"placement_file": log, "f32_winograd": False, "bf16": False}
    for interpreter in (
        quoin_litert.Interpreter(model, None, None, 2, quoin_options=given),
        quoin_litert.Interpreter(model_content=model.read_bytes(), quoin_options=given),
    ):
        assert_close(run(interpreter, [x])[0], want)
    assert log.read_text().count("0\tCONV_2D\tQuoin\tpart 1\n1\t") == 2


@pytest.mark.filterwarnings("ignore:.*preserve_all_tensors")
def test_inner_tensors_can_still_be_preserved(model: Path) -> None:
    log = model.with_name("log")
    quoin_litert.Interpreter(
        model, experimental_preserve_all_tensors=True, quoin_options={"placement_file": log}
    )
    assert not log.exists()


def test_command(model: Path) -> None:
    done = command(model, "--threads", 2, "--bf16")
    assert (done.returncode, done.stderr) == (0, "")
    assert "On Quoin: 20 nodes in 1 part" in done.stdout
    assert "1 SIGN: Quoin lacks this operator" in done.stdout
    assert "t0: float32 [1, 224, 224, 3], made up" in done.stdout
    assert re.search(r"On 2 threads: Quoin .* LiteRT .* speed-up \d", done.stdout)
    np.savez(model.with_name("in.npz"), t0=np.ones((2, 9, 9, 3), "f"))
    assert "t0: float32 [2, 9, 9, 3]\n" in command(model, model.with_name("in.npz")).stdout


def test_command_names_the_cause(model: Path) -> None:
    np.savez(wrong := model.with_name("in.npz"), x=np.ones(3))
    for arguments, cause in (
        ([model.with_name("none")], "no such file"),
        ([wrong], "LiteRT cannot load"),
        ([model, wrong], "no input is named 'x'"),
        ([model, "--max-level", "avx3"], "avx3"),
    ):
        done = command(*arguments)
        assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1
