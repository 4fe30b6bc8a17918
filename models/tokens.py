"""From text to tensors: the SentencePiece vocabulary, and rows packed with sentences."""

import io
import unicodedata
from array import array

import sentencepiece as spm
import torch
from corpus import Pair
from torch import Tensor
from transformer import BOS, EOS, PAD, UNK, Rows
from variations import ALPHABET

ROW = 128
# SentencePiece's default table takes 237 KB. This one covers what keyboards commonly send.
NORMALIZATION = {
    **dict.fromkeys("\t\u00a0\u2009\u202f", " "),
    **dict.fromkeys("‘’‚", "'"),
    **dict.fromkeys("“”„‟«»", '"'),
    **dict.fromkeys("‐‑–—", "-"),
    "…": "...",
    **{unicodedata.normalize("NFD", c): c for c in ALPHABET if unicodedata.decomposition(c)},
}


def learn_vocabulary(pairs: list[Pair], pieces: int) -> spm.SentencePieceProcessor:
    """One unigram vocabulary for both languages; smaller than asked if the text is short."""
    spm.set_min_log_level(2)
    model = io.BytesIO()
    normalizer = spm.SentencePieceNormalizer(
        norm_map=list(NORMALIZATION.items()),
        add_dummy_prefix=True,
        escape_whitespaces=True,
        remove_extra_whitespaces=True,
    )
    try:
        spm.SentencePieceTrainer.train(
            sentence_iterator=iter(dict.fromkeys(side for pair in pairs for side in pair)),
            model_writer=model,
            normalizer=normalizer,
            vocab_size=pieces,
            hard_vocab_limit=False,
            character_coverage=0.9999,
            required_chars=ALPHABET,
            split_digits=True,
            bos_id=BOS,
            eos_id=EOS,
            pad_id=PAD,
            unk_id=UNK,
        )
    except RuntimeError as error:
        raise ValueError(f"no vocabulary of {pieces} pieces; raise --pieces ({error})") from error
    return spm.SentencePieceProcessor(model_proto=model.getvalue())


def pack(pairs: list[Pair], vocabulary: spm.SentencePieceProcessor) -> Tensor:
    """Tokens as [rows, source or target, ROW], with as many pairs in each row as fit.

    Batches of one shape waste little on padding and compile once. Pairs that are too long, or
    whose target cannot be spelled, are left out.
    """
    encoded = vocabulary.encode([s for pair in pairs for s in pair], add_bos=True, add_eos=True)
    packed = array("i")
    row: tuple[list[int], list[int]] = ([], [])

    def finish_row() -> None:
        for side in row:
            packed.extend(side + [PAD] * (ROW - len(side)))
            side.clear()

    for source, target in zip(encoded[::2], encoded[1::2], strict=True):
        if UNK in target or max(len(source), len(target)) >= ROW:
            continue
        # Both sides end in padding, so that padding always has something to attend to.
        if max(len(row[0]) + len(source), len(row[1]) + len(target)) >= ROW:
            finish_row()
        row[0].extend(source)
        row[1].extend(target)
    if not row[0]:
        raise ValueError(f"no pair is shorter than {ROW} tokens; give one sentence a line")
    finish_row()
    return torch.frombuffer(packed, dtype=torch.int32).view(-1, 2, ROW).long()


def unpack(tokens: Tensor) -> Rows:
    """Finds the sentences in one side's packed rows."""
    columns = torch.arange(ROW, device=tokens.device)
    starts = (columns * (tokens == BOS)).cummax(1).values
    sentences = (tokens == BOS).cumsum(1) * (tokens != PAD)
    return Rows(tokens.contiguous(), columns - starts, sentences)
