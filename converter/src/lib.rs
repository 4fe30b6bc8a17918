//! Turns a trained encoder-decoder Transformer into a pocketmt model file.
//!
//! ```
//! use pocketmt_converter::{Settings, Source, WeightKind};
//!
//! # let (folder, scratch) = (std::path::Path::new("tests/fixtures/t5"), tempfile::tempdir()?);
//! # let output = &scratch.path().join("t5.pmt");
//! let settings = Settings { weights: WeightKind::F16, ..Settings::default() };
//! let source = Source::named(folder, Default::default(), &())?;
//! source.convert(&settings, &())?.file.save(output)?;
//! # pocketmt::ModelFile::open(output)?;
//! # anyhow::Ok(())
//! ```
//!
//! [`open_engine`] goes all the way from a name or a pair of languages to a translator.
//!
//! Data moves one way, and each stage knows only the one before it:
//!
//! | Module | Job |
//! |---|---|
//! | [`fetch`] | downloads a checkpoint |
//! | `container` | reads named tensors from a file |
//! | [`family`] | maps them onto the one float `network`, with its `vocabulary` |
//! | `prune` | on request, cuts the vocabulary down to a domain |
//! | `outliers`, `quantize`, `precision`, `screen` | even out and round the weights, and fit the output layer's screen |
//! | `pack` | lays them out as the kernels read them |
//! | `probe`, `check` | run the result beside the `float_pass` |
#![deny(missing_docs)]

mod algebra;
mod cached;
mod check;
#[doc(hidden)]
pub mod checkpoint;
mod container;
mod convert;
pub mod family;
pub mod fetch;
mod file_names;
mod flag_error;
#[doc(hidden)]
pub mod float_pass;
mod lexicon;
#[doc(hidden)]
pub mod network;
mod neurons;
mod open;
mod outliers;
mod pack;
mod precision;
mod probe;
mod prune;
mod quantize;
mod replace;
mod screen;
mod source;
#[doc(hidden)]
pub mod vocabulary;

pub use check::Agreement;
pub use convert::{Conversion, Settings, convert};
pub use flag_error::FlagError;
pub use open::{ChoiceError, open_engine};
pub use pack::{Chip, ModelBytes, repack};
pub use pocketmt::format::{CacheKind, WeightKind};
#[doc(hidden)]
pub use replace::{replace_file, spare_inputs};
pub use source::{Observer, Source};
