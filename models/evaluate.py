"""Scores a trained model in PyTorch: BLEU, chrF, and how often names and numbers survive."""

import argparse
import random
import sys
from pathlib import Path

import torch
from corpus import Pair, read_pairs
from sacrebleu.metrics.chrf import CHRF
from translator import Translator, bleu, int4_grid
from variations import replace_word, shared_numbers, words

STAND_INS = ["XQZ", "XQA", "PH_1"]
NAMES = ["Priya", "Okonkwo", "Svetlana", "Nguyen", "Giuseppe", "Fatima", "Kowalski", "Hiroshi"]


@torch.no_grad()
def round_to_int4(translator: Translator) -> None:
    for matrix in translator.model.parameters():
        if matrix.dim() == 2:
            low, step = int4_grid(matrix)
            matrix.copy_(low + ((matrix - low) / step).nan_to_num().round() * step)


def survival(translator: Translator, slots: list[tuple[str, str]], copies: list[str]) -> str:
    """Puts each copy in each (sentence, word) slot, and counts those that come out as often."""
    cases = [(replace_word(text, word, copy), copy) for text, word in slots for copy in copies]
    outputs = translator.translate([text for text, _ in cases])
    kept = sum(
        output.count(copy) == text.count(copy)
        for (text, copy), output in zip(cases, outputs, strict=True)
    )
    return f"{kept} of {len(cases)} ({kept / max(len(cases), 1):.1%})"


def report_copying(translator: Translator, pairs: list[Pair]) -> None:
    names = [
        (source, word)
        for source, target in pairs
        for word in words(source)
        if len(word) > 2 and word.istitle() and word in words(target)
    ]
    longest = [(source, max(words(source), key=len, default="")) for source, _ in pairs]
    numbers = [(pair.source, number) for pair in pairs for number in shared_numbers(pair)]
    draw = random.Random(1)
    other_numbers = [str(draw.randrange(10**n, 10 ** (n + 1))) for n in range(5) for _ in range(4)]
    print("stand-in for a name:", survival(translator, names, STAND_INS))
    print("stand-in for the longest word:", survival(translator, longest, STAND_INS))
    print("another name:", survival(translator, names, NAMES))
    print("another number:", survival(translator, numbers, other_numbers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as written by train.py")
    parser.add_argument("pairs", type=Path, help="such as the folder's test.tsv")
    parser.add_argument("-o", "--output", type=Path, help="a file for the translations")
    parser.add_argument("--int4", action="store_true", help="round the weights to 4 bits first")
    parser.add_argument("--copying", action="store_true", help="test names, numbers and stand-ins")
    options = parser.parse_args()

    translator, pairs = Translator.load(options.folder), read_pairs(options.pairs)
    if not pairs:
        raise ValueError(f"{options.pairs} is empty; give a file of tab-separated pairs")
    if options.int4:
        round_to_int4(translator)
    outputs = translator.translate([pair.source for pair in pairs])
    if options.output:
        options.output.write_text("".join(f"{line}\n" for line in outputs), encoding="utf-8")
    chrf = CHRF().corpus_score(outputs, [[pair.target for pair in pairs]]).score
    print(f"BLEU {bleu(outputs, pairs, translator.languages[1]):.2f}, chrF {chrf:.2f}")
    if options.copying:
        report_copying(translator, pairs)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
