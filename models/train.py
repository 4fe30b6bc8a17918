"""Trains a Transformer on tab-separated sentence pairs, for `pocketmt convert FOLDER`.

After an interruption, run the same command again.
"""

import argparse
import random
import sys
from pathlib import Path

import torch
from corpus import Pair, Split, fingerprint, hold_out, read_columns, read_pairs, write_pairs
from muon import Muon
from tokens import learn_vocabulary, pack, unpack
from torch import Tensor, nn
from tqdm import tqdm
from transformer import EOS, PAD, Rows, Shape, Transformer
from translator import CHECKPOINT, DEVICE, INT4_GROUP, ON_GPU, Translator, int4_grid
from variations import Variations

PROGRESS = "progress.state"
LABEL_SMOOTHING = 0.1
TEACHER_SHARE = 0.8


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pairs", nargs="+", type=Path, help="files of pairs; the first gives the held-out sets")
    add("-o", "--output", required=True, type=Path, metavar="FOLDER")
    add("--from", required=True, metavar="LANGUAGE", help="such as en")
    add("--to", required=True, metavar="LANGUAGE", help="such as de")
    add("--reverse", action="store_true", help="translate the second column into the first")
    add("--teacher", type=Path, metavar="FOLDER", help="a model to imitate, trained on these pairs")
    add("--untranslated", nargs="+", type=Path, default=[], metavar="FILE", help="more sources")
    add("--phrases", type=Path, metavar="FILE", help="a few pairs to learn by heart")
    for flag, kind, default, meaning in (
        ("--pieces", positive, 6000, "size of the vocabulary, unless a teacher brings its own"),
        ("--width", positive, 256, "width of the model"),
        ("--feed-forward", positive, 512, "width of the feed-forward layers"),
        ("--heads", positive, 4, "attention heads"),
        ("--encoder-layers", positive, 3, "depth of the encoder"),
        ("--decoder-layers", positive, 2, "depth of the decoder"),
        ("--steps", positive, 6000, "updates in all"),
        ("--batch", positive, 64, "rows of 128 tokens in each update"),
        ("--learning-rate", float, 0.003, "at its peak"),
        ("--weight-decay", float, 0.1, "of matrices"),
        ("--dropout", float, 0.3, "lower it for a small model or a large corpus"),
        ("--int4-noise", float, 0.0, "noise on the weights; 1 is as much as int4 rounding adds"),
        ("--rounds", positive, 1, "sets of made-up pairs; a long run gains from several"),
        ("--save-every", positive, 500, "steps between saves and validation scores"),
        ("--seed", int, 1, "decides the split, the made-up pairs and the training"),
    ):
        add(flag, type=kind, default=default, metavar="N", help=f"{meaning} (default: {default})")
    options = parser.parse_args()
    if options.width % options.heads or (options.width | options.feed_forward) % INT4_GROUP:
        raise ValueError(f"make both widths multiples of {INT4_GROUP}, and --width one of --heads")
    if options.untranslated and not options.teacher:
        raise ValueError("--untranslated needs a --teacher to translate it")
    return options


def prepare(
    options: argparse.Namespace, teacher: Translator | None
) -> tuple[Translator, Tensor, Split]:
    """A new model, its packed training rows and the pairs held out of them."""
    first, *others = (read_pairs(path, options.reverse) for path in options.pairs)
    split = hold_out(first, options.seed)
    held_out = split.fingerprints()

    def allowed(pairs: list[Pair]) -> list[Pair]:
        return [pair for pair in dict.fromkeys(pairs) if fingerprint(pair.source) not in held_out]

    pairs = allowed(sum(others, first))
    print(f"{len(pairs)} pairs to train on, {len(split.test)} to test", file=sys.stderr)
    vocabulary = teacher.vocabulary if teacher else learn_vocabulary(pairs, options.pieces)
    if teacher:
        more = [line for path in options.untranslated for (line,) in read_columns(path, 1)]
        sources = list(dict.fromkeys([pair.source for pair in pairs] + more))
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=ON_GPU):
            # These replace the corpus's translations, being more regular and so easier to learn.
            pairs = allowed(list(map(Pair, sources, teacher.translate(sources))))
        print(f"{len(pairs)} translated by the teacher", file=sys.stderr)
    phrases = allowed(read_pairs(options.phrases, options.reverse)) if options.phrases else []
    variations = Variations(pairs + phrases, options.seed)
    pairs = pairs * options.rounds
    for _ in range(options.rounds):
        pairs += allowed(variations.generate()) + variations.drills(phrases)
    random.Random(options.seed).shuffle(pairs)
    rows = pack(pairs, vocabulary).to(DEVICE)

    torch.manual_seed(options.seed)
    shape = Shape(len(vocabulary), *(vars(options)[field] for field in Shape._fields[1:]))
    model = Transformer(shape, options.dropout).to(DEVICE)
    size = sum(parameter.numel() for parameter in model.parameters())
    print(f"{len(pairs)} with variations; {size} parameters on {DEVICE}", file=sys.stderr)
    return Translator(model, vocabulary, (vars(options)["from"], options.to)), rows, split


def noisy_matrices(model: Transformer, strength: float) -> dict[str, Tensor]:
    """Weights as if rounded to 4 bits, in no particular way, so that any way does little harm."""
    return {
        name: matrix + strength * int4_grid(matrix)[1] * (torch.rand_like(matrix) - 0.5)
        for name, matrix in model.named_parameters()
        if matrix.dim() == 2
    }


def batch_loss(
    model: Transformer, teacher: Transformer | None, source: Rows, target: Rows, noise: float
) -> Tensor:
    """Cross-entropy with each next token, blended with the teacher's choices or with all tokens."""
    if noise:
        logits = torch.func.functional_call(model, noisy_matrices(model, noise), (source, target))
    else:
        logits = model(source, target)
    scores: Tensor = logits.float().log_softmax(-1)
    following = target.tokens.roll(-1, 1)[..., None]
    right = scores.gather(-1, following)[..., 0]
    if teacher is None:
        blend = right.lerp(scores.mean(-1), LABEL_SMOOTHING)
    else:
        with torch.no_grad():
            choices = teacher(source, target).float().softmax(-1)
        # Where the teacher doubts the pair, as when it fails to copy, the pair wins.
        trusted = choices.gather(-1, following)[..., 0] > 0.05
        blend = right.lerp((choices * scores).sum(-1), TEACHER_SHARE * trusted)
    counted = (target.tokens != PAD) & (target.tokens != EOS)
    return -(blend * counted).sum() / counted.sum()


def make_optimizers(model: Transformer, weight_decay: float) -> list[torch.optim.Optimizer]:
    layers = [*model.encoder.parameters(), *model.decoder.parameters()]
    others = [
        {"params": [model.generator["proj"].weight], "weight_decay": weight_decay},
        {"params": [p for p in model.parameters() if p.dim() == 1], "weight_decay": 0.0},
    ]
    return [
        Muon([p for p in layers if p.dim() == 2], weight_decay),
        torch.optim.AdamW(others, betas=(0.9, 0.98), fused=True),
    ]


def train(options: argparse.Namespace) -> None:
    folder, progress = options.output, options.output / PROGRESS
    settings = {name: str(value) for name, value in vars(options).items() if name != "output"}
    if (folder / CHECKPOINT).exists():
        raise ValueError(f"{folder} already holds a model; remove it or choose another folder")
    saved = torch.load(progress, map_location=DEVICE) if progress.exists() else None
    if saved and saved["settings"] != settings:
        raise ValueError(f"{progress} was saved with other options; repeat them or remove it")

    teacher = Translator.load(options.teacher) if options.teacher else None
    student, rows, split = prepare(options, teacher)
    model, teacher_model = student.model, teacher.model if teacher else None
    folder.mkdir(parents=True, exist_ok=True)
    write_pairs(folder / "test.tsv", split.test)
    write_pairs(folder / "validation.tsv", split.validation)

    optimizers = make_optimizers(model, options.weight_decay)
    parts: list[nn.Module | torch.optim.Optimizer] = [model, *optimizers]
    done = saved["step"] if saved else 0
    if saved:
        print(f"resuming at step {done}", file=sys.stderr)
        for part, state in zip(parts, saved["states"], strict=True):
            part.load_state_dict(state)
    compiled_loss = torch.compile(batch_loss, mode="reduce-overhead", disable=not ON_GPU)

    def update(step: int) -> Tensor:
        batch = rows[torch.randint(len(rows), (options.batch,), device=DEVICE)]
        source, target = unpack(batch[:, 0]), unpack(batch[:, 1])
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=ON_GPU):
            loss = compiled_loss(model, teacher_model, source, target, options.int4_noise)
        torch.autograd.backward(loss)
        # A short warm-up, then a straight line down to zero.
        rate = options.learning_rate * min((step + 1) / 200, 1) * (1 - step / options.steps)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.step()
            optimizer.zero_grad()
        return loss.detach()

    with tqdm(total=options.steps, initial=done, unit="step", disable=None) as bar:
        for start in range(done, options.steps, options.save_every):
            # Seeded afresh at each save, a resumed run draws what an unbroken one does.
            torch.manual_seed(options.seed * options.steps + start)
            model.train()
            end = min(start + options.save_every, options.steps)
            total = torch.zeros((), device=DEVICE)
            for step in range(start, end):
                total += update(step)
                bar.update()
            states = [part.state_dict() for part in parts]
            partial = progress.with_suffix(".partial")
            torch.save({"settings": settings, "step": end, "states": states}, partial)
            partial.replace(progress)
            loss, bleu = total.item() / (end - start), student.bleu(split.validation)
            bar.write(f"step {end}: loss {loss:.3f}, validation BLEU {bleu:.2f}", file=sys.stderr)

    student.save(folder)
    progress.unlink()
    print(f"test BLEU {Translator.load(folder).bleu(split.test):.2f} on {len(split.test)} pairs")


if __name__ == "__main__":
    try:
        train(parse_arguments())
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted; the same command resumes from the last save")
