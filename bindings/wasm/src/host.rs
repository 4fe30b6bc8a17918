//! What crosses between the module and `instance.js`.
//!
//! JavaScript never holds an address. It names the length of its input and is called back to copy
//! it, so no memory outlives a call and a listener may make calls of its own.
#![allow(unsafe_code)]

use std::ops::ControlFlow::{self, Break, Continue};

use bytemuck::allocation::try_zeroed_slice_box;
use bytemuck::{Pod, Zeroable};
use serde_json::{Value, json};

use crate::failure::Failure;

// SAFETY: `instance.js` defines these, and touches only the bytes that it is given.
#[link(wasm_import_module = "host")]
unsafe extern "C" {
    fn input(start: *mut u8, len: usize);
    fn output(start: *const u8, len: usize);
    fn piece(start: *const u8, len: usize) -> bool;
    safe fn progress(done: f32) -> bool;
    /// Tells of a `line` of a `text` whose output was cut short.
    pub safe fn cut(text: usize, line: usize);
}

/// Adds a model, after any that the instance has.
#[unsafe(no_mangle)]
extern "C" fn open(len: usize) {
    answer(Input::take(len).and_then(crate::open));
}

/// Does the job that the input describes in JSON.
#[unsafe(no_mangle)]
extern "C" fn request(len: usize) {
    answer(Input::take(len).and_then(|input| crate::request(input.as_ref())));
}

fn answer(result: Result<Value, Failure>) {
    let json = match result {
        Ok(value) => json!({ "value": value }),
        Err(Failure { code, message }) => json!({ "code": code, "message": message }),
    };
    let text = json.to_string();
    // SAFETY: this reads the text.
    unsafe { output(text.as_ptr(), text.len()) }
}

pub fn on_text(text: &str) -> ControlFlow<()> {
    // SAFETY: this reads the text.
    if text.is_empty() || unsafe { piece(text.as_ptr(), text.len()) } {
        Continue(())
    } else {
        Break(())
    }
}

pub fn on_progress(done: f32) -> ControlFlow<()> {
    if progress(done) { Continue(()) } else { Break(()) }
}

/// Bytes from JavaScript, aligned so that a model needs no second copy.
pub struct Input {
    lines: Box<[Line]>,
    len: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

impl Input {
    fn take(len: usize) -> Result<Self, Failure> {
        let too_big = |()| Failure::new("memory", "the input does not fit in WebAssembly's memory");
        let mut lines = try_zeroed_slice_box(len.div_ceil(size_of::<Line>())).map_err(too_big)?;
        // SAFETY: the lines hold so many bytes, and any are valid.
        unsafe { input(<*mut Line>::cast(lines.as_mut_ptr()), len) };
        Ok(Self { lines, len })
    }
}

impl AsRef<[u8]> for Input {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}
