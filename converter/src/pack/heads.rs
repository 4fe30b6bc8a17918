//! Widens attention heads to what the kernels need, without changing what they compute.

use ndarray::{Array, Axis, RemoveAxis, Slice};
use pocketmt::format::{GROUP, LANES};

use crate::network::{Attention, Mixer, Network};

/// Gives each head zero channels until it is whole vectors, and all heads together whole groups.
pub fn pad_heads(network: &mut Network) {
    let heads = network.heads;
    let unit = if heads.is_multiple_of(2) { LANES } else { GROUP };
    for layer in network.encoder.layers.iter_mut().chain(&mut network.decoder.layers) {
        let own = match &mut layer.mixer {
            Mixer::Attention(attention) => Some(&mut **attention),
            Mixer::Ssru(_) => None,
        };
        for Attention { query, key, value, output, .. } in
            own.into_iter().chain(&mut layer.cross_attention)
        {
            for linear in [query, key, value] {
                pad(&mut linear.weight.values, Axis(0), heads, unit);
                pad(&mut linear.bias, Axis(0), heads, unit);
            }
            pad(&mut output.weight.values, Axis(1), heads, unit);
        }
    }
}

fn pad<D: RemoveAxis>(values: &mut Array<f32, D>, axis: Axis, heads: usize, unit: usize) {
    let width = values.len_of(axis) / heads;
    let padded_width = width.next_multiple_of(unit);
    if padded_width == width {
        return;
    }
    let mut shape = values.raw_dim();
    shape[axis.index()] = heads * padded_width;
    let mut padded = Array::zeros(shape);
    let wide_heads = padded.axis_chunks_iter_mut(axis, padded_width);
    for (mut wide, head) in wide_heads.zip(values.axis_chunks_iter(axis, width)) {
        wide.slice_axis_mut(axis, Slice::from(..width)).assign(&head);
    }
    *values = padded;
}
