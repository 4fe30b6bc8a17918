//! The output layer: from the decoder's states to the best next tokens.
//!
//! Scoring a whole vocabulary would cost more than the rest of the decoder. So the screen first
//! estimates every logit cheaply, and only a few hundred of the best are scored precisely.

use bytemuck::cast_slice_mut;

use super::Memory;
use super::sublayers::Workspace;
use crate::Model;
use crate::format::{LANES, SAMPLE_STRIDE, Vector, previewed_token};
use crate::kernels::ops::{Finish, Ranking, Rescoring, Scored};
use crate::model::parts::Screen;
use crate::options::Plan;

/// Vectors in a list of tokens, and in that of their logits.
const LIST_LEN: usize = 32;
/// Tokens that one vector has a bit for.
const MARKS: usize = 8 * size_of::<Vector>();
/// The most states that share one pass over the screen.
const TOGETHER: usize = 40;

/// How the output layer uses the hidden buffer: the two lists, each state's marks, then scratch.
#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    screen: Option<&'a Screen<'a>>,
    /// States that share one pass over the screen.
    together: usize,
    /// Vectors of one state's marks.
    marks_len: usize,
}

impl<'a> Layout<'a> {
    pub fn new(model: &'a Model<'a>, plan: &Plan) -> Self {
        let screen = model.screen.as_ref().filter(|_| plan.screened);
        let together = screen.map_or(1, |_| TOGETHER.min(plan.rows).min(plan.batch * plan.beam));
        Self { screen, together, marks_len: model.output.rows.div_ceil(MARKS) }
    }

    pub fn len(&self) -> usize {
        let scratch = |screen: &Screen| screen.sample.input_len() + screen.sample.output_len();
        2 * LIST_LEN + self.together * (self.marks_len + self.screen.map_or(0, scratch))
    }
}

/// What a hypothesis may say next.
#[derive(Clone, Copy)]
pub(crate) enum Allowed<'b> {
    /// Any token that is not banned.
    Unless(&'b dyn Fn(u32) -> bool),
    Only(u32),
}

/// The logits of one decoder pass, computed as they are asked for.
pub(crate) struct OutputLayer<'p, 'a> {
    model: &'a Model<'a>,
    layout: Layout<'a>,
    work: &'p mut Workspace<'a>,
    states: &'p [Vector],
    width: usize,
    next_row: usize,
    /// The screen lets as many more tokens through as a row has banned.
    bans: &'p [u32],
}

impl<'p, 'a> OutputLayer<'p, 'a> {
    pub(super) fn new(
        model: &'a Model<'a>,
        work: &'p mut Workspace<'a>,
        stream: &'p [Vector],
        rows: usize,
        bans: Option<&'p [u32]>,
    ) -> Self {
        let width = model.header().architecture.padded_width() / LANES;
        let mut layout = Layout::new(model, &work.plan);
        layout.screen = bans.and(layout.screen);
        let (states, bans) = (&stream[..rows * width], bans.unwrap_or_default());
        Self { model, layout, work, states, width, next_row: 0, bans }
    }

    pub fn memory(&mut self) -> &mut Memory<'a> {
        &mut self.work.memory
    }

    /// If the plan asks for alignments: which of its `source_len` tokens the next row translates.
    pub fn focus(&self, source_len: usize) -> Option<u32> {
        let margins = self.work.plan.alignments?;
        Some(self.work.gaze.focus(self.next_row, source_len, margins))
    }

    /// Ranks the next row's best tokens by their logits, and shows `observe` all that it scores.
    /// If the plan asks for scores, returns what to subtract to get log-probabilities.
    pub fn next(
        &mut self,
        allowed: Allowed,
        best: &mut Ranking,
        observe: &mut dyn FnMut(&[u32], &[f32]),
    ) -> Option<f32> {
        let Layout { together, marks_len, .. } = self.layout;
        let Plan { kernels, scores, .. } = self.work.plan;
        let (row, turn) = (self.next_row, self.next_row % together);
        self.next_row += 1;
        if turn == 0 {
            self.mark_candidates(row);
        }
        let with @ Rescoring { table, .. } = self.rescoring(row);
        let (list, rest) = self.work.hidden.split_at_mut(LIST_LEN);
        let (logits, marks) = rest.split_at_mut(LIST_LEN);
        let words = &mut cast_slice_mut(&mut marks[turn * marks_len..])[..table.rows.div_ceil(64)];
        let mut marked = Marked::new(words, table.rows);

        let mut total = f32::MIN;
        while let Some(tokens) = marked.list(cast_slice_mut(list)) {
            if self.layout.screen.is_some() {
                tokens.iter_mut().for_each(|row| *row = previewed_token(*row, table.rows as u32));
            }
            let logits = &mut logits[..tokens.len().div_ceil(LANES)];
            let (found, padding) = logits.as_flattened_mut().split_at_mut(tokens.len());
            kernels.rescore(with, tokens, found);
            padding.fill(f32::MIN);
            observe(tokens, found);
            let mut bar = best.bar();
            for (&token, &score) in tokens.iter().zip(&*found) {
                if score > bar && matches!(allowed, Allowed::Unless(banned) if !banned(token)) {
                    best.offer(Scored { score, token, parent: 0 });
                    bar = best.bar();
                }
            }
            if scores {
                total = log_add_exp(total, kernels.log_sum_exp(logits));
            }
        }
        if let Allowed::Only(token) = allowed {
            let only = self.score(token);
            // The screen may have left it out of the total.
            total = total.max(only.score);
            best.offer(only);
        }
        scores.then_some(total)
    }

    /// The logit of `token` in the row that was read last.
    pub fn score(&self, token: u32) -> Scored {
        let mut score = [0.0];
        self.work.plan.kernels.rescore(self.rescoring(self.next_row - 1), &[token], &mut score);
        Scored { score: score[0], token, parent: 0 }
    }

    fn rescoring(&self, row: usize) -> Rescoring<'p> {
        let Model { output: table, output_bias: biases, .. } = self.model;
        Rescoring { table, biases, state: &self.states[row * self.width..][..self.width] }
    }

    /// Marks the tokens to score for the next few rows from `row`: with no screen, all of them.
    fn mark_candidates(&mut self, row: usize) {
        let Layout { screen, together, marks_len } = self.layout;
        let Workspace { plan: Plan { kernels, .. }, hidden, quantized, .. } = &mut *self.work;
        let (marks, scratch) = hidden[2 * LIST_LEN..].split_at_mut(together * marks_len);
        let marks = cast_slice_mut(marks);
        let Some(Screen { projection, preview, sample, candidates }) = screen else {
            return marks.fill(u16::MAX);
        };
        let states = &self.states[row * self.width..];
        let states = &states[..states.len().min(together * self.width)];
        let (projected, sampled) = scratch.split_at_mut(together * sample.input_len());
        let projected = kernels.linear(projection, states, projected, Finish::Store, quantized);

        // With each state's bar known beforehand, its many estimates never leave the registers.
        let sampled = kernels.linear(sample, projected, sampled, Finish::Store, quantized);
        let mut bars = [0.0; TOGETHER];
        let mut bans = self.bans.iter().skip(row);
        for (bar, estimates) in bars.iter_mut().zip(sampled.chunks_mut(sample.output_len())) {
            let wanted = candidates + bans.next().map_or(0, |&count| count as usize);
            *bar = kernels.bar(estimates, wanted.div_ceil(SAMPLE_STRIDE as usize));
        }
        kernels.mark(preview, projected, &bars, (marks, marks_len * MARKS / LANES), quantized);
    }
}

/// Turns marks, a bit for each token, into lists of tokens.
struct Marked<'m> {
    words: &'m [u64],
    next: usize,
}

impl<'m> Marked<'m> {
    fn new(words: &'m mut [u64], tokens: usize) -> Self {
        words[words.len() - 1] &= u64::MAX >> (64 * words.len() - tokens);
        Self { words, next: 0 }
    }

    /// The next tokens, as many as are sure to fit `list`.
    fn list<'l>(&mut self, list: &'l mut [u32]) -> Option<&'l mut [u32]> {
        let mut len = 0;
        while let (Some(&word), Some(room)) =
            (self.words.get(self.next), list.get_mut(len..len + 64))
        {
            let mut word = word;
            // Most words have two marks at most, so taking two at a time spares mispredictions.
            for pair in room.as_chunks_mut::<2>().0 {
                for token in pair {
                    *token = 64 * self.next as u32 + word.trailing_zeros();
                    len += usize::from(word != 0);
                    word &= word.wrapping_sub(1);
                }
                if word == 0 {
                    break;
                }
            }
            self.next += 1;
        }
        (len > 0).then_some(&mut list[..len])
    }
}

/// `ln(eᵃ + eᵇ)`
fn log_add_exp(a: f32, b: f32) -> f32 {
    a.max(b) + libm::log1pf(libm::expf(-libm::fabsf(a - b)))
}
