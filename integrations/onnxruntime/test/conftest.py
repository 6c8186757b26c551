"""Loads the plugin, and gives each test a seeded generator."""

import os
import zlib

import numpy as np
import onnxruntime as ort
import pytest

SEED = int(os.environ.get("QUOIN_SEED", "1"))


def pytest_report_header() -> str:
    return f"ONNX Runtime {ort.__version__}, QUOIN_SEED={SEED}"


@pytest.fixture(scope="session", autouse=True)
def _plugin() -> None:
    ort.register_execution_provider_library("quoin", os.environ["QUOIN_ONNXRUNTIME_PLUGIN"])


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> np.random.Generator:
    """Depends on the test's name, so a case fails in the same way when it is run alone."""
    return np.random.default_rng([SEED, zlib.crc32(request.node.name.encode())])
