"""The original Transformer, with the Annotated Transformer's parameter names and layer norm."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

BOS, EOS, PAD, UNK = range(4)
POSITIONS = 512


class Shape(NamedTuple):
    pieces: int
    width: int
    feed_forward: int
    heads: int
    encoder_layers: int
    decoder_layers: int


class Rows(NamedTuple):
    """Rows of tokens, each row holding one sentence or several; all are [rows, length]."""

    tokens: Tensor
    positions: Tensor
    sentences: Tensor

    def may_see(self, keys: "Rows") -> Tensor:
        """The attention mask that keeps every token within its own sentence."""
        return self.sentences[:, None, :, None] == keys.sentences[:, None, None, :]


class LayerNorm(nn.Module):
    """Unlike nn.LayerNorm, this divides by the unbiased deviation, with epsilon added last."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.a_2 = nn.Parameter(torch.ones(width))
        self.b_2 = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        mean, deviation = x.mean(-1, keepdim=True), x.std(-1, keepdim=True)
        return self.a_2 * (x - mean) / (deviation + 1e-6) + self.b_2


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.linears = nn.ModuleList(nn.Linear(shape.width, shape.width) for _ in range(4))

    def forward(self, x: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            self.linears[index](inputs).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for index, inputs in enumerate((x, memory, memory))
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, mask)
        output: Tensor = self.linears[3](mixed.transpose(1, 2).flatten(2))
        return output


class FeedForward(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.w_1 = nn.Linear(shape.width, shape.feed_forward)
        self.w_2 = nn.Linear(shape.feed_forward, shape.width)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.w_2(self.w_1(x).relu())
        return output


class Residual(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = LayerNorm(width)
        self.dropout = dropout

    def forward(self, x: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        return x + functional.dropout(sublayer(self.norm(x)), self.dropout, self.training)


class Layer(nn.Module):
    """An encoder layer; or a decoder layer, which also attends to the encoder's output."""

    def __init__(self, shape: Shape, dropout: float, decoder: bool) -> None:
        super().__init__()
        self.self_attn = Attention(shape)
        if decoder:
            self.src_attn = Attention(shape)
        self.feed_forward = FeedForward(shape)
        self.sublayer = nn.ModuleList(Residual(shape.width, dropout) for _ in range(2 + decoder))

    def forward(self, x: Tensor, mask: Tensor, *memory_and_mask: Tensor) -> Tensor:
        x = self.sublayer[0](x, lambda y: self.self_attn(y, y, mask))
        if memory_and_mask:
            x = self.sublayer[1](x, lambda y: self.src_attn(y, *memory_and_mask))
        output: Tensor = self.sublayer[-1](x, self.feed_forward)
        return output


class Stack(nn.Module):
    def __init__(self, shape: Shape, dropout: float, decoder: bool) -> None:
        super().__init__()
        depth = shape.decoder_layers if decoder else shape.encoder_layers
        self.layers = nn.ModuleList(Layer(shape, dropout, decoder) for _ in range(depth))
        self.norm = LayerNorm(shape.width)

    def forward(self, x: Tensor, mask: Tensor, *memory_and_mask: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x, mask, *memory_and_mask)
        output: Tensor = self.norm(x)
        return output


class Embeddings(nn.Module):
    """Scaled token embeddings plus interleaved sinusoids, which checkpoints leave out."""

    pe: Tensor

    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        self.lut = nn.Embedding(shape.pieces, shape.width)
        self.scale = math.sqrt(shape.width)
        self.dropout = dropout
        rates = 10000 ** -(torch.arange(0, shape.width, 2) / shape.width)
        angles = torch.arange(POSITIONS)[:, None] * rates
        sinusoids = torch.stack((angles.sin(), angles.cos()), -1).flatten(1)
        self.register_buffer("pe", sinusoids, persistent=False)

    def forward(self, rows: Rows) -> Tensor:
        x = self.lut(rows.tokens) * self.scale + self.pe[rows.positions]
        return functional.dropout(x, self.dropout, self.training)


class Transformer(nn.Module):
    """Both embedding tables and the generator share one matrix."""

    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape = shape
        source, target = Embeddings(shape, dropout), Embeddings(shape, dropout)
        output = nn.Linear(shape.width, shape.pieces)
        output.weight = target.lut.weight = source.lut.weight
        nn.init.normal_(output.weight, std=0.5 / source.scale)
        self.encoder = Stack(shape, dropout, decoder=False)
        self.decoder = Stack(shape, dropout, decoder=True)
        self.src_embed, self.tgt_embed = nn.Sequential(source), nn.Sequential(target)
        self.generator = nn.ModuleDict({"proj": output})

    def encode(self, source: Rows) -> Tensor:
        memory: Tensor = self.encoder(self.src_embed(source), source.may_see(source))
        return memory

    def decode(self, memory: Tensor, source: Rows, target: Rows) -> Tensor:
        earlier = target.may_see(target).tril()
        x: Tensor = self.decoder(self.tgt_embed(target), earlier, memory, target.may_see(source))
        return x

    def logits(self, x: Tensor) -> Tensor:
        logits: Tensor = self.generator["proj"](x)
        return logits

    def forward(self, source: Rows, target: Rows) -> Tensor:
        return self.logits(self.decode(self.encode(source), source, target))
