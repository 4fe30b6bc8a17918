//! Sentences to try a model on, so that nobody has to supply data.

use std::collections::HashSet;

use anyhow::{Context, Result};
use ndarray::{Array2, ArrayView2};
use pocketmt::{Hypothesis, Listener, Model, Options, Request, Translator};
use rand::distr::weighted::WeightedIndex;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::checkpoint::{Checkpoint, Direction};
use crate::float_pass::{self, Example};
use crate::network::Matrix;

/// A batch is cut down so that each thread's buffer takes at most about this many bytes.
const BUFFER: usize = 512 << 20;

/// A source, and a translation of it that need not be good.
#[derive(Clone, Default)]
pub struct Probe {
    pub source: Vec<u32>,
    /// With the end token, if it came.
    pub target: Vec<u32>,
}

impl Probe {
    /// A translation that goes on for much longer than its source is a loop, and teaches nothing.
    fn longest_target(&self) -> usize {
        self.source.len() * 3 / 2 + 4
    }
}

/// The float network's last state at each step of each target; see [`float_pass::run`].
pub fn float_states(
    checkpoint: &Checkpoint,
    probes: &[Probe],
    observe: &mut dyn FnMut(&Matrix, ArrayView2<f32>),
) -> Array2<f32> {
    let example = |Probe { source, target }: &Probe| {
        let inputs =
            [checkpoint.generation.start_token].into_iter().chain(target.iter().copied().map(Some));
        Example { source: source.clone(), decoder_input: inputs.take(target.len()).collect() }
    };
    float_pass::run(&checkpoint.network, &probes.iter().map(example).collect::<Vec<_>>(), observe)
}

/// Sources with `budget` tokens in all: the distinct lines of `text`, or else random words.
///
/// Random words read as nonsense, but they reach more of the vocabulary than prose does, and the
/// model is less sure of them. Both make them the harder test.
pub fn sources(
    model: &Model,
    checkpoint: &Checkpoint,
    text: Option<&str>,
    budget: usize,
) -> Result<Vec<Probe>> {
    let Checkpoint { source_vocabulary: vocabulary, directions, targets, .. } = checkpoint;
    let tokenizer = model.source_tokenizer();
    let mut scratch = vec![0; tokenizer.scratch_len()];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let words = WeightedIndex::new(vocabulary.frequencies()).context("the vocabulary is empty")?;
    let mut seen = HashSet::from([""]);
    let mut lines = text.map(|text| text.lines().filter(move |line| seen.insert(line.trim())));

    let (mut probes, mut spent) = (Vec::new(), 0);
    while spent < budget {
        // Stepping through the pairs by a prime reaches many languages on both sides.
        let (pair, target_count) = (probes.len() * 7919, targets.len().max(1));
        let Direction { source_prefix, source_suffix, .. } =
            &directions[pair / target_count % directions.len()];
        let first_token = targets.get(pair % target_count).map(|target| target.first_token);
        let frame = source_prefix.len() + source_suffix.len();
        let mut tokens = vec![0; model.header().encoder.max_tokens as usize - frame];
        if let Some(lines) = &mut lines {
            let Some(line) = lines.next() else { break };
            let encoded = tokenizer.encode(line, &mut tokens, &mut scratch);
            tokens.truncate(encoded.tokens.max(1));
        } else {
            tokens.truncate(random.random_range(4..32));
            tokens.fill_with(|| random.sample(&words) as u32);
        }
        spent += tokens.len() + frame;
        probes.push(Probe {
            source: [&source_prefix[..], &tokens, source_suffix].concat(),
            target: Vec::from_iter(first_token),
        });
    }
    Ok(probes)
}

/// Fills in each target with the model's own greedy translation.
pub fn translate(model: &Model, probes: &mut [Probe]) -> Result<()> {
    let end_token = model.header().generation.end_token;
    let traces = trace(model, probes, false)?;
    for (probe, Trace { mut tokens, complete, .. }) in probes.iter_mut().zip(traces) {
        tokens.extend(complete.then_some(end_token));
        tokens.truncate(probe.longest_target());
        probe.target = tokens;
    }
    Ok(())
}

/// The token that the model likes best at each step of each target, when led along the targets.
pub fn choices(model: &Model, probes: &[Probe], full_vocabulary: bool) -> Result<Vec<usize>> {
    let mut choices = Vec::new();
    for (mut trace, probe) in trace(model, probes, full_vocabulary)?.into_iter().zip(probes) {
        // A model whose numbers overflow stops early, and then counts as choosing token 0.
        trace.favourites.resize(probe.target.len(), Default::default());
        choices.extend(trace.favourites.into_iter().map(|(token, _)| token));
    }
    Ok(choices)
}

#[derive(Clone, Default)]
struct Trace {
    tokens: Vec<u32>,
    complete: bool,
    /// The best token of each step, and its logit.
    favourites: Vec<(usize, f32)>,
}

/// A trace for each probe.
struct Tracer(Vec<Trace>);

impl Listener for Tracer {
    fn finished(&mut self, id: usize, hypotheses: &mut dyn Iterator<Item = Hypothesis<'_>>) {
        if let Some(Hypothesis { tokens, complete, .. }) = hypotheses.next() {
            (self.0[id].tokens, self.0[id].complete) = (tokens.to_vec(), complete);
        }
    }

    fn logits(&mut self, id: usize, past: &[u32], tokens: &[u32], logits: &[f32]) {
        let favourites = &mut self.0[id].favourites;
        favourites.resize(past.len() + 1, (0, f32::MIN));
        for (&token, &logit) in tokens.iter().zip(logits) {
            if logit > favourites[past.len()].1 {
                favourites[past.len()] = (token as usize, logit);
            }
        }
    }
}

/// Translates every probe, beginning with its target so far.
fn trace(model: &Model, probes: &[Probe], full_vocabulary: bool) -> Result<Vec<Trace>> {
    // Each probe is framed for its own languages, but the options have to name some pair.
    let pocketmt::Direction { from, to, .. } =
        model.directions().next().context("the model has no languages")?;
    let longest = probes.iter().map(Probe::longest_target).max().unwrap_or_default();
    let options = Options {
        max_output_tokens: Some((longest + 1).min(model.header().decoder.max_tokens as usize)),
        from: Some(from),
        to: Some(to),
        beam: Some(1),
        full_vocabulary,
        ..Options::default()
    };
    // A batch is faster, but each of its segments has caches, which in a large model are large.
    let options =
        Options { batch: (BUFFER / model.buffer_size(&options)?).clamp(1, 24), ..options };
    let run = |probes: &[Probe]| {
        let mut buffer = vec![0; model.buffer_size(&options)?];
        let mut tracer = Tracer(vec![Trace::default(); probes.len()]);
        let requests = probes.iter().enumerate().map(|(id, Probe { source, target })| Request {
            id,
            source,
            prefix: target,
        });
        Translator::new(model, &mut buffer, options)?.search(requests, &mut tracer)?;
        anyhow::Ok(tracer.0)
    };
    let share = probes.len().div_ceil(rayon::current_num_threads()).max(1);
    Ok(probes.par_chunks(share).map(run).collect::<Result<Vec<_>>>()?.concat())
}
