//! Text that Python takes a piece at a time.

use std::ops::ControlFlow::{self, Break, Continue};

use pocketmt::{HostError, Translation};
use pyo3::prelude::*;

use crate::errors::with_warnings;
use crate::job::Job;

/// Pieces of text, as they are ready. Dropping it stops the work.
#[pyclass(module = "pocketmt")]
pub struct Stream(Job<String, Translation>);

type Each<'e> = &'e mut dyn FnMut(&str) -> ControlFlow<()>;

impl Stream {
    pub fn of(
        work: impl FnOnce(Each) -> Result<Translation, HostError> + Send + 'static,
    ) -> PyResult<Self> {
        let job = Job::start(|pieces| {
            Ok(work(&mut |piece| pieces.send(piece.into()).map_or(Break(()), Continue))?)
        });
        job.map(Self)
    }
}

#[pymethods]
impl Stream {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<String>> {
        loop {
            match self.0.next(py)? {
                Continue(piece) if piece.is_empty() => {}
                Continue(piece) => return Ok(Some(piece)),
                Break(whole) => return with_warnings(py, Vec::from_iter(whole)).map(|_| None),
            }
        }
    }
}
