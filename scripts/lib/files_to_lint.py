"""Lists the files that clang-tidy must read. Usage: files_to_lint.py BUILD_FOLDER...

A kernel source is compiled for several levels, mostly from the same lines. A level's copy is left
out if every line that the preprocessor keeps for it is in a copy that is already listed. After the
first folder, which is the host's, the same goes for the rest of the library and the benchmarks.
Prints a folder and a file on each line, with a tab between.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OURS = tuple(f"{ROOT}/{folder}/" for folder in ("src", "include", "bench"))

Line = tuple[str, int]


def kept_lines(entry: dict[str, str]) -> set[Line]:
    command = shlex.split(entry["command"])
    command[command.index("-o") + 1] = "-"
    text = subprocess.check_output([*command, "-E", "-w"], cwd=entry["directory"], text=True)
    kept: set[Line] = set()
    # A marker gives the file and number of the line after it.
    _, *parts = re.split(r'^# (\d+) "(.*)".*\n', text, flags=re.MULTILINE)
    for first, file, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if file.startswith(OURS):
            lines = enumerate(body.splitlines(), int(first))
            kept.update((file, number) for number, line in lines if line.strip())
    return kept


def main() -> None:
    seen: set[Line] = set()
    for index, folder in enumerate(sys.argv[1:]):
        entries = json.loads(Path(folder, "compile_commands.json").read_text())
        by_file = {entry["file"]: entry for entry in entries}
        # The widest level comes first, since it tends to use the most lines.
        for file in sorted(by_file, key=lambda file: (".avx512" not in file, file)):
            is_kernel = "/src/ukernels/" in file
            if is_kernel or file.startswith(OURS):
                lines = kept_lines(by_file[file])
                wanted = not lines <= seen or (index == 0 and not is_kernel)
                seen |= lines
            else:
                wanted = index == 0
            if wanted:
                print(folder, file, sep="\t", flush=True)


if __name__ == "__main__":
    main()
