"""The built-in model: its files' budgets, and its scores beside PyTorch's."""

import json
import sys

import pytest
import sacrebleu
from project import ROOT

sys.path.insert(0, str(ROOT / "models"))

from corpus import hold_out, read_pairs  # noqa: E402
from translator import Translator  # noqa: E402


@pytest.fixture(scope="module")
def held_out(data):
    pairs = hold_out(read_pairs(data / "tatoeba/deu-eng.tsv.gz")).test
    assert len(pairs) == 2000
    return [pair.source for pair in pairs], [[pair.target for pair in pairs]]


@pytest.fixture(scope="module")
def pytorch_bleu(held_out):
    sources, references = held_out
    outputs = Translator.load(ROOT / "models/en-de").translate(sources)
    return sacrebleu.corpus_bleu(outputs, references).score


@pytest.mark.parametrize(
    ("weights", "most_bytes", "most_loss"), [("int8", 1_500_000, 0.3), ("int4", 896_000, 1.5)]
)
def test_size_memory_and_score(weights, most_bytes, most_loss, pocketmt, held_out, pytorch_bleu):
    file = ROOT / f"cli/assets/en-de.{weights}.pmt"
    described = json.loads(pocketmt.run("inspect", file, "--json"))
    assert described["file_bytes"] <= most_bytes
    assert described["encoder"]["max_tokens"] == 48
    assert described["frugal_ram_bytes"] <= 112 * 1024

    sources, references = held_out
    for flags in [("--raw",), ()]:
        bleu = sacrebleu.corpus_bleu(pocketmt.translate(file, sources, *flags), references).score
        print(f"\n{weights} {flags}: {bleu=:.2f} {pytorch_bleu=:.2f}")
        assert bleu >= max(30, pytorch_bleu - most_loss)
