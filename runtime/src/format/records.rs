//! The file's directory: fixed-size records that say where everything is.

use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};

use super::{
    Activation, BeamStop, CacheKind, GROUP, LANES, Layout, LexiconRecord, NormKind, NormPlacement,
    SublayerKind, WeightKind,
};

/// What comes first in every version of the format.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Preamble {
    /// [`MAGIC`](super::MAGIC).
    pub magic: [u8; 4],
    /// [`VERSION`](super::VERSION).
    pub version: u32,
    /// The size of the whole file.
    pub bytes: u64,
    /// See [`checksum`](super::checksum).
    pub checksum: u64,
}

/// A section of the file. An empty one stands for something that the model lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    /// Where it starts, in units of [`ALIGNMENT`](super::ALIGNMENT).
    pub line: u32,
    /// Its size.
    pub bytes: u32,
}

/// The root of the directory.
#[derive(Clone, Copy, Debug, CheckedBitPattern, NoUninit)]
#[repr(C)]
pub struct Header {
    /// What both stacks have in common.
    pub architecture: Architecture,
    /// How to decode a translation.
    pub generation: Generation,
    /// How to answer a prompt.
    pub prompting: Prompting,
    /// The stack that reads.
    pub encoder: StackRecord,
    /// The stack that writes.
    pub decoder: StackRecord,
    /// A row per target token. It may be the same sections as an embedding table.
    pub output: TableRecord,
    /// An `f32` per target token. A banned token has [`BANNED`].
    pub output_bias: Span,
    /// The cheap preview of the output layer.
    pub screen: ScreenRecord,
    /// Turns source text into tokens.
    pub source_tokenizer: Span,
    /// Turns target tokens into text.
    pub target_tokenizer: Span,
    /// At least one [`DirectionRecord`](super::DirectionRecord).
    pub directions: Span,
    /// Each [`TargetRecord`](super::TargetRecord), if the model has them.
    pub targets: Span,
    /// UTF-8: the family and name of the checkpoint.
    pub origin: Span,
    /// UTF-8: the checkpoint's licence.
    pub licence: Span,
    /// The tables of text handling.
    pub lexicon: LexiconRecord,
    /// So many of the decoder's first steps have outliers, which int8 cannot hold beside the other
    /// channels. There, each sublayer's matrices also multiply what rounding leaves of their input.
    pub fine_steps: u32,
}

/// The logit of a token that must never be generated: finite, so that sums stay numbers.
pub const BANNED: f32 = -1e30;

/// The shape of the network.
#[derive(Clone, Copy, Debug, CheckedBitPattern, NoUninit)]
#[repr(C)]
pub struct Architecture {
    /// Channels of the residual stream. Vectors are stored padded with zeros to whole groups.
    pub width: u32,
    /// Attention heads.
    pub heads: u32,
    /// Channels of one head, a multiple of [`LANES`]. Together the heads fill whole groups.
    pub head_width: u32,
    /// The kind of every norm.
    pub norm_kind: NormKind,
    /// The place of every sublayer's norm.
    pub norm_placement: NormPlacement,
    /// The ε of every norm.
    pub norm_epsilon: f32,
    /// The activation of every feed-forward sublayer.
    pub activation: Activation,
    /// Multiplies an embedding before its position is added.
    pub embedding_scale: f32,
    /// The precision of keys and values.
    pub cache: CacheKind,
}

impl Architecture {
    /// Channels of the residual stream as it is stored.
    pub fn padded_width(&self) -> usize {
        (self.width as usize).next_multiple_of(GROUP)
    }

    /// Channels of all heads together.
    pub fn attention_width(&self) -> usize {
        self.heads as usize * self.head_width as usize
    }
}

/// How the model's authors decode.
#[derive(Clone, Copy, Debug, CheckedBitPattern, NoUninit)]
#[repr(C)]
pub struct Generation {
    /// The decoder's first input, or [`NO_TOKEN`].
    pub start_token: u32,
    /// The token that ends a translation.
    pub end_token: u32,
    /// The end token is banned until this many tokens are out.
    pub min_tokens: u32,
    /// The most tokens of a reply, the end token included; 0 if the authors set no limit.
    pub max_tokens: u32,
    /// The token that every reply begins with, or [`NO_TOKEN`].
    pub first_token: u32,
    /// The token that a reply ends with if it reaches its limit, or [`NO_TOKEN`].
    pub last_token: u32,
    /// No run of this many tokens comes twice; 0 allows all.
    pub no_repeat: u32,
    /// The default width of the beam.
    pub beam: u32,
    /// When a beam search is over.
    pub beam_stop: BeamStop,
    /// A finished hypothesis of `n` tokens scores `log p / n^length_penalty`.
    pub length_penalty: f32,
}

/// How the model's authors answer a prompt.
#[derive(Clone, Copy, Debug, CheckedBitPattern, NoUninit)]
#[repr(C)]
pub struct Prompting {
    /// The same as for a translation, unless that is a task with settings of its own.
    pub generation: Generation,
    /// Not 0 if the directions' prefixes name tasks. A prompt names its own, and goes without.
    pub prefixes_are_tasks: u32,
    /// See [`Sampling`](crate::Sampling); 0 if the authors search instead.
    pub temperature: f32,
    /// Likewise.
    pub top_k: u32,
    /// Likewise.
    pub top_p: f32,
}

/// The token whose embedding is all zeros.
pub const NO_TOKEN: u32 = u32::MAX;

/// The encoder or the decoder.
#[derive(Clone, Copy, Debug, CheckedBitPattern, NoUninit)]
#[repr(C)]
pub struct StackRecord {
    /// The longest sequence.
    pub max_tokens: u32,
    /// A row per token.
    pub embeddings: TableRecord,
    /// A row per position, added to the embedding. It may be absent.
    pub positions: TableRecord,
    /// A row of `f32` per head, added to the self-attention scores. Column `max_tokens + key −
    /// query` holds the bias for that distance; see [`relative_row_len`]. It may be absent.
    pub distance_biases: Span,
    /// Gains, then biases, applied to embedding plus position. It may be absent.
    pub first_norm: Span,
    /// Each [`SublayerRecord`], in the order they run.
    pub sublayers: Span,
    /// Gains, then biases, applied to the stack's result. It may be absent.
    pub last_norm: Span,
}

/// Columns in a row of relative biases: every distance, and room to read whole vectors.
pub fn relative_row_len(max_tokens: usize) -> usize {
    max_tokens + max_tokens.next_multiple_of(LANES)
}

/// One residual step.
#[derive(Clone, Copy, Debug, CheckedBitPattern, NoUninit)]
#[repr(C)]
pub struct SublayerRecord {
    /// What it computes.
    pub kind: SublayerKind,
    /// Gains, then biases.
    pub norm: Span,
    /// The first matrix that its kind lists.
    pub first: LinearRecord,
    /// The second.
    pub second: LinearRecord,
    /// The third.
    pub third: LinearRecord,
}

/// A matrix and its bias, in panels of [`LANES`] outputs.
#[derive(Clone, Copy, Debug, CheckedBitPattern, NoUninit)]
#[repr(C)]
pub struct LinearRecord {
    /// Which type of group `groups` holds.
    pub kind: WeightKind,
    /// Columns, a multiple of [`GROUP`].
    pub inputs: u16,
    /// The order of the weights within each group.
    pub layout: Layout,
    /// A [`PanelFactors`](super::PanelFactors) per panel.
    pub factors: Span,
    /// The groups of the first panel, then those of the second, and so on.
    pub groups: Span,
}

impl LinearRecord {
    /// Stands where a sublayer has no matrix.
    pub const ABSENT: Self = Self {
        kind: WeightKind::Int8,
        inputs: 0,
        layout: Layout::Standard,
        factors: Span { line: 0, bytes: 0 },
        groups: Span { line: 0, bytes: 0 },
    };
}

/// A matrix that is read a row at a time, as wide as the residual stream.
#[derive(Clone, Copy, Debug, CheckedBitPattern, NoUninit)]
#[repr(C)]
pub struct TableRecord {
    /// Which type of run `runs` holds.
    pub kind: WeightKind,
    /// Zero if it is absent.
    pub rows: u32,
    /// An `f32` for each row, or one for all.
    pub scales: Span,
    /// The runs of the first row, then those of the second, and so on.
    pub runs: Span,
}

impl TableRecord {
    /// Stands where a stack has no table.
    pub const ABSENT: Self = Self {
        kind: WeightKind::Int8,
        rows: 0,
        scales: Span { line: 0, bytes: 0 },
        runs: Span { line: 0, bytes: 0 },
    };
}

/// A low-rank estimate of the logits, `preview(projection(state))`. It may be absent.
#[derive(Clone, Copy, Debug, CheckedBitPattern, NoUninit)]
#[repr(C)]
pub struct ScreenRecord {
    /// From the decoder's state to a few channels.
    pub projection: LinearRecord,
    /// From those to every token, in the order of [`previewed_token`].
    pub preview: LinearRecord,
    /// About this many tokens, those with the best estimates, are then scored precisely.
    pub candidates: u32,
}

/// Tokens of the screen's preview for each one of its sample.
pub const SAMPLE_STRIDE: u32 = 16;

/// Which of so many `tokens` a row of the preview is for. A sample of them comes first, whose
/// estimates tell how good a good one is, and then the others.
#[inline(always)]
pub fn previewed_token(row: u32, tokens: u32) -> u32 {
    let sample = tokens.div_ceil(SAMPLE_STRIDE);
    let other = row.wrapping_sub(sample);
    let unsampled = other.wrapping_add(other / (SAMPLE_STRIDE - 1) + 1);
    if row < sample { row * SAMPLE_STRIDE } else { unsampled }
}
