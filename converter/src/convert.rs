//! The stages of a conversion, in order.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use pocketmt::format::{BANNED, CacheKind, MAX_TOKENS, WeightKind};

use crate::check::{Agreement, Reference};
use crate::checkpoint::Checkpoint;
use crate::flag_error::flag_error;
use crate::network::{Positions, Stack};
use crate::neurons::Firings;
use crate::outliers::Outliers;
use crate::pack::{Limits, ModelBytes, pack, pad_heads};
use crate::precision::Precision;
use crate::probe::{self, Probe};
use crate::prune::keep_vocabulary;
use crate::quantize::Calibration;
use crate::screen::Screen;

/// What to make of a checkpoint.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The precision of the weights. By default int8.
    pub weights: WeightKind,
    /// By default f16 with f16 weights, and otherwise int8.
    pub cache: Option<CacheKind>,
    /// The most tokens of a source segment. By default, what the family is used for.
    pub max_tokens: Option<usize>,
    /// The most tokens of a translation. By default twice as many, up to 512.
    pub max_output_tokens: Option<usize>,
    /// Source sentences, one to a line, to fit int4 weights to and to check on.
    pub calibration: Option<String>,
    /// Text, one sentence to a line, to cut the vocabulary down to.
    pub domain: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            weights: WeightKind::Int8,
            cache: None,
            max_tokens: None,
            max_output_tokens: None,
            calibration: None,
            domain: None,
        }
    }
}

/// A model file, and what checking it showed.
pub struct Conversion {
    /// The `.pmt` file, in memory.
    pub file: ModelBytes,
    /// With the float weights, on sentences that nothing was fitted to.
    pub agreement: Agreement,
    /// The share of those steps at which the screen let the best token through, if there is one.
    pub screen_recall: Option<f32>,
    /// Matrices that are kept in a higher precision because the model broke without it.
    pub raised: BTreeMap<String, WeightKind>,
}

/// Source tokens to check on.
const CHECKED: usize = 1200;
/// Source tokens to fit the screen on.
const SCREEN_SAMPLE: usize = 2000;
/// Source tokens to fit int4 weights on.
const INT4_SAMPLE: usize = 14000;
/// The share of steps at which a screen must let the best token through.
const LEAST_RECALL: f32 = 0.998;

/// Quantizes `checkpoint`, and checks the result against it. `stage` is told what is under way.
pub fn convert(
    mut checkpoint: Checkpoint,
    settings: &Settings,
    stage: &dyn Fn(&str),
) -> Result<Conversion> {
    pad_heads(&mut checkpoint.network);
    for &token in &checkpoint.generation.banned_tokens {
        checkpoint.network.output_bias[token as usize] = BANNED;
    }
    let limits = limits(&checkpoint, settings)?;
    if let Some(text) = &settings.domain {
        stage("pruning the vocabulary");
        let draft = draft(&checkpoint, limits)?;
        keep_vocabulary(&mut checkpoint, &draft.model(), text)?;
    }

    stage("translating test sentences");
    let probes = probes(&checkpoint, limits, settings)?;
    // A model that says nothing or computes NaN leaves nothing to fit or to check against.
    let first = probes.checked.get(..1).unwrap_or_default();
    let states = probe::float_states(&checkpoint, first, &mut |_, _| ());
    ensure!(
        !states.is_empty() && states.iter().all(|value| value.is_finite()),
        "the model overflows or says nothing; the checkpoint is damaged, or training diverged"
    );

    stage("quantizing");
    let (mut precision, screen) = fit(&mut checkpoint, &probes, settings);

    stage("checking against the float weights");
    let (checkpoint, weights) = (&checkpoint, settings.weights);
    let reference = Reference::new(checkpoint, &probes.checked);
    let mut round = 0;
    let (mut file, choices) = loop {
        let file = pack(checkpoint, limits, &precision, screen.as_ref())?;
        let choices = reference.choices(&file.model(), true)?;
        let agreement = reference.agreement(&choices);
        if agreement.is_sound(weights) {
            break (file, choices);
        }
        stage("keeping the worst-hit tensors in higher precision");
        drop(file);
        let suspects = reference.suspects(&precision);
        // Twice as many each round. A large model, whose rounds are slow, starts with more.
        let raising = (suspects.len() / 32).max(1) << round.min(16);
        round += 1;
        suspects.iter().take(raising).for_each(|name| precision.raise(name));
        // The cache is cheap to raise in a file but costs RAM, so it is not the first suspect.
        if settings.cache.is_none()
            && precision.cache == CacheKind::Int8
            && (round > 3 || suspects.is_empty())
        {
            precision.cache = CacheKind::F16;
        } else if suspects.is_empty() {
            bail!(flag_error!(
                "even with f16 weights the model agrees with its checkpoint at only {:.0}% of \
                 steps, so it was not written; try --cache f32",
                100.0 * agreement.same
            ));
        }
    };

    let mut screen_recall = None;
    if let Some(Screen { mut candidates, .. }) = screen {
        file = loop {
            let screened = reference.choices(&file.model(), false)?;
            let kept = screened.iter().zip(&choices).filter(|(screened, full)| screened == full);
            let recall = kept.count() as f32 / choices.len() as f32;
            if recall >= LEAST_RECALL {
                screen_recall = Some(recall);
                break file;
            }
            candidates *= 2;
            if candidates as usize > checkpoint.network.output_bias.len() / 4 {
                // Two files at once would raise the peak of memory.
                drop(file);
                break pack(checkpoint, limits, &precision, None)?;
            }
            file = file.with_header(|header| header.screen.candidates = candidates)?;
        };
    }
    let agreement = reference.agreement(&choices);
    Ok(Conversion { file, agreement, screen_recall, raised: precision.raised })
}

/// All that depends on what the network's inputs and states look like.
fn fit(
    checkpoint: &mut Checkpoint,
    probes: &Probes,
    settings: &Settings,
) -> (Precision, Option<Screen>) {
    let weights = settings.weights;
    let usual_cache = if weights == WeightKind::F16 { CacheKind::F16 } else { CacheKind::Int8 };
    let mut precision = Precision::new(weights, settings.cache.unwrap_or(usual_cache));
    if weights == WeightKind::F16 {
        // It is chosen to match the checkpoint, and a screen's estimates can change a beam's course.
        return (precision, None);
    }
    let mut firings = Firings::default();
    let mut outliers = Outliers::of(&checkpoint.network);
    let states = probe::float_states(checkpoint, &probes.for_screen, &mut |matrix, inputs| {
        firings.observe(matrix, inputs);
        outliers.iter_mut().for_each(|outliers| outliers.observe(matrix, inputs));
    });
    if let Some(outliers) = outliers {
        outliers.tame(&mut checkpoint.network);
        precision.fine_steps = outliers.fine_steps();
    }
    if weights == WeightKind::Int8 {
        firings.sort(&mut checkpoint.network);
    }
    if !probes.for_weights.is_empty() {
        // Random words say less than real text about a layer's inputs, so they are trusted less.
        let damping = if settings.calibration.is_some() { 0.03 } else { 0.1 };
        let states = probe::float_states(checkpoint, &probes.for_weights, &mut |matrix, inputs| {
            precision.calibrate(matrix, Calibration { inputs: inputs.view(), damping });
        });
        // The output layer is mostly the embeddings too, which want each weight near its own.
        let calibration = Calibration { inputs: states.view(), damping: 2.0 };
        precision.calibrate_table(&checkpoint.network.output, calibration);
    }
    (precision, Screen::fit(&checkpoint.network, states.view()))
}

/// A file that is quick to make, and good enough to translate with.
fn draft(checkpoint: &Checkpoint, limits: Limits) -> Result<ModelBytes> {
    let precision = Precision::new(WeightKind::Int8, CacheKind::F16);
    pack(checkpoint, limits, &precision, Screen::whole(&checkpoint.network).as_ref())
}

/// Translated sentences, in sets that have none in common.
struct Probes {
    checked: Vec<Probe>,
    /// Always random words: a screen that has seen one domain's states fails on another's.
    for_screen: Vec<Probe>,
    /// None but for int4.
    for_weights: Vec<Probe>,
}

/// The user's sentences go first, and random words make up what they lack.
fn probes(checkpoint: &Checkpoint, limits: Limits, settings: &Settings) -> Result<Probes> {
    let draft = draft(checkpoint, limits)?;
    let model = draft.model();
    let text = settings.calibration.as_deref();
    let mut own = probe::sources(&model, checkpoint, text.or(Some("")), CHECKED + INT4_SAMPLE)?;
    ensure!(
        text.is_none() || !own.is_empty(),
        "the calibration text is empty; give about 400 sentences"
    );
    let most = CHECKED + SCREEN_SAMPLE + INT4_SAMPLE + 3 * limits.source;
    let mut random = probe::sources(&model, checkpoint, None, most)?.into_iter();
    let mut fill = |mut probes: Vec<Probe>, tokens: usize| {
        let mut held: usize = probes.iter().map(|probe| probe.source.len()).sum();
        while held < tokens
            && let Some(probe) = random.next()
        {
            held += probe.source.len();
            probes.push(probe);
        }
        probe::translate(&model, &mut probes).map(|()| probes)
    };
    let rest = own.split_off((own.len() * CHECKED).div_ceil(CHECKED + INT4_SAMPLE));
    Ok(Probes {
        checked: fill(own, CHECKED)?,
        for_screen: fill(
            vec![],
            if settings.weights == WeightKind::F16 { 0 } else { SCREEN_SAMPLE },
        )?,
        for_weights: if settings.weights == WeightKind::Int4 {
            fill(rest, INT4_SAMPLE)?
        } else {
            vec![]
        },
    })
}

fn limits(checkpoint: &Checkpoint, settings: &Settings) -> Result<Limits> {
    let limit = |flag, asked: Option<usize>, usual: usize, least, stack: &Stack| {
        let most = match &stack.positions {
            Positions::Absolute(table) => table.nrows().min(MAX_TOKENS),
            Positions::Relative(_) => MAX_TOKENS,
        };
        let tokens = asked.unwrap_or(usual.min(most));
        ensure!(
            (least..=most).contains(&tokens),
            flag_error!("{flag} must be from {least} to {most} for this model")
        );
        Ok(tokens)
    };
    let frames = checkpoint
        .directions
        .iter()
        .map(|pair| pair.source_prefix.len() + pair.source_suffix.len());
    // A character may take four tokens and its space a fifth.
    let least = frames.max().unwrap_or_default() + 5;
    let network = &checkpoint.network;
    let source =
        limit("--max-tokens", settings.max_tokens, checkpoint.max_tokens, least, &network.encoder)?;
    let asked = settings.max_output_tokens;
    // Long sources are there to be summarised, unless the user chose their length.
    let usual = if settings.max_tokens.is_some() { 2 * source } else { (2 * source).min(512) };
    Ok(Limits { source, target: limit("--max-output-tokens", asked, usual, 1, &network.decoder)? })
}
