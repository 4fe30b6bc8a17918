"""Finds the project's parts and runs its command, for the second tier and the benchmarks."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))


def data_folder() -> Path:
    """The outside data that `docs/testing.md` describes."""
    folder = os.environ.get("POCKETMT_DATA")
    if not folder or not Path(folder).is_dir():
        raise RuntimeError("set POCKETMT_DATA to the test data; see docs/testing.md")
    return Path(folder).resolve()


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


@dataclass(frozen=True)
class Pocketmt:
    """The `pocketmt` command, perhaps behind an emulator."""

    command: tuple[str | Path, ...]

    @classmethod
    def build(cls) -> "Pocketmt":
        subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
        return cls((TARGET / "release/pocketmt",))

    def run(self, *arguments: object, text: str = "") -> str:
        """Its standard output. It must succeed."""
        command = [str(word) for word in (*self.command, *arguments)]
        done = subprocess.run(command, input=text.encode(), capture_output=True)
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed: {done.stderr.decode()}")
        return done.stdout.decode()

    def translate(self, model: Path, lines: list[str], *flags: object) -> list[str]:
        output = self.run("translate", "-m", model, *flags, text="\n".join(lines) + "\n")
        return output.removesuffix("\n").split("\n")
