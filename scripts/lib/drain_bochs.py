"""Runs the Bochs command given as arguments, with nobody at its screen or its debugger.

Debian's Bochs has no headless display. Its text display writes to a terminal of its own, and stops
the whole machine once that is full, so this reads it and throws the text away.
"""

import contextlib
import os
import re
import subprocess
import sys
import threading


def drain(terminal: bytes) -> None:
    screen = os.open(terminal, os.O_RDONLY | os.O_NOCTTY)
    with contextlib.suppress(OSError):  # Bochs has closed its end.
        while os.read(screen, 65536):
            pass


def main() -> None:
    pipe = subprocess.PIPE
    with subprocess.Popen(sys.argv[1:], stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as bochs:
        assert bochs.stdin and bochs.stdout
        bochs.stdin.write(b"continue\n")
        bochs.stdin.flush()
        for line in bochs.stdout:
            os.write(sys.stdout.fileno(), line)
            if screen := re.search(rb'connected to screen "(.*)"', line):
                threading.Thread(target=drain, args=[screen[1]], daemon=True).start()


if __name__ == "__main__":
    main()
