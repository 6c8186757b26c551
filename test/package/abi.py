"""Compares a debug build's ABI with each baseline. Usage: abi.py check|update BUILD_FOLDER

A release may add functions and constants, and fields at the end of a struct that starts with
`struct_size`. abidiff's own rule for such fields would hide other changes to the same struct, so
they are cut off before it compares. Each folder of abi/ is a baseline. A release's never changes,
and `update` writes only abi/latest, so that it cannot hide a break. It holds a record of each
library that the release had.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
HEADERS = HERE.parents[1] / "include" / "quoin"
BASELINES = HERE / "abi"
RELEASES = ("1.0.0", "1.1.0", "1.2.0")
LIBRARIES = ("libquoin", "libquoin_graph")


def read_abi(library: Path) -> str:
    flags = ["--exported-interfaces-only", "--drop-private-types", "--drop-undefined-syms"]
    flags += ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed"]
    flags += ["--type-id-style", "hash", "--headers-dir", str(HEADERS)]
    text = subprocess.check_output(["abidw", *flags, str(library)], text=True)
    return re.sub(r" path='[^']*/src/", " path='src/", text)


def read_constants() -> list[str]:
    """Enumerators and fixed numbers, which no function's type leads abidw to."""
    pattern = r"(?:^ |^#define|[{,]) (QUOIN_(?!VERSION)\w+) (?:= |\()?(0x[0-9A-Fa-f]+|-?\d+)"
    text = "".join(header.read_text() for header in sorted(HEADERS.glob("*.h")))
    return [f"{name} {value}" for name, value in re.findall(pattern, text, re.MULTILINE)]


def growable_structs(abi: ElementTree.Element) -> list[ElementTree.Element]:
    size_field = "data-member/var-decl[@name='struct_size']"
    return [struct for struct in abi.iter("class-decl") if struct.find(size_field) is not None]


def cut_new_fields(abi: ElementTree.Element, baseline: ElementTree.Element) -> None:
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


def differences(abi_text: str, baseline: Path) -> list[str]:
    abi = ElementTree.fromstring(abi_text)
    cut_new_fields(abi, ElementTree.parse(baseline).getroot())
    with tempfile.NamedTemporaryFile(suffix=".abi") as current:
        ElementTree.ElementTree(abi).write(current.name)
        # Renamed and swapped fields count as harmless, but break the source of callers.
        command = ["abidiff", "--no-added-syms", "--harmless", str(baseline), current.name]
        diff = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return [diff.stdout] if diff.returncode != 0 else []


def breaks(abis: dict[str, str], folder: Path) -> list[str]:
    lost = set((folder / "constants.txt").read_text().splitlines()) - set(read_constants())
    found = [f"changed or removed: {constant}" for constant in sorted(lost)]
    for baseline in sorted({folder / "libquoin.abi", *folder.glob("*.abi")}):
        found += differences(abis[baseline.stem], baseline)
    return [f"against {folder.name}: {text}" for text in found]


def check(abis: dict[str, str]) -> int:
    folders = {*(BASELINES / release for release in RELEASES), *BASELINES.iterdir()}
    found = [text for folder in sorted(folders) for text in breaks(abis, folder)]
    for text in found:
        print(text)
    return int(bool(found))


def update(abis: dict[str, str]) -> int:
    folder = BASELINES / "latest"
    folder.mkdir(exist_ok=True)
    for library, abi_text in abis.items():
        (folder / f"{library}.abi").write_text(abi_text)
    (folder / "constants.txt").write_text("\n".join(read_constants()) + "\n")
    return 0


if __name__ == "__main__":
    built = {library: read_abi(Path(sys.argv[2], f"{library}.so")) for library in LIBRARIES}
    sys.exit({"check": check, "update": update}[sys.argv[1]](built))
