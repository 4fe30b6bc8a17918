//! Exceptions and warnings, with the command's messages.

use std::ffi::CString;
use std::io;

use pocketmt::{HostError, Translation};
use pocketmt_converter::{ChoiceError, FlagError};
use pyo3::create_exception;
use pyo3::exceptions::{PyException, PyMemoryError, PyUserWarning, PyValueError};
use pyo3::prelude::*;

use crate::keywords::keyword;

create_exception!(pocketmt, Error, PyException, "A model cannot be found, fetched or converted.");
create_exception!(pocketmt, ModelError, Error, "A file is no usable .pmt model.");

pub fn raise(error: impl Into<anyhow::Error>) -> PyErr {
    let error = error.into();
    let message = format!("{error:#}");
    if let Some(flags) = error.downcast_ref::<FlagError>() {
        let spelled = flags.spelled(|flag| format!("`{}`", keyword(flag)));
        return PyValueError::new_err(message.replace(&flags.to_string(), &spelled));
    }
    match (error.downcast_ref(), error.downcast_ref::<io::Error>()) {
        (Some(HostError::Io(cause)), _) | (_, Some(cause)) => {
            io::Error::new(cause.kind(), message).into()
        }
        (Some(HostError::Model(_)), _) => ModelError::new_err(message),
        (Some(HostError::OutOfMemory(_)), _) => PyMemoryError::new_err(message),
        (Some(HostError::Languages { .. }), _) => {
            PyValueError::new_err(message + "; choose with `from_` and `to`")
        }
        (Some(_), _) => PyValueError::new_err(message),
        _ if error.is::<ChoiceError>() => PyValueError::new_err(message),
        _ => Error::new_err(message),
    }
}

pub fn warn(py: Python, message: &str) -> PyResult<()> {
    let message = CString::new(message.replace('\0', " "))?;
    PyErr::warn(py, &py.get_type::<PyUserWarning>(), &message, 1)
}

/// Warns of each line that was cut short.
pub fn with_warnings(py: Python, translations: Vec<Translation>) -> PyResult<Vec<Translation>> {
    const CUT: &str = "the model did not finish, so its output was cut short";
    for (index, translation) in translations.iter().enumerate() {
        for line in &translation.cut_lines {
            warn(py, &format!("text {index}, line {line}: {CUT}"))?;
        }
    }
    Ok(translations)
}
