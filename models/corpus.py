"""Files of sentence pairs, and their seeded split. Needs only the standard library."""

import gzip
import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

MOST_HELD_OUT = 2000


class Pair(NamedTuple):
    source: str
    target: str


class Split(NamedTuple):
    test: list[Pair]
    validation: list[Pair]

    def fingerprints(self) -> set[str]:
        return {fingerprint(pair.source) for pair in self.test + self.validation}


def read_columns(path: Path, count: int) -> Iterator[list[str]]:
    """The first `count` columns of each line of a tab-separated file, gzipped or not."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                columns = [" ".join(column.split()) for column in line.split("\t")[:count]]
                if len(columns) < count and line.strip():
                    raise ValueError(f"{path}:{number}: no tab; put one between the two sentences")
                if all(columns):
                    yield columns
    except (UnicodeDecodeError, EOFError, gzip.BadGzipFile) as error:
        raise ValueError(f"{path}: {error}; give UTF-8 text, plain or gzipped") from error


def read_pairs(path: Path, reverse: bool = False) -> list[Pair]:
    return [Pair(b, a) if reverse else Pair(a, b) for a, b in read_columns(path, 2)]


def write_pairs(path: Path, pairs: Iterable[Pair]) -> None:
    path.write_text("".join(f"{a}\t{b}\n" for a, b in pairs), encoding="utf-8")


def fingerprint(sentence: str) -> str:
    """What is left of a sentence without its case, spacing and punctuation."""
    return "".join(filter(str.isalnum, sentence.casefold()))


def hold_out(pairs: list[Pair], seed: int = 1) -> Split:
    """Picks 4% of the sources (at most 2,000) for each set, with one translation apiece.

    Hashes do the shuffling, so neither the order of lines nor Python's version matters.
    """

    def digest(text: str) -> bytes:
        return hashlib.sha256(f"{seed} {text}".encode()).digest()

    shuffled = sorted(pairs, key=lambda pair: digest("\t".join(pair)))
    by_source = {fingerprint(pair.source): pair for pair in shuffled}
    size = min(MOST_HELD_OUT, len(by_source) // 25)
    if size == 0:
        raise ValueError(f"only {len(by_source)} different sentences; give at least 25")
    chosen = [by_source[source] for source in sorted(by_source, key=digest)[: 2 * size]]
    return Split(test=chosen[:size], validation=chosen[size:])
