//! Puts the feed-forward neurons that fire most next to each other.
//!
//! Kernels skip a quad of inputs when all four are zero. After a ReLU most are, and in this order
//! the others share fewer quads. What the network computes does not change.

use std::cmp::Reverse;
use std::collections::HashMap;

use ndarray::{Array1, ArrayView2, Axis};

use crate::network::{FeedForward, Matrix, Network};

/// For each matrix, by name: how often each input was not zero.
#[derive(Default)]
pub struct Firings(HashMap<String, Array1<u32>>);

impl Firings {
    pub fn observe(&mut self, matrix: &Matrix, inputs: ArrayView2<f32>) {
        let counts = inputs.fold_axis(Axis(0), 0, |count, &input| count + u32::from(input != 0.0));
        self.0.insert(matrix.name.clone(), counts);
    }

    pub fn sort(&self, network: &mut Network) {
        for layer in network.encoder.layers.iter_mut().chain(&mut network.decoder.layers) {
            let FeedForward { up, gate, down, .. } = &mut layer.feed_forward;
            let Some(counts) = self.0.get(&down.weight.name) else { continue };
            let mut order: Vec<usize> = (0..counts.len()).collect();
            order.sort_by_key(|&neuron| Reverse(counts[neuron]));
            for linear in [Some(up), gate.as_mut()].into_iter().flatten() {
                linear.weight.values = linear.weight.values.select(Axis(0), &order);
                linear.bias = linear.bias.select(Axis(0), &order);
            }
            let columns = down.weight.values.select(Axis(1), &order);
            down.weight.values = columns.as_standard_layout().into_owned();
        }
    }
}
