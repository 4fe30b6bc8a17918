//! The outside programs that do part of the work.

use std::io::ErrorKind;
use std::process::{Child, Command};

use anyhow::{Result, anyhow};

pub struct Tool {
    pub program: &'static str,
    /// Ends the sentence "install it ...".
    pub install: &'static str,
}

impl Tool {
    pub fn spawn(&self, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<Child> {
        let Self { program, install } = self;
        configure(&mut Command::new(program)).spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => anyhow!("{program} is not on the PATH; install it {install}"),
            _ => anyhow!("cannot run {program}: {error}"),
        })
    }
}
