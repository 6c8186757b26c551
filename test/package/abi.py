"""Compares a debug build's ABI with the baseline. Usage: abi.py check|update LIBRARY

A release may add functions and constants, and fields at the end of a struct that starts with
`struct_size`. abidiff's own rule for such fields would hide other changes to the same struct, so
they are cut off before it compares.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
HEADERS = HERE.parents[1] / "include" / "quoin"
BASELINE = HERE / "abi" / "libquoin.abi"
CONSTANTS = HERE / "abi" / "constants.txt"


def read_abi(library: str) -> str:
    flags = ["--exported-interfaces-only", "--drop-private-types", "--drop-undefined-syms"]
    flags += ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed"]
    flags += ["--type-id-style", "hash", "--headers-dir", str(HEADERS)]
    text = subprocess.check_output(["abidw", *flags, library], text=True)
    return re.sub(r" path='[^']*/src/", " path='src/", text)


def read_constants() -> list[str]:
    """Enumerators and fixed numbers, which no function's type leads abidw to."""
    pattern = r"^(?:  |#define )(QUOIN_(?!VERSION)\w+) (?:= )?(\d+)"
    text = "".join(header.read_text() for header in sorted(HEADERS.glob("*.h")))
    return [f"{name} {value}" for name, value in re.findall(pattern, text, re.MULTILINE)]


def growable_structs(abi: ElementTree.Element) -> list[ElementTree.Element]:
    size_field = "data-member/var-decl[@name='struct_size']"
    return [struct for struct in abi.iter("class-decl") if struct.find(size_field) is not None]


def cut_new_fields(abi: ElementTree.Element) -> None:
    baseline = ElementTree.parse(BASELINE).getroot()
    old_sizes = {
        s.attrib["name"]: int(s.attrib["size-in-bits"]) for s in growable_structs(baseline)
    }
    for struct in growable_structs(abi):
        old_size = old_sizes.get(struct.attrib["name"])
        if old_size is None or int(struct.attrib["size-in-bits"]) <= old_size:
            continue
        struct.set("size-in-bits", str(old_size))
        for field in struct.findall("data-member"):
            if int(field.attrib["layout-offset-in-bits"]) >= old_size:
                struct.remove(field)


def check(library: str) -> int:
    lost = sorted(set(CONSTANTS.read_text().splitlines()) - set(read_constants()))
    for constant in lost:
        print(f"changed or removed: {constant}")
    abi = ElementTree.fromstring(read_abi(library))
    cut_new_fields(abi)
    with tempfile.NamedTemporaryFile(suffix=".abi") as current:
        ElementTree.ElementTree(abi).write(current.name)
        # Renamed and swapped fields count as harmless, but break the source of callers.
        command = ["abidiff", "--no-added-syms", "--harmless", str(BASELINE), current.name]
        diff = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if diff.returncode != 0:
        print(diff.stdout)
    return int(bool(lost) or diff.returncode != 0)


def update(library: str) -> int:
    BASELINE.write_text(read_abi(library))
    CONSTANTS.write_text("\n".join(read_constants()) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit({"check": check, "update": update}[sys.argv[1]](sys.argv[2]))
