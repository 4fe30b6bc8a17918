"""Code size, stack and instructions of the built-in firmware, all of which are exact.

Run as a script, it makes today's figures the baselines that `test_boards.py` holds them to.
"""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from project import ROOT, Pocketmt, data_folder, read_lines

BASELINES = ROOT / "tests/board_baselines.json"
EMULATED = ["netduinoplus2", "mps2-an386", "mps2-an500", "mps2-an505", "mps3-an547"]
TINY11_INT4 = ("--weights", "int4", "--max-tokens", "64")
BUILT_IN_INT4 = ROOT / "cli/assets/en-de.int4.pmt"


@dataclass(frozen=True)
class Emulation:
    output: str
    stats: dict[str, int]


def emulate(pocketmt: Pocketmt, board: str, lines: list[str], *flags: object) -> Emulation:
    command = [str(word) for word in (*pocketmt.command, "emulate", "--board", board, *flags)]
    text = "".join(f"{line}\n" for line in lines).encode()
    done = subprocess.run([*command, "--stats"], input=text, capture_output=True)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed: {done.stderr.decode()}")
    return Emulation(done.stdout.decode(), json.loads(done.stderr.splitlines()[-1]))


def measure(pocketmt: Pocketmt, tiny11: Path) -> dict[str, dict[str, int]]:
    lines = read_lines(data_folder() / "flores200/devtest.en")[:2]
    runs = {f"{board} built-in": (board, BUILT_IN_INT4) for board in EMULATED}
    runs |= {f"{board} tiny11": (board, tiny11) for board in ("mps2-an386", "mps3-an547")}
    costs = {}
    for name, (board, model) in runs.items():
        stats = emulate(pocketmt, board, lines, "-m", model).stats
        costs[name] = {
            "code_bytes": stats["code_bytes"],
            "stack_bytes": stats["stack_bytes"],
            "instructions_per_token": stats["instructions"] // stats["output_tokens"],
        }
    return costs


def main() -> None:
    pocketmt = Pocketmt.build()
    with tempfile.TemporaryDirectory() as folder:
        tiny11 = Path(folder) / "tiny11.pmt"
        pocketmt.run("convert", data_folder() / "firefox-tiny/enpt", "-o", tiny11, *TINY11_INT4)
        report = json.dumps(measure(pocketmt, tiny11), indent=2)
    BASELINES.write_text(report + "\n")
    print(report)


if __name__ == "__main__":
    main()
