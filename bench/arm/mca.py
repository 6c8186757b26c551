"""Models the cycles of Arm instructions with llvm-mca, which has no caches or branch predictor."""

import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

LLVM = 22  # The release of Clang and llvm-mca. Another one gives other figures.

Code = list[str]


@dataclass(frozen=True)
class Core:
    name: str  # As llvm-mca has it.
    emulated: tuple[str, ...]  # CPUs of qemu's with the same instructions.
    in_order: bool = False
    triple: str = "aarch64"


A55 = Core("cortex-a55", ("cortex-a76", "cortex-a55"), in_order=True)
N1 = Core("neoverse-n1", ("cortex-a76",))
V2 = Core("neoverse-v2", ("neoverse-n2,sve=off",))
# Of the cores that run Armv7 code, llvm-mca has a full model of no other.
A57 = Core("cortex-a57", (), triple="thumbv7a")


def llvm(tool: str, *options: str, text: str = "") -> str:
    command = [f"llvm-{tool}-{LLVM}", *options]
    done = subprocess.run(command, input=text, text=True, capture_output=True, check=False)
    if done.returncode != 0 or "error:" in done.stderr:  # llvm-mca can skip a line and succeed.
        raise SystemExit(f"{command[0]}: {done.stderr[-1000:]}")
    return done.stdout


def disassemble(words: Iterable[int]) -> dict[int, str]:
    """Maps each word to its text. Calls become jumps, or llvm-mca charges 100 cycles for each."""
    text = "\n".join(" ".join(map(hex, word.to_bytes(4, "little"))) for word in words)
    options = ["--disassemble", "-triple=aarch64", "-mattr=+all", "--show-encoding"]
    found = {}
    for line in llvm("mc", *options, text=text).splitlines():
        if match := re.search(r"encoding: \[(.*)\]", line):
            word = int.from_bytes(bytes(int(byte, 16) for byte in match[1].split(",")), "little")
            line = re.sub(r"^bl(r?) ", r"b\1 ", " ".join(line.split("//")[0].split()))
            is_atomic = re.match(r"(ld|st)(add|clr|set|eor)|swp|cas", line)  # N1 has no model.
            found[word] = "nop" if is_atomic else line
    return found


def split_update(line: str, core: Core) -> str:
    """Gives an address update an instruction of its own, where llvm-mca would make it late.

    It has a store's update wait for the data, and on Neoverse V2 a pair load's take 5 cycles.
    Either chains the rounds of a loop.
    """
    if core.in_order or not line.startswith(("st", "ldp q") if core == V2 else "st"):
        return line
    if match := re.fullmatch(r"(.*\[(x\d+|sp)\]), (\S+)", line):
        return f"{match[1]}\nadd {match[2]}, {match[2]}, {match[3]}"
    if match := re.fullmatch(r"(.*)\[(x\d+|sp), (\S+)\]!", line):
        return f"add {match[2]}, {match[2]}, {match[3]}\n{match[1]}[{match[2]}]"
    return line


def simulate(
    core: Core, regions: list[Code], rounds: int, figure: str = "Total Cycles"
) -> list[float]:
    """Returns a figure of llvm-mca's summary for each region, repeated so many times."""
    lines = []
    for region in regions:
        lines += ["# LLVM-MCA-BEGIN", *(split_update(line, core) for line in region)]
        lines += ["# LLVM-MCA-END"]
    options = [f"-mtriple={core.triple}", f"-mcpu={core.name}", f"-iterations={rounds}"]
    text = llvm("mca", *options, "-all-views=0", "-summary-view", text="\n".join(lines) + "\n")
    found = re.findall(rf"{figure}: +([\d.]+)", text)
    assert len(found) == len(regions)
    return [float(value) for value in found]


def cycles_of_loops(core: Core, loops: list[Code]) -> list[float]:
    """For one round. The difference of two runs leaves out the pipeline's filling and draining."""
    few, many = simulate(core, loops, 4), simulate(core, loops, 12)
    return [(b - a) / 8 for a, b in zip(few, many, strict=True)]


def cycles_per_instruction(core: Core, stretches: list[Code]) -> float:
    """The mean over stretches of a real run, less their first quarter, which fills the pipeline."""
    heads = [lines[: len(lines) // 4] for lines in stretches]
    cycles = zip(simulate(core, heads, 1), simulate(core, stretches, 1), strict=True)
    counts = (len(lines) - len(head) for lines, head in zip(stretches, heads, strict=True))
    return sum((b - a) / n for (a, b), n in zip(cycles, counts, strict=True)) / len(stretches)


def touches_stack(line: str) -> bool:
    return re.search(r"\[(sp|x29)\b", line) is not None
