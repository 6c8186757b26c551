"""Quoin as a delegate of LiteRT.

`Interpreter` stands in for LiteRT's own. To see what it does for a model, run
`python -m quoin_litert MODEL.tflite`.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ai_edge_litert import interpreter as litert

__all__ = ["Interpreter", "library_path", "load_delegate"]


def library_path() -> str:
    """The delegate's file, for programs that load it themselves."""
    folder = Path(__file__).resolve().parent
    for path in folder.glob("*quoin_litert.*"):
        return str(path)
    raise FileNotFoundError(f"{folder} holds no built delegate: install the package with pip")


def load_delegate(library: str | os.PathLike[str] | None = None, **options: Any) -> litert.Delegate:
    """The delegate with these options, from this package or from another build."""
    texts = {name: int(each) if isinstance(each, bool) else each for name, each in options.items()}
    return litert.load_delegate(os.path.abspath(library or library_path()), texts)


class Interpreter(litert.Interpreter):
    """LiteRT's interpreter, with Quoin after any other delegates and ahead of XNNPACK.

    It takes LiteRT's arguments, and the delegate's options as `quoin_options`.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[litert.Delegate] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: litert.OpResolverType = litert.OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        *args: Any,
        quoin_options: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        delegates = list(experimental_delegates or [])
        if not experimental_preserve_all_tensors:  # A delegate keeps its inner tensors to itself.
            delegates.append(load_delegate(**quoin_options or {}))
        super().__init__(
            model_path,
            model_content,
            delegates,
            num_threads,
            experimental_op_resolver_type,
            experimental_preserve_all_tensors,
            *args,
            **kwargs,
        )
