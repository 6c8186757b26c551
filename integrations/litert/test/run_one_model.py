"""Runs one int8 model on Quoin and on LiteRT's kernels: run_one_model.py MODEL."""

import sys
from pathlib import Path

import numpy as np
from tflite_runs import Delegated, assert_agrees

content = Path(sys.argv[1]).read_bytes()
ours = Delegated(content, num_threads=2)
assert not ours.left and len(ours.parts) == 1, ours.left
(given,) = ours.interpreter.get_input_details()
codes = np.random.default_rng(0).integers(-128, 128, given["shape"], "i1")
assert_agrees(ours, content, [codes], codes=2)
assert np.array_equal(ours(codes), Delegated(content, max_level="scalar")(codes))
