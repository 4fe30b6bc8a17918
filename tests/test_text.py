"""Text as users have it, through real models: nothing is dropped, invented or altered."""

import json
import random
import statistics
import time

import pytest
import sacrebleu
from project import ROOT, read_lines

TARGETS = {"enpt": "pt", "t5": "de"}


@pytest.fixture(scope="module")
def cases(data):
    return [json.loads(line) for line in read_lines(data / "messy-text/cases.jsonl")]


def faults(case, output, language=None):
    """The checks that fail. Without a language, only those that hold whatever the model does."""
    found = [f"lost {span!r}" for span in case["keep"] if span not in output]
    if case.get("same") and output != case["source"]:
        found.append("changed")
    if language:
        groups = case.get("any_of", {}).get(language, [])
        found += [f"lacks {g}" for g in groups if not any(w.lower() in output.lower() for w in g)]
        if "max_ratio" in case and len(output) > case["max_ratio"] * len(case["source"]):
            found.append("too long")
    return found


def failures(pocketmt, file, cases, language, *flags):
    outputs = pocketmt.translate(file, [case["source"] for case in cases], "--beam", 1, *flags)
    results = ((out, faults(case, out, language)) for case, out in zip(cases, outputs, strict=True))
    return [result for result in results if result[1]]


@pytest.mark.parametrize(("name", "language"), TARGETS.items())
def test_messy_text(pocketmt, model, cases, name, language):
    assert failures(pocketmt, model(name), cases, language, "--to", language) == []


@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_spans_survive_the_built_in_model(pocketmt, cases, weights):
    assert failures(pocketmt, ROOT / f"cli/assets/en-de.{weights}.pmt", cases, None) == []


MISSED = pytest.mark.xfail(strict=True, reason="t5-small passes 94; see docs/text.md")


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("enpt", "messy_cases"),
        ("t5", "messy_cases"),
        ("enpt", "more_messy_cases"),
        pytest.param("t5", "more_messy_cases", marks=MISSED),
        ("enpt", "fresh_cases"),
        ("t5", "fresh_cases"),
    ],
)
def test_more_messy_text(pocketmt, model, name, file):
    """All are model-written and model-labelled, with no sight of the code. The first two sets have
    since guided fixes, and the third has not."""
    fresh = [json.loads(line) for line in read_lines(ROOT / f"tests/{file}.jsonl")]
    language = TARGETS[name]
    failed = failures(pocketmt, model(name), fresh, language, "--to", language)
    print(f"\n{name}: {len(fresh) - len(failed)} of {len(fresh)} pass", *failed, sep="\n")
    assert len(failed) <= 0.05 * len(fresh)


def with_t5(pocketmt, model, lines, *flags, to="de"):
    return pocketmt.translate(model("t5"), lines, "--beam", 1, "--to", to, *flags)


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("The coffee was awful.", "Kaffee"),
        ("Our room had no window.", "Fenster"),
        ("It was in the fridge.", "Kühlschrank"),
        ("Oil is expensive in Austria.", "Öl ist in Österreich"),
        ("The doctors are here.", "Ärzte"),
        ("Connection lost (error 7).", "(Fehler 7)"),
        ("Coffee w/o sugar", "ohne"),
        ("The pool was a bit cold.", "Schwimmbad"),
        ("Flour", "Mehl"),
        ("Dirty towels.", "Handtücher"),
    ],
)
def test_what_the_bare_t5_invents_or_cannot_spell(pocketmt, model, source, word):
    [handled] = with_t5(pocketmt, model, [source])
    assert word in handled
    assert handled[0].isupper(), "a framing is left"


def test_what_only_looks_like_haste_is_left_alone(pocketmt, model):
    lines = ["where r is the radius", "Choose A / B (default value)"]
    variable, spaced = with_t5(pocketmt, model, lines)
    assert " r " in variable
    assert "A / B" in spaced


def test_raw_is_the_bare_model(pocketmt, model):
    assert "⁇" in with_t5(pocketmt, model, ["Oil is expensive."], "--raw")[0]


def test_lost_letters_are_those_of_the_target_language(pocketmt, model):
    assert "Noël" in with_t5(pocketmt, model, ["We meet at Christmas."], to="fr")[0]


def test_doubtful_text_keeps_its_spans_and_alignments(pocketmt, model):
    """Small fixtures are never asked in other framings, so this takes a real model."""
    sample = 'the room was , . ? " ( ) - no cant u w/o bed/sofa (dirty) NOT xyzzy é very very'
    spans, rng = ["{name}", "🙂", "<b>", "a@b.example", "A320"], random.Random(7)
    lines = [" ".join(rng.choices(sample.split() + spans, k=rng.randint(1, 9))) for _ in range(150)]
    plain = with_t5(pocketmt, model, lines, "--batch", 7)
    for source, target, line in zip(
        lines, plain, with_t5(pocketmt, model, lines, "--json"), strict=True
    ):
        result = json.loads(line)
        assert result["target"] == target
        for span in spans:
            assert target.count(span) == source.count(span), (source, target)
        assert all(word["source"][1] <= len(source.encode()) for word in result["alignments"])


def test_spans_survive_a_model_for_another_language(pocketmt, model, cases):
    assert failures(pocketmt, model("pten"), cases, None) == []


def test_bleu_is_that_of_the_bare_model(pocketmt, model, data):
    source, reference = (read_lines(data / f"flores200/devtest.{code}") for code in ("en", "pt"))
    handled, raw = (
        sacrebleu.corpus_bleu(pocketmt.translate(model("enpt"), source, *flags), [reference]).score
        for flags in ([], ["--raw"])
    )
    assert handled >= raw - 0.1


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "files", "pair"),
    [
        ("enpt", "flores200/devtest", "en pt"),
        ("pten", "flores200/devtest", "pt en"),
        ("t5", "flores200/devtest", "en de"),
        ("t5", "wmt/newstest2014.ende", "en de"),
    ],
)
def test_bleu_and_time_against_the_bare_model(pocketmt, model, data, name, files, pair):
    """Run with `-s`, on a quiet machine. Time is reported and not asserted."""
    source, reference = (read_lines(data / f"{files}.{code}") for code in pair.split())
    flags = ["--to", pair.split()[1], "--beam", 1, "--threads", 1]
    file, outputs, ratios = model(name), {}, []
    for _ in range(5):
        seconds = {}
        for way, more in {"default": [], "raw": ["--raw"]}.items():
            started = time.perf_counter()
            outputs[way] = pocketmt.translate(file, source, *flags, *more)
            seconds[way] = time.perf_counter() - started
        ratios.append(seconds["default"] / seconds["raw"])
    bleu = {way: sacrebleu.corpus_bleu(lines, [reference]).score for way, lines in outputs.items()}
    print(
        f"\n{name} {files}: BLEU {bleu['raw']:.2f} raw, {bleu['default']:.2f} by default;", end=""
    )
    print(f" time {statistics.median(ratios) - 1:+.1%}")
    assert bleu["default"] >= bleu["raw"] - 0.1


def test_the_look_of_text_decides_its_translation(pocketmt, model):
    clean = ["O avô comprou pão na estação.", "Não há água."]
    marked = [
        "\ufeffO avo\u0302 com\u00adprou pa\u0303o na esta\u200bc\u0327a\u0303o.",
        "Na\u0303o ha\u0301\u200e a\u0301gua.",
    ]
    assert pocketmt.translate(model("pten"), marked) == pocketmt.translate(model("pten"), clean)


def test_shouting_is_the_same_translation_in_capitals(pocketmt, model):
    sentence = "Close the door when you leave the room."
    plain, shouted = pocketmt.translate(model("enpt"), [sentence, sentence.upper()])
    assert shouted == plain.upper()


@pytest.mark.parametrize(
    ("name", "encoding", "rows"),
    [
        ("terms.csv", "utf-8", "invoice,nota de cobrança\nGreen Garden\n"),
        ("terms.csv", "utf-8-sig", "Source;Target\r\ninvoice;nota de cobrança\r\nGreen Garden;"),
        ("terms.txt", "utf-16", "en\tpt\r\ninvoice\tnota de cobrança\r\nGreen Garden\t\r\n"),
    ],
)
def test_glossary(pocketmt, model, tmp_path, name, encoding, rows):
    (tmp_path / name).write_bytes(rows.encode(encoding))
    lines = ["Send the invoice to Green Garden.", "Invoice"]
    sentence, word = pocketmt.translate(model("enpt"), lines, "--glossary", tmp_path / name)
    assert "nota de cobrança" in sentence
    assert "Green Garden" in sentence
    assert word == "Nota de cobrança"
