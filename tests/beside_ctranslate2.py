"""Times beam search and generation in pocketmt and in CTranslate2, both at int8 on one core.

python tests/beside_ctranslate2.py [--work translate summarise prompts] [--keep FOLDER]

Each figure is the best of a few runs, which take turns. Only ours include tokenizing.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from project import Pocketmt, data_folder, read_lines

ARTICLES, ARTICLE_TOKENS = 3, 700
TASKS = [
    "translate English to German: {}",
    "Paraphrase this sentence: {}",
    "Write a question about this text: {}",
    "What is the topic of this sentence? {}",
    "Continue the text: {}",
]


def articles(lines: list[str], tokenizer: Any) -> list[str]:
    """Stretches of the text, each of as many words as fit."""
    texts = []
    for start in range(ARTICLES):
        words = " ".join(lines[start * len(lines) // ARTICLES :]).split()[:ARTICLE_TOKENS]
        while len(tokenizer.encode(" ".join(words))) > ARTICLE_TOKENS:
            words.pop()
        texts.append(" ".join(words))
    return texts


def prompts(lines: list[str], _: Any) -> list[str]:
    return [TASKS[nth % len(TASKS)].format(line) for nth, line in enumerate(lines[::20])]


@dataclass
class Work:
    model: str
    texts: Callable[[list[str], Any], list[str]]
    command: str
    # The same settings, as CTranslate2 takes them.
    settings: dict[str, Any]
    # Its batch size in each run.
    batches: tuple[int, ...] = (1, 1, 1)
    source_prefix: str = ""
    target_prefix: tuple[str, ...] = ()


WORK = {
    "translate": Work(
        "google-t5/t5-small",
        lambda lines, _: lines[::3],
        "translate --to de --beam 4 --raw --threads 1",
        {"beam_size": 4},
        batches=(16, 32, 64),
        source_prefix="translate English to German: ",
    ),
    "summarise": Work(
        "facebook/bart-large-cnn",
        articles,
        "generate --lines",
        {"beam_size": 4, "length_penalty": 2, "no_repeat_ngram_size": 3}
        | {"min_decoding_length": 55, "max_decoding_length": 141},
        target_prefix=("<s>",),
    ),
    "prompts": Work(
        "google/flan-t5-small",
        prompts,
        "generate --lines --max-output-tokens 64",
        {"beam_size": 1, "max_decoding_length": 64},
    ),
}


def compare(pocketmt: Pocketmt, work: Work, folder: Path) -> str:
    if "avx512bw" in Path("/proc/cpuinfo").read_text():
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")  # It picks AVX2, which is slower.
    import ctranslate2
    import transformers

    theirs = folder / Path(work.model).name
    ours = theirs.with_suffix(".pmt")
    if not ours.exists():
        pocketmt.run("convert", work.model, "-o", ours)
    if not theirs.exists():
        converter = ctranslate2.converters.TransformersConverter(work.model)
        converter.convert(str(theirs), quantization="int8")
    tokenizer = transformers.AutoTokenizer.from_pretrained(work.model)
    texts = work.texts(read_lines(data_folder() / "flores200/devtest.en"), tokenizer)
    ids = (tokenizer.encode(work.source_prefix + text) for text in texts)
    sources = list(map(tokenizer.convert_ids_to_tokens, ids))
    prefixes = [list(work.target_prefix)] * len(texts) if work.target_prefix else None

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    translator = ctranslate2.Translator(str(theirs), compute_type="int8", intra_threads=1)

    def their_run(batch: int) -> tuple[float, int]:
        started = time.perf_counter()
        results = translator.translate_batch(
            sources, prefixes, max_batch_size=batch, return_end_token=True, **work.settings
        )
        return time.perf_counter() - started, sum(len(each.hypotheses[0]) for each in results)

    def our_run() -> tuple[float, int]:
        command = [*pocketmt.command, *work.command.split(), "-m", ours, "--stats"]
        done = subprocess.run(
            command, input="\n".join(texts).encode(), capture_output=True, check=True
        )
        stats = json.loads(done.stderr.splitlines()[-1])
        return stats["seconds"], stats["output_tokens"]

    runs = [(our_run(), their_run(batch)) for batch in work.batches]
    os.sched_setaffinity(0, cores)
    best = [min(figures) for figures in zip(*runs, strict=True)]
    cells = [f"{1000 * seconds / len(texts):,.1f} ({tokens:,})" for seconds, tokens in best]
    return (
        f"| {theirs.name} | {len(texts)} | {' | '.join(cells)} | {best[1][0] / best[0][0]:.2f}x |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--keep", type=Path, help="a folder that keeps the converted models")
    arguments, pocketmt = parser.parse_args(), Pocketmt.build()
    print("| Model | Texts | pocketmt: ms a text (output tokens) | CTranslate2 | Ratio |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.work:
            print(compare(pocketmt, WORK[name], arguments.keep or Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
