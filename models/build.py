"""Converts the built-in model into the files that the `pocketmt` command embeds.

python models/build.py           write them, and record what they were made from
python models/build.py --check   only say whether they are current
"""

import argparse
import hashlib
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ASSETS = ROOT / "cli/assets"
STAMP = ASSETS / "en-de.sha256"
CHECKPOINT = "models/en-de"
FLAGS = ["--max-tokens", "48", "--max-output-tokens", "64"]
LICENCE = "MIT OR Apache-2.0; trained on Tatoeba, CC BY 2.0 FR"
# All that decides the files' bytes, apart from the runtime's arithmetic.
SOURCES = [CHECKPOINT, "converter/src", "runtime/src/format", "runtime/src/tokenizer"]


def sources_hash() -> str:
    files = [file for folder in SOURCES for file in (ROOT / folder).rglob("*") if file.is_file()]
    names = sorted(file.relative_to(ROOT).as_posix() for file in [*files, Path(__file__).resolve()])
    digest = hashlib.sha256()
    for name in names:
        if "/fetch/" not in name:
            digest.update(name.encode() + hashlib.sha256((ROOT / name).read_bytes()).digest())
    return digest.hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--check", action="store_true")
    if parser.parse_args().check:
        current = STAMP.read_text().strip() == sources_hash()
        sys.exit(0 if current else "the built-in model is out of date; run models/build.py")
    # Both are made by one build: writing the first would otherwise rebuild the command.
    convert = ["cargo", "run", "--quiet", "--release", "--", "convert", CHECKPOINT, *FLAGS]
    drafts = {weights: ASSETS / f"{weights}.new" for weights in ("int8", "int4")}
    for weights, draft in drafts.items():
        choices = ["--weights", weights, "--licence", LICENCE, "-o", str(draft)]
        subprocess.run([*convert, *choices], cwd=ROOT, check=True)
    for weights, draft in drafts.items():
        draft.replace(ASSETS / f"en-de.{weights}.pmt")
    STAMP.write_text(sources_hash() + "\n")


if __name__ == "__main__":
    main()
