"""Models the AArch64 kernels' inner loops with llvm-mca, and looks for float code left scalar.

    python tests/arm_loops.py [--show TILE]

The loops are read from a release build of the runtime. The figures come from LLVM's static model
of each core, with all data in the first-level cache. They are not timings.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
CROSS = ["--config", ".cargo/aarch64.toml"]

CORES = {
    "neon": ["cortex-a53", "cortex-a72"],
    "sdot": ["cortex-a55", "cortex-a76", "neoverse-n1"],
    "smmla": ["cortex-a510", "neoverse-n2", "neoverse-v2"],
}
FLOAT_CORES = ["cortex-a53", "cortex-a72", "neoverse-n1", "neoverse-n2"]
MULTIPLIERS = {"Smull": "neon", "Sdot": "sdot", "Smmla": "smmla"}
WEIGHTS = {"Int8Group": "int8", "Int4Group": "int4", "Halves": "f16"}

# Products of an input and a weight in one instruction. Those of 16-bit lanes only apply scales.
MACS = {
    r"smmla ": 32,
    r"sdot ": 16,
    r"sm(ull|lal)2? v\d+\.8h": 8,
    r"fmul v\d+\.4s": 4,
}
SCALAR_FLOAT = re.compile(r"(f(add|sub|mul|div|sqrt|cvt|max|min)\w*|[su]cvtf) [hsd]\d|fcvt\w+ [wx]")
# What a vector costs when it is taken apart: sixteen of one of these.
LANE_BY_LANE = re.compile(SCALAR_FLOAT.pattern + r"|fcmp |(mov|ld1) \{? ?v\d+\.[bhs]\b")
VECTOR = re.compile(r"\w+ v\d+\.\d")
MUST_INLINE = re.compile(r"core_arch|core::array|bytemuck::(internal::)?cast|half::|kernels::isa")
KERNEL = "Multiplier>::run"
# The search and the tokenizer weigh a few candidates at a time, and have no vectors.
UNCHECKED = re.compile(r"\b(portable|search|tokenizer)::")
# Rescoring ends each token with a scalar multiply and add. For rows of no width, the compiler makes
# a copy of that loop with nothing else in it.
SCALARS_ALLOWED = {"::rescore::": 2}
LANES, GROUP = 16, 32


@dataclass
class Instruction:
    address: int
    text: str
    target: int | None = None
    """Where it jumps, within its function."""
    callee: str | None = None


Code = list[Instruction]


@dataclass(frozen=True, order=True)
class Tile:
    kernels: str
    weights: str
    rows: int
    panels: int

    def __str__(self) -> str:
        return f"{self.kernels} {self.weights} {self.rows}x{self.panels}"


def output_of(*command: str, stdin: str = "") -> str:
    return subprocess.check_output(command, input=stdin, text=True, cwd=ROOT)


def build() -> str:
    """The path of the runtime's library: machine code, named with its generic arguments."""
    machine_code = ["--config", "profile.release.lto=false"]
    generic_names = ["--", "-Csymbol-mangling-version=v0"]
    cargo = ["cargo", "rustc", "--quiet", "--release", "--message-format=json-render-diagnostics"]
    log = output_of(*cargo, "-p", "pocketmt", "--lib", *CROSS, *machine_code, *generic_names)
    files = [file for line in log.splitlines() for file in json.loads(line).get("filenames", [])]
    return str(next(file for file in reversed(files) if file.endswith(".rlib")))


def disassemble(library: str) -> dict[str, Code]:
    """The runtime's functions by name, except those that are meant to be scalar."""
    options = ["--disassemble", "--reloc", "--demangle", "--no-show-raw-insn"]
    functions: dict[str, Code] = {}
    code: Code = []
    for line in output_of("llvm-objdump-22", *options, library).splitlines():
        if function := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            code = functions[function[1]] = []
        elif call := re.search(r"R_AARCH64_(?:CALL|JUMP)26\s+(.*)", line):
            code[-1].callee, code[-1].target = call[1], None
        elif found := re.fullmatch(r" *([0-9a-f]+): +\t(.*?)(?:\s*//.*)?", line):
            text, target = found[2].replace("\t", " "), None
            if jump := re.match(r"((?:b|b\.\w+|[ct]bn?z) .*?)0x([0-9a-f]+) <", text):
                text, target = jump[1] + ".", int(jump[2], 16)
            code.append(Instruction(int(found[1], 16), text, target))
    return {name: code for name, code in functions.items() if not UNCHECKED.search(name)}


def inner_loops(code: Code) -> list[Code]:
    """The cycles of jumps that hold no smaller one."""
    places = {instruction.address: place for place, instruction in enumerate(code)}
    sources: list[list[int]] = [[] for _ in range(len(code) + 1)]
    for place, instruction in enumerate(code):
        if instruction.target is not None:
            sources[places[instruction.target]].append(place)
        if not re.match(r"(b|br|brk|ret)\b(?!\.)", instruction.text):
            sources[place + 1].append(place)

    def leading_to(end: int, without: int) -> set[int]:
        found, pending = {without}, [end]
        while pending:
            if (place := pending.pop()) not in found:
                found.add(place)
                pending += sources[place]
        return found

    # A jump closes a loop if the only way to it from the entry is through the loop's head.
    loops: dict[int, set[int]] = {}
    for head in {places[jump.target] for jump in code if jump.target is not None}:
        for source in sources[head]:
            if 0 not in (body := leading_to(source, without=head)):
                loops.setdefault(head, set()).update(body)
    inner = [body for body in loops.values() if not any(other < body for other in loops.values())]
    return [[code[place] for place in sorted(body)] for body in sorted(inner, key=min)]


def macs(loop: Code) -> int:
    return sum(n for i in loop for pattern, n in MACS.items() if re.match(pattern, i.text))


def tile_loops(functions: dict[str, Code]) -> dict[Tile, list[Code]]:
    """Each tile's loops over its columns: one for each of its passes."""
    tiles = {}
    for name, code in functions.items():
        shape = re.search(r"Neon<[\w:]*::(\w+)>, (\d+), (\d+)>", name)
        weights = next((short for long, short in WEIGHTS.items() if long in name), None)
        if KERNEL in name and shape and weights:
            tile = Tile(MULTIPLIERS[shape[1]], weights, int(shape[2]), int(shape[3]))
            # The loop that finishes the rows multiplies too, but reads no weights.
            mark = "fcvtl" if weights == "f16" else "prfm"
            loops = inner_loops(code)
            tiles[tile] = [loop for loop in loops if any(i.text.startswith(mark) for i in loop)]
            columns = sum(map(macs, tiles[tile])) / (tile.rows * tile.panels * LANES)
            if columns not in ((1, 2, 4, 8, 16, GROUP) if weights == "f16" else (GROUP,)):
                sys.exit(f"{tile} covers {columns} columns a turn: is a loop no longer unrolled?")
    return dict(sorted(tiles.items()))


def cycles(loop: Code, core: str) -> float:
    turns = 100
    options = ["-mtriple=aarch64", f"-mcpu={core}", f"-iterations={turns}", "-json"]
    report = output_of("llvm-mca-22", *options, stdin="\n".join(i.text for i in loop))
    return float(json.loads(report)["CodeRegions"][0]["SummaryView"]["TotalCycles"]) / turns


def macs_per_cycle(loops: list[Code], core: str) -> float:
    return sum(map(macs, loops)) / sum(cycles(loop, core) for loop in loops)


def faults(name: str, code: Code) -> list[str]:
    """Where a function works on floats one at a time, or calls what should be inline."""
    allowed = sum(count for part, count in SCALARS_ALLOWED.items() if part in name)
    callees = {i.callee for i in code if i.callee and not re.search(r">::run\b", i.callee)}
    callees = callees if KERNEL in name else set()
    found = [f"calls {callee}" for callee in sorted(callees) if MUST_INLINE.search(callee)]
    for loop in inner_loops(code):
        scalar = sum(bool(SCALAR_FLOAT.match(i.text)) for i in loop)
        vector = sum(bool(VECTOR.match(i.text)) for i in loop)
        lanewise = Counter(i.text.split()[0] for i in loop if LANE_BY_LANE.match(i.text))
        if scalar > vector + allowed or max(lanewise.values(), default=0) >= LANES:
            found.append(f"has a scalar loop at {loop[0].address:#x}")
    return [f"{name} {fault}" for fault in found]


def main() -> None:
    parser = argparse.ArgumentParser(description="Models the AArch64 kernels' inner loops.")
    parser.add_argument("--show", metavar="TILE", help="print the loops of, say, 'sdot int8 6x1'")
    show = parser.parse_args().show
    functions = disassemble(build())
    tiles = tile_loops(functions)
    if show:
        named = {str(tile): loops for tile, loops in tiles.items()}
        if show not in named:
            parser.error(f"there is no tile '{show}': choose from {', '.join(named)}")
        print("\n\n".join("\n".join(i.text for i in loop) for loop in named[show]))
        return

    print("Modelled multiply-accumulates a cycle, by kernels, weights and rows x panels")
    for tile, loops in tiles.items():
        cores = FLOAT_CORES if tile.weights == "f16" else CORES[tile.kernels]
        figures = (f"{core} {macs_per_cycle(loops, core):5.2f}" for core in cores)
        print(f"{tile!s:16}", *figures, sep="   ")
    problems = [fault for name, code in functions.items() for fault in faults(name, code)]
    if problems:
        sys.exit("\n".join(problems))
    print(f"No scalar float loop and no call to an intrinsic in {len(functions)} functions.")


if __name__ == "__main__":
    main()
