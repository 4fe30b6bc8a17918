"""The tokenizer against the `sentencepiece` and `tokenizers` packages, and MarianTokenizer."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest
import sentencepiece
import tokenizers
from huggingface_hub import hf_hub_download
from transformers import MarianTokenizer

ROOT = Path(__file__).parent.parent

# Where normalisation, spacing and unknown text meet.
AWKWARD = [
    *" \t\n\r\0\x01\x7f\xa0\xad\u200b\u200d\u3000\ufeff\ufffd▁¨´ﬁ①Ａｶﾞﷺ㍿…İß\u0301\u0308각한",
    *["  ", "</s>", "<unk>", "<0x41>", "<tag>", "<tag>s", "ａｂ", "\u1100\u1161\u11a8", "👩‍👩‍👧"],
]
RANGES = [(0x20, 0x7F), (0x20, 0x250), (0x250, 0x3400), (0x4E00, 0x5200), (0xE000, 0x110000)]

TRAINED = {
    "bpe": {"model_type": "bpe"},
    "bpe-bytes": {
        "model_type": "bpe",
        "byte_fallback": True,
        "split_digits": True,
        "normalization_rule_name": "identity",
        "remove_extra_whitespaces": False,
        "allow_whitespace_only_pieces": True,
        "user_defined_symbols": ["<tag>", "<tag>s", "ａｂ", "▁the"],
    },
    "bpe-phrases": {"model_type": "bpe", "split_by_whitespace": False},
    "unigram-bytes": {"byte_fallback": True, "user_defined_symbols": ["<tag>", "<tag>s", "ａｂ"]},
    "unigram-identity": {"normalization_rule_name": "identity", "unk_surface": "?"},
    "unigram-phrases": {"split_by_whitespace": False, "add_dummy_prefix": False},
    "unigram-suffix": {
        "treat_whitespace_as_suffix": True,
        "normalization_rule_name": "nmt_nfkc_cf",
    },
    "unigram-raw": {"add_dummy_prefix": False, "remove_extra_whitespaces": False},
    "char": {"model_type": "char", "user_defined_symbols": ["<tag>"]},
    "word": {"model_type": "word"},
}


@pytest.fixture(scope="module")
def data():
    return Path(os.environ["POCKETMT_DATA"])


@pytest.fixture(scope="module")
def flores(data):
    languages = ["de", "en", "fr", "pt", "ro", "zh"]
    files = [data / f"flores200/{part}.{code}" for part in ["dev", "devtest"] for code in languages]
    lines = [line for file in files for line in file.read_text("utf-8").split("\n")[:-1]]
    assert len(lines) == 6 * (997 + 1012)
    return lines


@pytest.fixture(scope="module")
def random_texts(flores):
    rng = random.Random(1)
    words = " ".join(flores[::20]).split()

    def fragment():
        character = chr(rng.randrange(*rng.choice(RANGES)))
        return rng.choice([character, character, rng.choice(AWKWARD), rng.choice(words), " "])

    lengths = [rng.choice([0, 1, 2, 3, 8, 40, 300]) for _ in range(4000)]
    return ["".join(fragment() for _ in range(length)) for length in lengths]


def run_example(arguments, text):
    # With no `-p`, Cargo picks the features that `cargo test` has already built.
    command = ["cargo", "run", "-q", "--example", "tokenize", "--"]
    done = subprocess.run(
        command + arguments, cwd=ROOT, input=text.encode(), stdout=subprocess.PIPE, check=True
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def assert_answers(files, questions, expected):
    answers = run_example(["json", *files], "".join(json.dumps(q) + "\n" for q in questions))
    wrong = [row for row in zip(questions, answers, expected, strict=True) if row[1] != row[2]]
    assert not wrong, f"{len(wrong)} differ, such as {min(wrong, key=lambda row: len(row[0]))!a}"


def assert_equals_sentencepiece(model, texts):
    reference = sentencepiece.SentencePieceProcessor(model_file=str(model))
    ids = reference.encode(texts)
    rng = random.Random(2)
    # The low ids are the special, byte and space pieces.
    limits = [rng.choice([8, min(300, len(reference)), len(reference)]) for _ in range(3000)]
    sequences = ids + [rng.choices(range(limit), k=rng.randrange(1, 9)) for limit in limits]
    decoded = [reference.decode(sequence) for sequence in sequences]
    assert_answers([model], texts + sequences, ids + decoded)


def test_t5(flores, random_texts):
    model = hf_hub_download("google-t5/t5-small", "spiece.model")
    assert_equals_sentencepiece(model, flores + random_texts)


def test_bart(flores, random_texts):
    file = hf_hub_download("facebook/bart-large-cnn", "tokenizer.json")
    reference = tokenizers.Tokenizer.from_file(file)
    reference.encode_special_tokens = True
    texts = flores + random_texts + ["I'll say 's 'S ''s,  it's\n\n'd 1'm \r\n x  "]
    ids = [found.ids for found in reference.encode_batch(texts, add_special_tokens=False)]
    assert_answers([file], texts + ids, ids + texts)


def test_byte_level_bpe_knows_the_class_of_every_character(tmp_path):
    """Each of a letter, a digit and a space merges with any byte, unless a cut comes between."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    merges = [(first, byte) for first in "a1Ċ" for byte in alphabet]
    pieces = ["<unk>", *alphabet, *map("".join, merges)]
    ids = {piece: index for index, piece in enumerate(pieces)}
    reference = tokenizers.Tokenizer(tokenizers.models.BPE(ids, merges))
    reference.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    reference.save(str(tmp_path / "tokenizer.json"))
    assigned = [*range(1, 0xD800), *range(0xF900, 0x34000), *range(0xE0000, 0xE0200)]
    probes = [f"a{c}1{c}\n{c}\n\n" for c in map(chr, assigned)]
    texts = ["".join(probes[at : at + 32]) for at in range(0, len(probes), 32)]
    expected = [found.ids for found in reference.encode_batch_fast(texts)]
    assert_answers([tmp_path / "tokenizer.json"], texts, expected)


def test_a_tokenizer_json_stands_in_for_its_sentencepiece_model(flores):
    files = [hf_hub_download("google-t5/t5-small", f) for f in ("tokenizer.json", "spiece.model")]
    expected = sentencepiece.SentencePieceProcessor(model_file=files[1]).encode(flores)
    assert_answers(files[:1], flores, expected)


@pytest.mark.parametrize("pair", ["enpt", "pten"])
def test_firefox(data, flores, random_texts, pair):
    model = data / f"firefox-tiny/{pair}/vocab.{pair}.spm"
    assert_equals_sentencepiece(model, flores + random_texts)


def train(lines, folder, **options):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_prefix=folder / "m", minloglevel=2, **options
    )
    return folder / "m.model"


@pytest.mark.parametrize("name", TRAINED)
def test_trained(flores, random_texts, tmp_path, name):
    options = {"vocab_size": 3000, "character_coverage": 0.995, **TRAINED[name]}
    model = train(flores[: 6 * 997 : 3], tmp_path, **options)
    assert_equals_sentencepiece(model, flores + random_texts)


@pytest.mark.parametrize("name", ["zh-en", "tc-big-fr-en"])
def test_opus_mt(data, flores, tmp_path, name):
    folder = data / "opus-mt-side" / name
    reference = MarianTokenizer.from_pretrained(folder)
    pieces = tmp_path / "pieces.json"
    pieces.write_text(json.dumps(sorted(reference.encoder, key=reference.encoder.get)))

    source = reference(flores, add_special_tokens=False).input_ids
    assert_answers([folder / "source.spm", pieces], flores, source)

    target = reference(text_target=flores, add_special_tokens=False).input_ids
    known = [ids for ids in target if reference.unk_token_id not in ids]
    decoded = reference.batch_decode(known, clean_up_tokenization_spaces=False)
    assert_answers([folder / "target.spm", pieces], flores + known, target + decoded)


def test_sizes(data, tmp_path):
    [firefox] = run_example(["stats", data / "firefox-tiny/enpt/vocab.enpt.spm"], "")
    assert firefox["bytes"] <= 1_100_000
    assert firefox["scratch_bytes"] <= 3000

    pairs = (data / "tatoeba/challenge-test.deu-eng.tsv").read_text("utf-8").splitlines()
    lines = [side for pair in pairs for side in pair.split("\t")[-2:]]
    model = train(lines, tmp_path, vocab_size=3000, normalization_rule_name="identity")
    [small] = run_example(["stats", model], "")
    assert small["bytes"] < 70_000
