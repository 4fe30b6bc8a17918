"""Rebuilds the firmware that the `pocketmt` command embeds, and records what it was built from.

python firmware/build.py               every board
python firmware/build.py --baselines   and then reset the figures that CI holds them to
python firmware/build.py --check       only say whether the files are current
python firmware/build.py --lint        only run Clippy on every board
python firmware/build.py BOARD...      only these, left in Cargo's folder for `--firmware`
"""

import argparse
import hashlib
import os
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CRATE = ROOT / "firmware/boards"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "boards"
PREBUILT = ROOT / "firmware/host/prebuilt"
STAMP = PREBUILT / "sources.sha256"


@dataclass(frozen=True)
class Board:
    name: str
    target: str
    features: list[str]

    def cargo(self, command: str, *extra: str) -> None:
        cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        # Messages name their source files, which must not say where this machine keeps them.
        folders = {ROOT: "pocketmt", sysroot(): "rust"}
        folders |= dict.fromkeys(cargo_home.glob("registry/src/*"), "crates")
        flags = [f"--remap-path-prefix={folder}={name}" for folder, name in folders.items()]
        # Sharing repeated runs of instructions saves 2 KB, which keeps the code under 128.
        flags.append("-Cllvm-args=-enable-machine-outliner=always")
        choice = [
            "--bin",
            self.name,
            "--target",
            self.target,
            "--features",
            ",".join(self.features),
        ]
        subprocess.run(
            ["cargo", command, "--quiet", "--release", "--target-dir", TARGET, *choice, *extra],
            cwd=CRATE,
            env=os.environ | {"CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags)},
            check=True,
        )

    def build(self) -> Path:
        self.cargo("build")
        return TARGET / self.target / "release" / self.name


def boards() -> dict[str, Board]:
    table = tomllib.loads((CRATE / "Cargo.toml").read_text())["package"]["metadata"]["boards"]
    return {name: Board(name, **recipe) for name, recipe in table.items()}


def sysroot() -> Path:
    return Path(subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip())


def strip(elf: Path, stripped: Path) -> None:
    """Keeps only the symbols that `defmt` needs to read the logs."""
    objcopy = next(sysroot().glob("lib/rustlib/*/bin/rust-objcopy*"))
    kept = [f"--keep-symbol={name}" for name in ("*defmt*", "_SEGGER_RTT")]
    # The compiler's own objcopy finds LLVM only where the compiler would tell it to look.
    env = os.environ | {"LD_LIBRARY_PATH": str(sysroot() / "lib")}
    subprocess.run(
        [objcopy, "--strip-all", "--wildcard", *kept, elf, stripped], env=env, check=True
    )
    stripped.chmod(0o644)


def sources() -> Iterator[Path]:
    """Every file that reaches a board."""
    elsewhere = {"host", "neon", "tests.rs", "tests"}
    for crate in (ROOT / "runtime", ROOT / "firmware/app", CRATE):
        yield crate / "Cargo.toml"
        for file in (crate / "src").rglob("*.rs"):
            if elsewhere.isdisjoint(file.relative_to(crate).parts):
                yield file
    for pattern in ("Cargo.lock", "build.rs", "*.x", ".cargo/*.toml"):
        yield from CRATE.glob(pattern)


def sources_hash() -> str:
    digest = hashlib.sha256()
    for name in sorted(file.relative_to(ROOT).as_posix() for file in sources()):
        digest.update(f"{name}\0{(ROOT / name).read_text(encoding='utf-8')}\0".encode())
    return digest.hexdigest()


def is_current() -> bool:
    return STAMP.read_text().strip() == sources_hash()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true")
    mode.add_argument("--lint", action="store_true")
    mode.add_argument("--baselines", action="store_true")
    mode.add_argument("boards", nargs="*", default=[], metavar="BOARD")
    arguments, known = parser.parse_args(), boards()
    if unknown := set(arguments.boards) - set(known):
        parser.error(f"there is no board {min(unknown)}; use {', '.join(known)}")
    if arguments.check:
        sys.exit(0 if is_current() else "the firmware is out of date; run firmware/build.py")
    if arguments.lint:
        for board in known.values():
            board.cargo("clippy", "--", "-D", "warnings")
        return
    if arguments.boards:
        print(*(known[name].build() for name in arguments.boards), sep="\n")
        return
    for board in known.values():
        print(f"building {board.name}", file=sys.stderr)
        strip(board.build(), PREBUILT / f"{board.name}.elf")
    STAMP.write_text(sources_hash() + "\n")
    if arguments.baselines:
        subprocess.run([sys.executable, ROOT / "tests/board_costs.py"], check=True)


if __name__ == "__main__":
    main()
