//! Progress on standard error. Bars are drawn only on a terminal.

use std::cell::RefCell;
use std::time::Duration;

use indicatif::{DecimalBytes, ProgressBar, ProgressFinish, ProgressStyle};
use pocketmt_converter::fetch::Progress;

#[derive(Default)]
pub struct Downloads(RefCell<Option<ProgressBar>>);

impl Progress for Downloads {
    fn start(&self, name: &str, size: Option<u64>) {
        let stated = size.map(|size| format!(" ({})", DecimalBytes(size))).unwrap_or_default();
        eprintln!("downloading {name}{stated}");
        let style = ProgressStyle::with_template("{wide_bar} {decimal_bytes} {eta:>4}");
        let bar = size.map_or_else(ProgressBar::no_length, ProgressBar::new);
        self.0.replace(Some(bar.with_style(style.expect("the template is valid"))));
    }

    fn advance(&self, bytes: u64) {
        self.0.borrow().iter().for_each(|bar| bar.inc(bytes));
    }

    fn finish(&self) {
        self.0.take().inspect(ProgressBar::finish_and_clear);
    }
}

/// A spinner with a message, which goes away when it is dropped.
pub fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner.with_message(message)
}
