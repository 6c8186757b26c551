"""A quick fixed set of the graph fuzzer's seeds."""

import os
import re
import subprocess
import sys
from pathlib import Path

SEEDS = 800


def test_random_graphs_give_the_cpu_providers_results() -> None:
    plugin = os.environ["QUOIN_ONNXRUNTIME_PLUGIN"]
    command = [sys.executable, "-m", "graph_fuzz", plugin, "--seeds", f"0:{SEEDS}"]
    result = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    # A fuzzer that skips its seeds, or whose graphs stay with the host, would prove nothing.
    ((passed, taken, nodes),) = re.findall(r"(\d+) passed.* (\d+) of (\d+) nodes", result.stdout)
    assert int(passed) > 0.9 * SEEDS and int(taken) > 0.4 * int(nodes)
