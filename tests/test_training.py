"""models/train.py on a made-up language, run as a user runs it."""

import gzip
import itertools
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from sentencepiece import SentencePieceProcessor

MODELS = Path(__file__).parent.parent / "models"
sys.path.insert(0, str(MODELS))

from corpus import Pair, fingerprint, hold_out, read_pairs  # noqa: E402

COLOURS = {"Red": "roda", "Blue": "bluna", "Green": "grena", "Pink": "pinka", "Grey": "griza"}
ANIMALS = {"cats": "Kato", "dogs": "Hundo", "birds": "Birdo", "mice": "Muso", "foxes": "Vulpo"}
VERBS = {"sing": "kantu", "run": "kuru", "sleep": "dormu", "jump": "saltu", "wait": "atendu"}
TIMES = {"today": "hodi", "often": "ofte", "here": "tie", "again": "denove"}
PAIRS = [
    Pair(f"{c} {a} {v} {t}.", f"{ANIMALS[a]} {COLOURS[c]} {TIMES[t]} {VERBS[v]}.")
    for c, a, v, t in itertools.product(COLOURS, ANIMALS, VERBS, TIMES)
]
CLEAN = "".join(f"{a}\t{b}\n" for a, b in PAIRS)
TINY = (
    "--from en --to xx --pieces 200 --width 32 --feed-forward 64 --encoder-layers 1"
    " --decoder-layers 1 --batch 2 --steps 400 --save-every 100 --dropout 0.05 --learning-rate 0.01"
)


def command(pairs, folder, *more):
    return [sys.executable, MODELS / "train.py", pairs, "-o", folder, *TINY.split(), *more]


def run(arguments):
    return subprocess.run(arguments, capture_output=True, text=True)


def score(result):
    assert result.returncode == 0, result.stderr
    return float(result.stdout.split("BLEU ")[1].split()[0].rstrip(","))


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "pairs.tsv"
    path.write_text(CLEAN)
    return path


@pytest.fixture(scope="module")
def trained(pairs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    assert score(run(command(pairs, folder))) > 90
    return folder


def test_checkpoint_has_the_annotated_layout(trained):
    attention = [f"linears.{i}" for i in range(4)]
    linears = ["generator.proj"] + [f"decoder.layers.0.src_attn.{name}" for name in attention]
    norms = ["decoder.layers.0.sublayer.2.norm"]
    for stack in ("encoder", "decoder"):
        layer = f"{stack}.layers.0"
        linears += [f"{layer}.self_attn.{name}" for name in attention]
        linears += [f"{layer}.feed_forward.w_1", f"{layer}.feed_forward.w_2"]
        norms += [f"{stack}.norm", f"{layer}.sublayer.0.norm", f"{layer}.sublayer.1.norm"]
    expected = {"src_embed.0.lut.weight", "tgt_embed.0.lut.weight"}
    expected |= {f"{name}.{part}" for name in linears for part in ("weight", "bias")}
    expected |= {f"{name}.{part}" for name in norms for part in ("a_2", "b_2")}
    with safe_open(trained / "model.safetensors", "pt") as checkpoint:
        assert set(checkpoint.keys()) == expected
        assert {checkpoint.get_tensor(name).dtype for name in expected} == {torch.float16}
        settings = {"heads": "4", "norm": "pre", "from": "en", "to": "xx"}
        assert checkpoint.metadata().items() >= settings.items()


def test_vocabulary_spells_what_the_corpus_lacks(trained):
    vocabulary = SentencePieceProcessor(model_file=str(trained / "vocab.spm"))
    text = "".join(map(chr, range(33, 127))) + " ÄÖÜäöüß"
    assert vocabulary.decode(vocabulary.encode(text)) == text
    assert vocabulary.encode("don’t\u00a0a\u0308") == vocabulary.encode("don't ä")


def test_an_interrupted_run_ends_with_the_same_weights(pairs, trained, tmp_path):
    with subprocess.Popen(command(pairs, tmp_path), stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("step 100"))
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.stderr.read()
    assert not (tmp_path / "model.safetensors").exists()
    assert "other options" in run(command(pairs, tmp_path, "--seed", "2")).stderr

    assert "resuming at step" in run(command(pairs, tmp_path)).stderr
    resumed, unbroken = (load_file(f / "model.safetensors") for f in (tmp_path, trained))
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


def test_a_student_learns_from_a_teacher_and_survives_int4(pairs, trained, tmp_path):
    more = ("--teacher", trained, "--untranslated", pairs, "--phrases", pairs, "--int4-noise", "1")
    student = run(command(pairs, tmp_path, *more))
    assert score(student) > 90
    # Of 500 sources, the 40 held out stay out even when they are offered again.
    assert "460 translated by the teacher" in student.stderr
    evaluate = [sys.executable, MODELS / "evaluate.py", tmp_path, tmp_path / "test.tsv", "--int4"]
    assert score(run(evaluate)) > 90


def test_a_finished_model_is_never_overwritten(pairs, trained):
    result = run(command(pairs, trained))
    assert result.returncode == 1
    assert "already holds a model" in result.stderr


def test_files_as_users_save_them_read_the_same(tmp_path):
    path = tmp_path / "messy.tsv.gz"
    messy = "\ufeff" + "\r\n\r\n".join(f"{b}\t{a}\tCC BY" for a, b in PAIRS)
    path.write_bytes(gzip.compress(messy.encode()))
    assert read_pairs(path, reverse=True) == PAIRS


@pytest.mark.parametrize(
    ("content", "message"), [(b"a\tb\nc,d\n", "bad.tsv:2: no tab"), (b"\xe4\tb", "give UTF-8")]
)
def test_bad_files_are_explained(tmp_path, content, message):
    (tmp_path / "bad.tsv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_pairs(tmp_path / "bad.tsv")


def test_the_split_ignores_order_and_treats_respellings_as_one():
    pairs = PAIRS + [Pair(a.upper().replace(".", " !"), b) for a, b in PAIRS]
    split = hold_out(pairs)
    assert split == hold_out(pairs[::-1]) != hold_out(pairs, seed=2)
    assert len(split.fingerprints()) == 40
    assert sum(fingerprint(pair.source) in split.fingerprints() for pair in pairs) == 80
