"""Ends a command with one line that names the cause."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import IO


class Failure(Exception):
    """Its text is all that the user sees."""


@contextlib.contextmanager
def explained(prefix: str, advice: str = "", tidy: Callable[[str], str] = str) -> Iterator[None]:
    """Makes any error a `Failure`. `tidy` takes out what only the host's authors could use."""
    try:
        yield
    except Exception as error:  # A host's exceptions share no narrower base.
        text = tidy(" ".join(str(error).split()) or type(error).__name__)
        raise Failure(f"{prefix}: {text.rstrip('.')}{advice}") from None


@contextlib.contextmanager
def _captured_log() -> Iterator[IO[bytes]]:
    """A host logs to the process's standard error, out of reach of `sys.stderr`."""
    with tempfile.TemporaryFile() as log:
        saved = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield log
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def run(name: str, command: Callable[[IO[bytes]], None]) -> None:
    """`command` gets the file that holds whatever the host logs."""
    try:
        with _captured_log() as log:
            command(log)
        sys.stdout.flush()
    except Failure as failure:
        sys.exit(f"{name}: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # The reader has seen enough. Python would flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)
