"""A model with its vocabulary: saved, loaded, run and scored."""

from dataclasses import dataclass
from pathlib import Path

import torch
from corpus import Pair
from sacrebleu.metrics.bleu import BLEU
from safetensors import safe_open
from safetensors.torch import load_file, save
from sentencepiece import SentencePieceProcessor
from torch import Tensor
from transformer import BOS, EOS, PAD, POSITIONS, Rows, Shape, Transformer

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE.type == "cuda"
CHECKPOINT = "model.safetensors"
VOCABULARY = "vocab.spm"
INT4_GROUP = 32

# cuDNN's attention makes a slow plan for every new shape, and each step of decoding is one.
torch.backends.cuda.enable_cudnn_sdp(False)


@dataclass
class Translator:
    model: Transformer
    vocabulary: SentencePieceProcessor
    languages: tuple[str, str]

    @staticmethod
    def load(folder: Path) -> "Translator":
        with safe_open(folder / CHECKPOINT, "pt") as checkpoint:
            metadata = checkpoint.metadata()
        model = Transformer(Shape(*(int(metadata[field]) for field in Shape._fields)))
        model.load_state_dict(load_file(folder / CHECKPOINT))
        vocabulary = SentencePieceProcessor(model_proto=(folder / VOCABULARY).read_bytes())
        return Translator(model.to(DEVICE).eval(), vocabulary, (metadata["from"], metadata["to"]))

    def save(self, folder: Path) -> None:
        metadata = {field: str(size) for field, size in self.model.shape._asdict().items()}
        metadata |= {"norm": "pre", "from": self.languages[0], "to": self.languages[1]}
        weights = {name: tensor.half() for name, tensor in self.model.state_dict().items()}
        (folder / VOCABULARY).write_bytes(self.vocabulary.serialized_model_proto())
        partial = folder / f"{CHECKPOINT}.partial"
        partial.write_bytes(save(weights, metadata))
        partial.replace(folder / CHECKPOINT)

    def translate(self, sentences: list[str]) -> list[str]:
        self.model.eval()
        sources = [[BOS, *ids[: POSITIONS - 2], EOS] for ids in self.vocabulary.encode(sentences)]
        order = sorted(range(len(sources)), key=lambda index: len(sources[index]))
        size = 4096 if ON_GPU else 64
        outputs: dict[int, list[int]] = {}
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            length = len(sources[batch[-1]])
            padded = [sources[index] + [PAD] * (length - len(sources[index])) for index in batch]
            tokens = greedy(self.model, torch.tensor(padded, device=DEVICE))
            outputs.update(zip(batch, tokens.tolist(), strict=True))
        return [self.vocabulary.decode(outputs[index]) for index in range(len(sources))]

    def bleu(self, pairs: list[Pair]) -> float:
        return bleu(self.translate([pair.source for pair in pairs]), pairs, self.languages[1])


def bleu(outputs: list[str], pairs: list[Pair], language: str) -> float:
    metric = BLEU(tokenize="zh" if language == "zh" else "13a")
    return float(metric.corpus_score(outputs, [[pair.target for pair in pairs]]).score)


def one_per_row(tokens: Tensor) -> Rows:
    positions = torch.arange(tokens.shape[1], device=DEVICE).expand_as(tokens)
    return Rows(tokens, positions, sentences=tokens != PAD)


@torch.no_grad()
def greedy(model: Transformer, sources: Tensor) -> Tensor:
    """The likeliest token at each step, until EOS or about twice the source's length."""
    memory = model.encode(one_per_row(sources))
    limits = (2 * (sources != PAD).sum(1) + 10).clamp(max=POSITIONS - 1)
    outputs = sources.new_full((len(sources), int(limits.max()) + 1), PAD)
    outputs[:, 0] = BOS
    live = torch.arange(len(sources), device=DEVICE)
    step = 1
    while len(live):
        source, target = one_per_row(sources[live]), one_per_row(outputs[live, :step])
        best = model.logits(model.decode(memory[live], source, target)[:, -1]).argmax(-1)
        outputs[live, step] = best
        live = live[(best != EOS) & (step < limits[live])]
        step += 1
    return outputs[:, :step]


def int4_grid(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """For each weight, the lowest of its group's 16 levels and the step between them."""
    groups = matrix.view(len(matrix), -1, INT4_GROUP)
    low, high = groups.amin(-1, keepdim=True), groups.amax(-1, keepdim=True)
    return low.expand_as(groups).flatten(1), ((high - low) / 15).expand_as(groups).flatten(1)
