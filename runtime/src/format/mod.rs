//! The `.pmt` file.

mod choices;

pub use choices::*;
