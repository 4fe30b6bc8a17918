//! Turns a trained encoder-decoder Transformer into a pocketmt model file.

pub mod checkpoint;
mod container;
pub mod family;
pub mod fetch;
pub mod float_pass;
pub mod network;
pub mod vocabulary;
