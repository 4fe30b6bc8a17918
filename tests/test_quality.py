"""Real models on FLORES devtest, against their float outputs. Run with -s to see the figures."""

import pytest
import sacrebleu
import torch
import transformers
from project import read_lines

WORK = {
    "enpt": ("en", "pt", "firefox-enpt.flores-devtest.f32.pt"),
    "pten": ("pt", "en", "firefox-pten.flores-devtest.f32.en"),
    "t5": ("en", "de", "t5-small.flores-devtest.f32.de"),
}


def share_equal(found, expected):
    return sum(a == b for a, b in zip(found, expected, strict=True)) / len(expected)


@pytest.fixture(scope="module")
def flores(pocketmt, data):
    """Translates devtest with the bare model. Gives the lines and their BLEU."""

    def translate(name, file, *flags, lines=None):
        source, target, _ = WORK[name]
        sources, references = (
            read_lines(data / f"flores200/devtest.{side}")[:lines] for side in (source, target)
        )
        output = pocketmt.translate(file, sources, "--to", target, "--raw", *flags)
        return output, sacrebleu.corpus_bleu(output, [references]).score

    return translate


@pytest.mark.parametrize(("name", "least_equal"), [("enpt", 0.8), ("pten", 0.0), ("t5", 0.5)])
def test_int8_is_close_to_float_and_the_screen_to_the_full_layer(
    name, least_equal, flores, model, data
):
    floats = read_lines(data / "reference" / WORK[name][2])
    references = read_lines(data / f"flores200/devtest.{WORK[name][1]}")
    float_bleu = sacrebleu.corpus_bleu(floats, [references]).score
    screened, bleu = flores(name, model(name), "--beam", 1)
    full, full_bleu = flores(name, model(name), "--beam", 1, "--full-vocab")
    as_float, as_full = share_equal(screened, floats), share_equal(screened, full)
    print(
        f"\n{name}: {bleu=:.2f} {float_bleu=:.2f} {as_float=:.1%} {full_bleu=:.2f} {as_full=:.1%}"
    )

    assert bleu >= float_bleu - 0.3
    assert as_float >= least_equal
    assert as_full >= 0.99
    assert bleu == pytest.approx(full_bleu, abs=0.05)


@pytest.mark.parametrize(("calibrated", "least"), [(True, 45.0), (False, 44.5)])
def test_int4_keeps_most_of_the_quality(calibrated, least, flores, model, data):
    flags = ("--calibrate", data / "flores200/dev.en") if calibrated else ()
    file = model("enpt", "--weights", "int4", *flags)
    _, bleu = flores("enpt", file)
    print(f"\nint4, {calibrated=}: {bleu=:.2f}, {file.stat().st_size:,} bytes")
    assert bleu >= least
    assert file.stat().st_size <= 12_000_000


@pytest.mark.parametrize("beam", [1, pytest.param(4, marks=pytest.mark.long)])
def test_f16_gives_the_lines_of_transformers(beam, flores, model, data):
    tokenizer = transformers.AutoTokenizer.from_pretrained("google-t5/t5-small")
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small")
    lines = read_lines(data / "flores200/devtest.en")[:200]
    expected = {}
    by_length = sorted(lines, key=len)
    for start in range(0, len(lines), 20):
        batch = by_length[start : start + 20]
        prompts = [f"translate English to German: {line}" for line in batch]
        inputs = tokenizer(prompts, return_tensors="pt", padding=True)
        with torch.inference_mode():
            settings = {"early_stopping": True} if beam > 1 else {}
            outputs = network.generate(**inputs, num_beams=beam, max_new_tokens=256, **settings)
        expected |= zip(
            batch, tokenizer.batch_decode(outputs, skip_special_tokens=True), strict=True
        )

    file = model("t5", "--weights", "f16")
    found, _ = flores("t5", file, "--beam", beam, "--full-vocab", lines=200)
    equal = share_equal(found, [expected[line] for line in lines])
    print(f"\nf16, {beam=}: {equal=:.1%}")
    assert equal >= 0.95


@pytest.mark.long
def test_int8_and_the_screen_cost_little_with_four_beams(flores, model):
    # f16 stands in for float, whose lines the test above shows that it gives.
    _, f16 = flores("t5", model("t5", "--weights", "f16"), "--beam", 4, "--full-vocab")
    _, full = flores("t5", model("t5"), "--beam", 4, "--full-vocab")
    _, screened = flores("t5", model("t5"), "--beam", 4)
    print(f"\nfour beams: {f16=:.2f} {full=:.2f} {screened=:.2f}")
    assert screened >= f16 - 0.3
    assert screened >= full - 0.1
