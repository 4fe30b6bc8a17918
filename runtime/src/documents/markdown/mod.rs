//! CommonMark, with GitHub's extensions.

mod read;
mod write;

pub use read::read;
pub use write::write;
