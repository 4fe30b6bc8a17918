//! Turns a trained encoder-decoder Transformer into a pocketmt model file.

pub mod network;
pub mod vocabulary;
