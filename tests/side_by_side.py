"""Times pocketmt beside other engines, in one run, and prints the ratios.

python tests/side_by_side.py PEERS [--work flores-enpt flores-t5 ...]

PEERS is the folder of the peers' harness; `docs/performance.md` says what it must offer. Every
figure is the best of a few runs, which take turns, pinned to the same cores.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from project import Pocketmt, data_folder, read_lines

Figures = dict[str, float]

MARIAN_PEERS = {
    "bulk": ["bergamot --shortlist", "slimt --shortlist", "fxtranslate-batch --shortlist"],
    "latency": ["fxtranslate-batch --shortlist", "bergamot --shortlist", "slimt --shortlist"],
}
T5_PEERS = {"bulk": ["ctranslate2", "onnxruntime"], "latency": ["onnxruntime", "ctranslate2"]}
MODELS = {
    "enpt": ("firefox-tiny/enpt", [], MARIAN_PEERS),
    "pten": ("firefox-tiny/pten", [], MARIAN_PEERS),
    "t5-ende": ("google-t5/t5-small", ["--to", "de"], T5_PEERS),
}
TEXTS = {
    "flores": "flores200/devtest.en",
    "florespt": "flores200/devtest.pt",
    "news": "wmt/newstest2014.ende.en",
    "tatoeba": "tatoeba/challenge-test.deu-eng.tsv",
}
WORK = [
    f"{text}-{model}" for model in ("enpt", "t5-ende") for text in ("flores", "news", "tatoeba")
]
WORK.insert(3, "florespt-pten")
# One at a time is slow in every engine, so it takes about this many words, from all over the text.
LATENCY_WORDS = 4000
BULK_WORDS = 22000


@dataclass
class Bench:
    pocketmt: Pocketmt
    peers: Path
    folder: Path
    runs: int
    files: dict[str, Path] = field(default_factory=dict)

    def model(self, name: str) -> Path:
        if name not in self.files:
            source = data_folder() / MODELS[name][0]
            self.files[name] = self.folder / f"{name}.pmt"
            named = source if source.exists() else MODELS[name][0]
            self.pocketmt.run("convert", named, "-o", self.files[name])
        return self.files[name]

    def text(self, name: str, words: int) -> Path:
        """Evenly spaced lines, with about so many words."""
        lines = [line.split("\t")[0] for line in read_lines(data_folder() / TEXTS[name])]
        step = max(1, round(sum(len(line.split()) for line in lines) / words))
        file = self.folder / "input.txt"
        file.write_text("".join(f"{line}\n" for line in lines[::step]), encoding="utf-8")
        return file

    def ours(self, model: str, mode: str, threads: int, text: Path) -> Figures:
        flags = ["-m", self.model(model), *MODELS[model][1], "--beam", 1, "--raw"]
        command = [*self.pocketmt.command, "bench", *flags, "--json", "--mode", mode, "-i", text]
        report, peak = pinned([*command, "--threads", threads], threads)
        started = time.perf_counter()
        pinned([*self.pocketmt.command, "translate", *flags, "The weather is nice today."], 1)
        return {
            "words_per_s": json.loads(report)[mode]["words_per_s"],
            "load_ms": 1000 * (time.perf_counter() - started),
            "peak_rss_mb": peak,
        }

    def theirs(self, peer: str, model: str, mode: str, threads: int, text: Path) -> Figures:
        flags = ["--model", model, "--mode", mode, "--threads", threads]
        command = [self.peers / "run", *peer.split(), *flags, text, self.folder / "output.txt"]
        figures: Figures = json.loads(pinned(command, threads)[0])
        return figures

    def compare(self, work: str, mode: str, threads: int) -> None:
        name, model = work.split("-", 1)
        text = self.text(name, BULK_WORDS if mode == "bulk" else LATENCY_WORDS)
        engines: dict[str, Callable[[], Figures]] = {
            peer: partial(self.theirs, peer, model, mode, threads, text)
            for peer in MODELS[model][2][mode]
        }
        engines["pocketmt"] = partial(self.ours, model, mode, threads, text)
        runs = {engine: [measure()] for engine, measure in engines.items()}
        # A peer far behind the best needs no second chance.
        fastest = max(runs[peer][0]["words_per_s"] for peer in MODELS[model][2][mode])
        for _ in range(self.runs - 1):
            for engine, measure in engines.items():
                if engine == "pocketmt" or runs[engine][0]["words_per_s"] > 0.8 * fastest:
                    runs[engine].append(measure())

        ours = runs.pop("pocketmt")
        peer = max(runs, key=lambda peer: max(run["words_per_s"] for run in runs[peer]))
        speed, their_speed = (max(run["words_per_s"] for run in r) for r in (ours, runs[peer]))
        start, load = (min(run["load_ms"] for run in r) for r in (ours, sum(runs.values(), [])))
        extra = max(run["peak_rss_mb"] for run in ours) - self.model(model).stat().st_size / 2**20
        print(
            f"| {work} | {mode} | {threads} | {speed:,.0f} | {peer.split()[0]} {their_speed:,.0f} "
            f"| **{speed / their_speed:.2f}x** | {start:.1f} / {load:.1f} | {extra:.1f} |",
            flush=True,
        )


def pinned(command: list[object], cores: int) -> tuple[str, float]:
    """Runs on the last few cores. Returns the output, and the peak resident memory in MiB."""
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:]))
    # GNU time, not our own `wait4`: a child of this process would start from its peak.
    timed = ["taskset", "-c", chosen, "/usr/bin/time", "-f", "%M", *map(str, command)]
    done = subprocess.run(timed, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(timed)} failed:\n{done.stderr}")
    return done.stdout, int(done.stderr.split()[-1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peers", type=Path)
    parser.add_argument("--work", nargs="+", choices=WORK, default=WORK)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Pocketmt.build(), arguments.peers, Path(folder), arguments.runs)
        print("| Work | Mode | Cores | Words/s | Best peer | Ratio | Start, ms | RSS over file |")
        print("|---|---|---|---|---|---|---|---|")
        for work in arguments.work:
            for mode, threads in [("bulk", 1), ("latency", 1), ("bulk", 2)]:
                bench.compare(work, mode, threads)


if __name__ == "__main__":
    main()
