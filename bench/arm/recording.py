"""Reads what blocks.c has recorded, and models its cycles."""

import bisect
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import mca

HOT = 0.995  # The share of the instructions that is modelled. The rest cost the average.


@dataclass(eq=False)
class Block:
    """Instructions that run from the first to the last."""

    address: int
    runs: int
    code: mca.Code

    @property
    def instructions(self) -> int:
        return self.runs * len(self.code)


class Recording:
    def __init__(self, path: Path) -> None:
        self.path = path
        rows = [line.split() for line in path.read_text().splitlines()]
        words = {row[1]: [int(word, 16) for word in row[4:]] for row in rows if row[0] == "B"}
        text = mca.disassemble({word for block in words.values() for word in block})
        blocks = {
            row[1]: Block(int(row[2], 16), int(row[3]), [text[word] for word in words[row[1]]])
            for row in rows
            if row[0] == "B"
        }
        self.blocks = sorted(blocks.values(), key=lambda block: -block.instructions)
        self.instructions = sum(block.instructions for block in self.blocks)
        self.stretches = [
            [line for key in row[1:] for line in blocks[key].code] for row in rows if row[0] == "W"
        ]

    def cycles_by_block(self, core: mca.Core) -> dict[Block, float]:
        """Takes each hot block for a loop of its own."""
        hot, covered = [], 0
        for block in self.blocks:
            if covered < HOT * self.instructions:
                hot.append(block)
                covered += block.instructions
        each = mca.cycles_of_loops(core, [block.code for block in hot])
        scale = self.instructions / covered
        return {block: cycles * block.runs * scale for block, cycles in zip(hot, each, strict=True)}

    def cycles(self, core: mca.Core) -> float:
        """A core that runs out of order overlaps neighbouring blocks, so it needs their order."""
        if core.in_order:
            return sum(self.cycles_by_block(core).values())
        return mca.cycles_per_instruction(core, self.stretches) * self.instructions


@cache
def functions_of(file: str) -> list[tuple[int, int, str]]:
    """The address, size and name of each, in order."""
    rows = (line.split(None, 3) for line in mca.llvm("nm", "-nSCU", file).splitlines())
    return [
        (int(row[0], 16), int(row[1], 16), row[3])
        for row in rows
        if len(row) == 4 and row[2] in "tTwW" and row[3][0] != "$"
    ]


def function_at(address: int, maps: list[tuple[int, int, str]]) -> str:
    """Its name, or its file's if that is stripped."""
    file = next((file for begin, end, file in maps if begin <= address < end), None)
    if file is None:
        return "?"
    offset = address - min(begin for begin, _, other in maps if other == file)
    functions = functions_of(file)
    index = bisect.bisect(functions, offset, key=lambda function: function[0]) - 1
    if index < 0 or offset > functions[index][0] + functions[index][1]:
        return Path(file).name
    return re.sub(r"\(anonymous namespace\)::|quoin::|^void ", "", functions[index][2])


def print_profile(path: Path, core: mca.Core, top: int, least_share: float, listing: bool) -> None:
    """The costliest functions, and their blocks that take `least_share` of all cycles."""
    maps = []
    for fields in map(str.split, path.with_suffix(".maps").read_text().splitlines()):
        if len(fields) > 5 and fields[5].startswith("/"):
            begin, end = (int(number, 16) for number in fields[0].split("-"))
            maps.append((begin, end, fields[5]))
    cycles = Recording(path).cycles_by_block(core)
    total = sum(cycles.values())
    functions = defaultdict(list)
    for block in sorted(cycles, key=lambda block: -cycles[block]):
        functions[function_at(block.address, maps)].append(block)
    shares = {name: sum(cycles[b] for b in blocks) / total for name, blocks in functions.items()}

    print(f"{path.stem} on {core.name}: {total / 1e6:.2f}M cycles, block by block")
    for name in sorted(shares, key=lambda name: -shares[name])[:top]:
        print(f"  {shares[name]:6.1%} {name[:130]}")
        for block in (block for block in functions[name] if cycles[block] >= least_share * total):
            mix = Counter(line.split()[0] for line in block.code).most_common(7)
            print(
                f"      {cycles[block] / total:5.1%} {block.address:x} x{block.runs}:"
                f" {len(block.code)} in {cycles[block] / block.runs:.1f} cycles,"
                f" {sum(map(mca.touches_stack, block.code))} on the stack;",
                " ".join(f"{operation}:{count}" for operation, count in mix),
            )
            if listing:
                print("".join(f"            {line}\n" for line in block.code), end="")
