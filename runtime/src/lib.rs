//! Translation on the device.
#![no_std]

#[cfg(any(feature = "std", test))]
extern crate std;

mod error;
pub mod format;
pub mod tokenizer;

pub use error::ModelError;
