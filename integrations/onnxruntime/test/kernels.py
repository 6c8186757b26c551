"""Tells which of Quoin's operators a model runs on."""

import tempfile
from pathlib import Path

import onnx
from sessions import Feeds, on_quoin


def kernels_used(model: onnx.ModelProto, feeds: Feeds) -> list[str]:
    """One entry for each step that runs an operator, without the name of the level."""
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile.tsv")
        on_quoin(model, profile_file=str(profile)).run(None, feeds)
        rows = [line.split("\t") for line in profile.read_text().splitlines()]
    return [row[5].rsplit("; ", 1)[-1].split(" ", 1)[1] for row in rows if row[5]]
