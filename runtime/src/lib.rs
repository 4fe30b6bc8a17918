//! Translation on the device: one model file, no heap, the same bits on every chip.
//!
//! There are two levels. With the `std` feature, an `Engine` owns a mapped model and translates in
//! batches on all cores. A [`Translator`] needs only the model's bytes and a buffer:
//!
//! ```
//! use pocketmt::{Model, Options, Translator};
//!
//! # let (flash, mut uart) = (&std::fs::read("../cli/assets/en-de.int4.pmt")?, String::new());
//! let mut buffer = [0; 112 * 1024];
//! let model = Model::from_bytes(flash)?;
//! let mut translator = Translator::new(&model, &mut buffer, Options::frugal())?;
//! translator.translate("Where is the train station?", &mut uart)?;
//! # assert_eq!(uart, "Wo ist der Bahnhof?");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A sentence goes down these modules, each of which knows only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | `documents` | with the `documents` feature: subtitles, HTML and Markdown |
//! | `host` | with the `std` feature: mapped files, sorted batches, threads, streams |
//! | `translator` | text in, text out, in the caller's buffer |
//! | `text`, [`tokenizer`] | text to segments to tokens, and back |
//! | `search` | greedy search, beam search and sampling over a batch of segments |
//! | `network` | the encoder, the decoder and the screened output layer |
//! | `kernels` | all arithmetic, written once and compiled for each instruction set |
//! | `model`, `format` | the file, checked once and read in place |
#![no_std]
#![deny(missing_docs)]

#[cfg(any(feature = "std", test))]
extern crate std;

mod arena;
#[cfg(feature = "documents")]
pub mod documents;
mod error;
#[doc(hidden)]
pub mod format;
#[cfg(feature = "std")]
mod host;
mod kernels;
mod model;
mod network;
mod options;
mod search;
mod text;
pub mod tokenizer;
mod translator;

pub use error::{Error, ModelError};
#[cfg(feature = "std")]
pub use host::{Alignment, Engine, EngineOptions, HostError, ModelFile, Terms, Translation};
#[cfg(feature = "std")]
#[doc(hidden)]
pub use host::{Window, read_windows};
pub use kernels::Kernels;
pub use model::{Direction, Languages, Model};
pub use options::{Options, TextHandling};
pub use search::{Hypothesis, Listener, Request, Sampling};
pub use text::{Glossary, Segment};
pub use translator::Translator;

/// The places of the ones in `mask`, lowest first.
#[inline(always)]
fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let place = mask.trailing_zeros() as usize;
        mask &= mask.checked_sub(1)?;
        Some(place)
    })
}
