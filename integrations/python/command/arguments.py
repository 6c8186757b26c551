"""The arguments that every command takes, and the files that they name."""

import argparse
import math
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .failures import Failure, explained


def make_parser(package: str, description: str | None, model: str) -> argparse.ArgumentParser:
    """`model` is how the usage shows the first argument."""
    parser = argparse.ArgumentParser(prog=f"python -m {package}", description=description)
    add = parser.add_argument
    add("model", type=Path, metavar=model)
    add("inputs", type=Path, nargs="?", metavar="INPUTS.npz", help="any left out are made up")
    add("--threads", type=int, default=0, help="default: one for each core")
    add("--seconds", type=float, default=3, help="how long to race (default: 3)")
    add("--max-level", metavar="LEVEL", help="Quoin's highest instruction set, such as avx2")
    add("--bf16", action="store_true", help="let float products round to bf16")
    add("--plugin", type=Path, metavar="FILE", help="another build of the plugin")
    return parser


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    arguments = parser.parse_intermixed_args()
    if not 0 <= arguments.threads <= 1024:
        parser.error("--threads must be from 0 to 1024")
    if not 0 <= arguments.seconds < math.inf:
        parser.error("--seconds must be finite and not negative")
    return arguments


def require_files(*paths: Path | None) -> None:
    for path in paths:
        if path is not None and not os.path.isfile(path):
            raise Failure(f"{path}: " + ("not a file" if os.path.exists(path) else "no such file"))


def read_inputs(path: Path | None) -> dict[str, NDArray[Any]]:
    if path is None:
        return {}
    if not zipfile.is_zipfile(path):
        raise Failure(f"{path} is not a .npz file, as numpy.savez writes")
    with explained(f"cannot read {path}"), np.load(path) as arrays:
        return dict(arrays)
