//! The one float encoder-decoder that every family is mapped onto.

use std::sync::Arc;

use ndarray::{Array1, Array2};
use pocketmt::format::{Activation, NormKind, NormPlacement};

/// An encoder-decoder Transformer in `f32`, with no trace of the family it came from.
#[derive(Clone, Debug)]
pub struct Network {
    pub norm_kind: NormKind,
    pub norm_placement: NormPlacement,
    pub norm_epsilon: f32,
    pub activation: Activation,
    /// Attention heads, the same in every layer. Head `j` owns the `j`-th run of channels.
    pub heads: usize,
    /// Multiplies every query-key product.
    pub attention_scale: f32,
    /// Multiplies a token's embedding before its position is added.
    pub embedding_scale: f32,
    pub encoder: Stack,
    pub decoder: Stack,
    /// A row per target token. When tied, this is the same `Arc` as the decoder's embeddings.
    pub output: Arc<Matrix>,
    pub output_bias: Array1<f32>,
}

/// The encoder or the decoder.
#[derive(Clone, Debug)]
pub struct Stack {
    /// A row per token. Stacks that share embeddings share the `Arc`.
    pub embeddings: Arc<Matrix>,
    pub positions: Positions,
    /// Applied to embedding plus position.
    pub first_norm: Option<Norm>,
    pub layers: Vec<Layer>,
    pub last_norm: Option<Norm>,
}

/// How a stack learns the order of its tokens.
#[derive(Clone, Debug)]
pub enum Positions {
    /// Row `p` is added to the embedding at position `p`. The row count limits the length.
    Absolute(Array2<f32>),
    /// Added to every self-attention score: `[head, reach + key − query]`, of `2 · reach + 1`
    /// columns. Distances beyond `reach` take the outermost column.
    Relative(Array2<f32>),
}

#[derive(Clone, Debug)]
pub struct Layer {
    pub mixer: Mixer,
    /// Attention over the encoder's output; every decoder layer has it, no encoder layer does.
    pub cross_attention: Option<Attention>,
    pub feed_forward: FeedForward,
}

/// How a token sees the other tokens of its own sequence.
#[derive(Clone, Debug)]
pub enum Mixer {
    Attention(Box<Attention>),
    /// In decoders only.
    Ssru(Box<Ssru>),
}

#[derive(Clone, Debug)]
pub struct Attention {
    pub norm: Norm,
    pub query: Linear,
    pub key: Linear,
    pub value: Linear,
    pub output: Linear,
}

/// `f = σ(forget(x))`, `c ← f·c + (1 − f)·candidate(x)`, and the sublayer gives `max(c, 0)`.
#[derive(Clone, Debug)]
pub struct Ssru {
    pub norm: Norm,
    pub forget: Linear,
    pub candidate: Linear,
}

/// `down(activation(up(x)))`, or with a gate `down(activation(up(x)) · gate(x))`.
#[derive(Clone, Debug)]
pub struct FeedForward {
    pub norm: Norm,
    pub up: Linear,
    pub gate: Option<Linear>,
    pub down: Linear,
}

#[derive(Clone, Debug)]
pub struct Norm {
    pub gain: Array1<f32>,
    /// Zeros where the checkpoint has none.
    pub bias: Array1<f32>,
}

#[derive(Clone, Debug)]
pub struct Linear {
    pub weight: Matrix,
    /// Zeros where the checkpoint has none.
    pub bias: Array1<f32>,
}

/// Weights as `[outputs, inputs]`, in standard layout.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// The checkpoint's name for it, for messages. Unique within a network.
    pub name: String,
    pub values: Array2<f32>,
    /// Set if the checkpoint holds the matrix as int8 with one scale: every value is then a whole
    /// multiple of this, and those integers carry over exactly.
    pub int8_step: Option<f32>,
}
