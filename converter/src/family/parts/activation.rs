//! Activations by the names that PyTorch and Hugging Face give them, and one that is folded away.

use anyhow::{Result, bail};
use pocketmt::format::Activation;

use crate::network::{Matrix, Network};

pub fn named(name: &str) -> Result<Activation> {
    Ok(match name.to_lowercase().as_str() {
        "relu" => Activation::Relu,
        "swish" | "silu" => Activation::Swish,
        "gelu" => Activation::Gelu,
        "gelu_new" | "gelu_fast" | "gelu_pytorch_tanh" | "gelu-tanh" => Activation::GeluTanh,
        _ => bail!("the activation `{name}` is not supported; ReLU, GELU and swish are"),
    })
}

/// Turns a swish network into one that computes Marian's GELU, `x·σ(kx) = swish(kx) / k`.
pub fn fold_sigmoid_gelu(network: &mut Network) {
    const K: f32 = 1.702;
    for layer in network.encoder.layers.iter_mut().chain(&mut network.decoder.layers) {
        layer.feed_forward.up.bias *= K;
        scale(&mut layer.feed_forward.up.weight, K);
        scale(&mut layer.feed_forward.down.weight, 1.0 / K);
    }
}

fn scale(matrix: &mut Matrix, factor: f32) {
    matrix.values *= factor;
    matrix.int8_step = matrix.int8_step.map(|step| step * factor);
}
