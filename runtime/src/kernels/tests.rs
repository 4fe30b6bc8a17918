//! Every kernel must equal the portable one bit for bit, and that must follow its equation.

use core::array::from_fn;
use std::vec::Vec;
use std::{format, vec};

use bytemuck::{Pod, Zeroable, cast_slice};
use half::f16;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::Kernels;
use super::ops::*;
use crate::format::*;
use crate::model::parts::*;

struct Random(Xoshiro256PlusPlus);

impl Random {
    fn new(seed: usize) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed as u64))
    }

    fn floats(&mut self, len: usize, size: f32) -> Vec<Vector> {
        (0..len).map(|_| from_fn(|_| size * self.0.random_range(-1.0..1.0))).collect()
    }

    fn fill<T: Pod, E: Pod>(&mut self, len: usize, mut each: impl FnMut(&mut Self) -> E) -> Vec<T> {
        let mut items = vec![T::zeroed(); len];
        bytemuck::cast_slice_mut(&mut items).fill_with(|| each(self));
        items
    }

    /// Half of the weights are at the limits, where a kernel might saturate.
    fn int8(&mut self) -> i8 {
        (self.0.random_range(-254..=254_i32).clamp(-127, 127)) as i8
    }

    fn f16(&mut self) -> f16 {
        f16::from_f32(self.0.random_range(-1.0..1.0_f32).powi(9) * 127.0)
    }

    fn step_and_base(&mut self) -> (u8, i8) {
        let step = self.0.random_range(0..=16);
        (step as u8, self.0.random_range(-127..=127 - 15 * step) as i8)
    }

    fn int4_groups(&mut self, len: usize) -> Vec<Int4Group> {
        let mut groups: Vec<Int4Group> = self.fill(len, |random| random.0.random::<u8>());
        for group in &mut groups {
            for row in 0..LANES {
                (group.steps[row], group.bases[row]) = self.step_and_base();
            }
        }
        groups
    }
}

/// Runs `work` on every kernel, and returns the result that all must share.
fn agreed(case: &str, work: impl Fn(Kernels) -> Vec<Vector>) -> Vec<f32> {
    let expected = work(Kernels::PORTABLE);
    for kernels in Kernels::available() {
        let same = cast_slice::<_, u32>(&work(kernels)) == cast_slice::<_, u32>(&expected);
        assert!(same, "{} differs from portable on {case}", kernels.name());
    }
    expected.as_flattened().to_vec()
}

#[track_caller]
fn assert_close(found: f32, expected: f64, tolerance: f64) {
    assert!((f64::from(found) - expected).abs() <= tolerance, "{found} is not {expected}");
}

fn architecture(width: u32, heads: u32, head_width: u32, cache: CacheKind) -> Architecture {
    Architecture {
        width,
        heads,
        head_width,
        norm_kind: NormKind::Layer,
        norm_placement: NormPlacement::Pre,
        norm_epsilon: 1e-5,
        activation: Activation::Relu,
        embedding_scale: 1.0,
        cache,
    }
}

/// The stored weight at a row and column, read as the format describes it.
fn weight(groups: Groups, inputs: usize, row: usize, column: usize) -> f64 {
    let (group, lane) = (row / LANES * (inputs / GROUP) + column / GROUP, row % LANES);
    let (quad, k) = (column % GROUP / 4, column % 4);
    match groups {
        Groups::Int8(groups) => groups[group].0[quad][lane][k].into(),
        Groups::F16(groups) => groups[group].0[column % GROUP][lane].into(),
        Groups::Int4(groups) => {
            let Int4Group { steps, bases, nibbles } = groups[group];
            let nibble = (nibbles[quad / 2][lane][k] >> (quad % 2 * 4)) & 15;
            f64::from(bases[lane]) + f64::from(steps[lane]) * f64::from(nibble)
        }
    }
}

#[test]
fn linear_layers_on_awkward_sizes_and_extreme_values() {
    for (rows, shape) in
        (1..=14).chain([16, 17, 19, 25, 31, 101]).flat_map(|rows| [(rows, rows), (rows, 2)])
    {
        let mut random = Random::new(rows);
        let (inputs, panels) = ([32, 96, 768, 544][shape % 4], [1, 3, 4, 5, 9][rows % 5]);
        let count = panels * inputs / GROUP;
        let (int8, int4) = (random.fill(count, Random::int8), random.int4_groups(count));
        let halves = random.fill(count, Random::f16);
        let mut x = random.floats(rows * inputs / LANES, 1.0);
        for (row, values) in x.as_flattened_mut().chunks_mut(inputs).enumerate() {
            let shapes: [fn(f32) -> f32; 6] =
                [f32::signum, |x| x, |x| x.max(0.0), |x| 1e6 * x - 1e6, |_| 0.0, |x| 1e-9 * x];
            values.iter_mut().for_each(|value| *value = shapes[row % 6](*value));
        }
        if inputs == 768 || rows % 8 == 7 {
            // As after a ReLU: mostly zeros, or so few that large inputs stand side by side.
            let floor = if matches!(rows, 19 | 101) { -0.5 } else { 0.92 };
            x = random.floats(x.len(), 1.0);
            x.as_flattened_mut().iter_mut().for_each(|x| *x = (*x - floor).max(0.0));
        }
        let before = random.floats(rows * panels, 1.0);

        for groups in [Groups::Int8(&int8), Groups::Int4(&int4), Groups::F16(&halves)] {
            let row_weights =
                |row| (0..inputs).map(move |column| weight(groups, inputs, row, column));
            let factors: Vec<_> = (0..panels)
                .map(|panel| PanelFactors {
                    scales: random.floats(1, 0.01)[0],
                    biases: random.floats(1, 1e-9)[0],
                    totals: from_fn(|lane| row_weights(panel * LANES + lane).sum::<f64>() as i32),
                })
                .collect();
            let layer = Linear { inputs, factors: &factors, groups, layout: Layout::Standard };
            for finish in [Finish::Store, Finish::Relu, Finish::Add] {
                let y = agreed(&format!("{rows} rows, {inputs} inputs, {finish:?}"), |kernels| {
                    let mut y = before.clone();
                    let mut quantized = Quantized {
                        groups: &mut vec![Zeroable::zeroed(); Quantized::room(rows, inputs)],
                        scales: &mut vec![Zeroable::zeroed(); rows],
                    };
                    kernels.linear(&layer, &x, &mut y, finish, &mut quantized);
                    if finish == Finish::Store {
                        let bars: Vec<f32> = y.iter().step_by(panels).map(|y| y[3]).collect();
                        let mut marks = vec![0; rows * panels];
                        kernels.mark(&layer, &x, &bars, (&mut marks, panels), &mut quantized);
                        for (at, &y) in y.as_flattened().iter().enumerate() {
                            let marked = marks[at / LANES] >> (at % LANES) & 1 == 1;
                            assert_eq!(marked, y > bars[at / LANES / panels]);
                        }
                    }
                    y
                });
                if finish == Finish::Add {
                    assert_same_in_any_layout_and_little_room(&layer, &x, &before, &y);
                }
                for (at, &found) in y.iter().enumerate() {
                    let (row, output) = (at / (panels * LANES), at % (panels * LANES));
                    let x = &x.as_flattened()[row * inputs..][..inputs];
                    let PanelFactors { scales, biases, .. } = factors[output / LANES];
                    let scale = f64::from(scales[output % LANES]);
                    let sum: f64 = row_weights(output).zip(x).map(|(w, &x)| w * f64::from(x)).sum();
                    let value = sum * scale + f64::from(biases[output % LANES]);
                    let expected = match finish {
                        Finish::Store => value,
                        Finish::Relu => value.max(0.0),
                        Finish::Add => value + f64::from(before.as_flattened()[at]),
                    };
                    // Each input is off by at most half a step, of 253 across twice its magnitude.
                    let largest = x.iter().fold(0.0_f32, |largest, x| largest.max(x.abs()));
                    let mass = row_weights(output).map(f64::abs).sum::<f64>() * scale.abs();
                    assert_close(found, expected, mass * f64::from(largest) / 252.0 + 1e-6);
                }
            }
        }
    }
}

#[test]
fn a_leftover_brings_back_what_an_outlier_drowns() {
    let (mut random, inputs) = (Random::new(0), 256);
    let weights = random.fill(inputs / GROUP, Random::int8);
    let groups = Groups::Int8(&weights);
    let row_weights = |row| (0..inputs).map(move |column| weight(groups, inputs, row, column));
    let factors = [PanelFactors {
        scales: [1.0 / 127.0; LANES],
        biases: [100.0; LANES],
        totals: from_fn(|row| row_weights(row).sum::<f64>() as i32),
    }];
    let layer = Linear { inputs, factors: &factors, groups, layout: Layout::Standard };
    let mut x = random.floats(inputs / LANES, 1.0);
    x[3][5] = -1000.0;
    let y = agreed("a leftover", |kernels| {
        let (mut y, mut rest) = (vec![[0.0; LANES]], x.clone());
        let quantized = &mut Quantized {
            groups: &mut vec![Zeroable::zeroed(); Quantized::room(1, inputs)],
            scales: &mut [Zeroable::zeroed()],
        };
        kernels.linear(&layer, &x, &mut y, Finish::Store, quantized);
        kernels.add_leftover(&layer, &x, &mut y, &mut rest, quantized);
        y
    });
    // One rounding alone makes zeros of the other inputs, and is off by about 7.
    for (row, &found) in y.iter().enumerate() {
        let products = row_weights(row).zip(x.as_flattened()).map(|(w, &x)| w * f64::from(x));
        assert_close(found, products.sum::<f64>() / 127.0 + 100.0, 0.2);
    }
}

fn assert_same_in_any_layout_and_little_room(
    layer: &Linear,
    x: &[Vector],
    before: &[Vector],
    expected: &[f32],
) {
    for layout in [Layout::Standard, Layout::Strips, Layout::Rows] {
        let (int8, int4): (Vec<_>, Vec<_>);
        let groups = match layer.groups {
            Groups::Int8(groups) => {
                let rows = |old: &Int8Group| from_fn(|row| old.row(row, Layout::Standard));
                int8 = groups.iter().map(|old| Int8Group::from_rows(&rows(old), layout)).collect();
                Groups::Int8(&int8)
            }
            Groups::Int4(groups) if layout != Layout::Strips => {
                let rows = |old: &Int4Group| from_fn(|row| old.row(row, Layout::Standard));
                int4 = groups.iter().map(|old| Int4Group::from_rows(&rows(old), layout)).collect();
                Groups::Int4(&int4)
            }
            _ => continue,
        };
        let y = agreed(&format!("{layout:?}"), |kernels| {
            let mut y = before.to_vec();
            let mut quantized = Quantized {
                groups: &mut vec![Zeroable::zeroed(); Quantized::room(2, layer.inputs)],
                scales: &mut vec![Zeroable::zeroed(); x.len() / layer.input_len()],
            };
            let layer = Linear { groups, layout, ..*layer };
            kernels.add_linear(&layer, &mut x.to_vec(), &mut y, &mut quantized);
            y
        });
        assert_eq!(y, expected, "{layout:?}");
    }
}

#[test]
fn norms_ignore_padding() {
    let mut random = Random::new(0);
    for (width, size) in [(32, 1.0), (5, 1e-3), (70, 3e4), (512, 0.0)] {
        for norm_kind in [NormKind::Layer, NormKind::Rms] {
            let shape = Architecture { norm_kind, ..architecture(width, 1, 32, CacheKind::F32) };
            let (len, width) = (shape.padded_width() / LANES, width as usize);
            let [mut x, gains, biases] = [size, 2.0, 1.0].map(|size| random.floats(len, size));
            x.as_flattened_mut()[width..].fill(0.0);
            let y = agreed("a norm", |kernels| {
                let mut y = x.clone();
                kernels.normalize(&shape, &Norm { gains: &gains, biases: &biases }, &mut y);
                y
            });
            let x: Vec<f64> = x.as_flattened()[..width].iter().map(|&x| x.into()).collect();
            let centred = f64::from(u8::from(norm_kind == NormKind::Layer));
            let mean = centred * x.iter().sum::<f64>() / width as f64;
            let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / width as f64;
            for i in 0..width {
                let [gain, bias] = [&gains, &biases].map(|v| f64::from(v.as_flattened()[i]));
                assert_close(y[i], (x[i] - mean) / (variance + 1e-5).sqrt() * gain + bias, 1e-5);
            }
        }
    }
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

#[test]
fn activations_and_cells_follow_their_equations() {
    let mut random = Random::new(1);
    let x = [0.0, 1e-6, 1.0, 6.0, 100.0, 1e6].map(|size| random.floats(8, size)).concat();
    let [gate, cell] = [(); 2].map(|()| random.floats(x.len(), 1.0));
    let at = |values: &[Vector], i: usize| f64::from(values.as_flattened()[i]);
    let equation = |activation, x: f64| match activation {
        Activation::Relu => x.max(0.0),
        Activation::Swish => x * sigmoid(x),
        Activation::Gelu => 0.5 * x * (1.0 + libm::erf(x / 2.0_f64.sqrt())),
        Activation::GeluTanh => {
            let root = core::f64::consts::FRAC_2_PI.sqrt();
            0.5 * x * (1.0 + (root * (x + 0.044715 * x.powi(3))).tanh())
        }
    };
    for activation in [Activation::Relu, Activation::Swish, Activation::Gelu, Activation::GeluTanh]
    {
        let y = agreed("an activation", |kernels| {
            let mut y = x.clone();
            kernels.activate(activation, &mut y, Some(&gate));
            y
        });
        for (i, &y) in y.iter().enumerate() {
            let expected = equation(activation, at(&x, i)) * at(&gate, i);
            assert_close(y, expected, 1e-6 * at(&x, i).abs());
        }
    }

    let y = agreed("a cell", |kernels| {
        let (mut cell, mut y) = (cell.clone(), gate.clone());
        kernels.recur(&mut cell, &x, &gate, &mut y);
        [y, cell].concat()
    });
    for (i, &y) in y[..x.len() * LANES].iter().enumerate() {
        let kept = sigmoid(at(&x, i));
        let cell = kept * at(&cell, i) + (1.0 - kept) * at(&gate, i);
        assert_close(y, at(&gate, i) + cell.max(0.0), 1e-6);
    }
}

#[test]
fn attention_follows_its_equation_whatever_the_cache_held() {
    let caches = [(CacheKind::F32, 1e-5), (CacheKind::F16, 5e-3), (CacheKind::Int8, 5e-2)];
    let sizes = [(1, 32, 1, 1), (2, 16, 16, 5), (3, 64, 17, 4), (2, 48, 47, 11), (3, 64, 490, 5)];
    for ((cache, tolerance), (heads, head_width, visible, rows)) in
        caches.into_iter().flat_map(|cache| sizes.map(|size| (cache, size)))
    {
        let mut random = Random::new(visible);
        let shape = CacheShape::new(&architecture(32, heads as u32, head_width as u32, cache));
        let (inner, row_len) = (heads * head_width, relative_row_len(visible));
        let pairs = random.floats(visible * 2 * inner / LANES, 1.0);
        let queries = random.floats(rows * inner / LANES, 1.0);
        let table = random.floats(heads * row_len, 2.0).concat();
        let bias = RelativeBias { table: &table, row_len, column: visible };

        let attend = |kernels: Kernels, together: usize| {
            let mut cache = vec![[f32::NAN; LANES]; shape.len(visible)];
            for (position, pair) in pairs.chunks(2 * inner / LANES).enumerate() {
                kernels.remember(&shape, pair, &mut cache, position, None);
            }
            let mut y = queries.clone();
            let mut scratch = vec![[f32::NAN; LANES]; Queries::scratch_len(&shape, visible)];
            for (run, rows) in y.chunks_mut(together * inner / LANES).enumerate() {
                let bias = Some(RelativeBias { column: visible - run * together, ..bias });
                kernels.attend(
                    &shape,
                    Queries { rows, cache: &cache, visible, bias, upcoming: &pairs },
                    &mut scratch,
                );
            }
            y
        };
        let y = agreed("attention", |kernels| attend(kernels, rows));
        assert_eq!(y, agreed("attention, a query at a time", |kernels| attend(kernels, 1)));

        let stored = |position, at| f64::from(pairs.as_flattened()[position * 2 * inner + at]);
        for (at, &found) in y.iter().enumerate() {
            let (row, head) = (at / inner, at % inner / head_width);
            let weight = |position: usize| {
                let channels = head * head_width..(head + 1) * head_width;
                let query = |c| f64::from(queries.as_flattened()[row * inner + c]);
                let score: f64 = channels.map(|c| query(c) * stored(position, c)).sum();
                (score + f64::from(table[head * row_len + visible + position - row])).exp()
            };
            let mixture: f64 =
                (0..visible).map(|p| weight(p) * stored(p, inner + at % inner)).sum();
            assert_close(found, mixture / (0..visible).map(weight).sum::<f64>(), tolerance);
        }
    }
}

#[test]
fn rescoring_is_the_product_with_an_embedding() {
    let (tokens, len) = (21, 6);
    let mut random = Random::new(2);
    let (int8, halves) =
        (random.fill(tokens * 3, Random::int8), random.fill(tokens * 3, Random::f16));
    let int4 = random.fill(tokens * 2, |random| random.0.random::<u8>());
    let [scales, biases] = [0.01, 1.0].map(|size| random.floats(2, size).concat());
    let state = random.floats(len, 1.0);
    let all: Vec<u32> = (0..tokens as u32).collect();

    for runs in [Runs::Int8(&int8), Runs::Int4(&int4), Runs::F16(&halves)] {
        let scales = if let Runs::Int4(_) = runs { &[1e-4] } else { &scales[..tokens] };
        let table = Table { rows: tokens, scales, runs };
        let logits = agreed("rescoring", |kernels| {
            let mut logits = vec![[0.0; LANES]; 2];
            let with = Rescoring { table: &table, biases: &biases, state: &state };
            kernels.rescore(with, &all, logits.as_flattened_mut());
            logits
        });
        for token in 0..tokens {
            let row = agreed("an embedding", |kernels| {
                let mut row = vec![[0.0; LANES]; len];
                kernels.add_embedding(&table, token, 1.0, &mut row);
                row
            });
            let products = row.iter().zip(state.as_flattened()).map(|(w, x)| f64::from(w * x));
            assert_close(logits[token], products.sum::<f64>() + f64::from(biases[token]), 1e-4);
        }
    }
}

#[test]
fn an_int4_block_reads_as_the_format_says() {
    let runs = from_fn(|run| from_fn(|lane| (lane as u8 ^ run as u8) | (15 - lane as u8) << 4));
    let blocks = [Int4Block { step: -3, runs }];
    let table = Table { rows: 1, scales: &[0.5], runs: Runs::Int4(&blocks) };
    let row = agreed("a block", |kernels| {
        let mut row = vec![[0.0; LANES]; 4];
        kernels.add_embedding(&table, 0, 1.0, &mut row);
        row
    });
    let nibbles = (0..16).chain((0..16).rev()).chain((0..16).map(|n| n ^ 1)).chain((0..16).rev());
    assert!(nibbles.map(|nibble| -1.5 * f32::from(BLOCK_LEVELS[nibble])).eq(row));
}

#[test]
fn the_preview_has_one_row_for_each_token() {
    for tokens in (1..70).chain([32_128, 58_101]) {
        let mut order: Vec<_> = (0..tokens).map(|row| previewed_token(row, tokens)).collect();
        assert!(order[..tokens as usize / 16].iter().all(|token| token % SAMPLE_STRIDE == 0));
        order.sort();
        assert!(order.into_iter().eq(0..tokens));
    }
}

#[test]
fn passes_over_logits() {
    let mut logits = Random::new(3).floats(40, 12.0);
    logits[7] = [BANNED; LANES];
    logits[39][3..].fill(f32::NEG_INFINITY);
    (logits[30][2], logits[4][9]) = (12.5, 12.5);
    let flat = logits.as_flattened();
    let mut order: Vec<u32> = (0..flat.len() as u32).collect();
    order.sort_by(|&a, &b| flat[b as usize].total_cmp(&flat[a as usize]));

    let mut places = [Scored::zeroed(); 9];
    let mut ranking = Ranking::new(&mut places);
    flat.iter()
        .zip(0..)
        .for_each(|(&score, token)| ranking.offer(Scored { score, token, parent: 0 }));
    assert!(ranking.ranked().iter().map(|place| place.token).eq(order[..9].iter().copied()));

    let bar = agreed("a bar", |kernels| vec![[kernels.bar(&mut logits.clone(), 32); LANES]])[0];
    assert!((32..48).contains(&flat.iter().filter(|&&logit| logit > bar).count()));

    let total = agreed("a log-sum", |kernels| vec![[kernels.log_sum_exp(&logits); LANES]]);
    assert_close(total[0], flat.iter().map(|&x| f64::from(x).exp()).sum::<f64>().ln(), 1e-5);
}
