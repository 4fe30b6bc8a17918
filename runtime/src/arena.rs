//! Cuts the caller's one buffer into the runtime's arrays.

use bytemuck::Pod;

use crate::format::ALIGNMENT;

/// Hands out arrays and counts their bytes. Once the buffer runs out the arrays are empty but
/// the count goes on, so the same code both measures a layout and makes it.
pub(crate) struct Arena<'a> {
    rest: &'a mut [u8],
    needed: usize,
}

impl<'a> Arena<'a> {
    pub fn new(buffer: &'a mut [u8]) -> Self {
        let skipped = buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        // The worst skip is counted, so that the size does not depend on the address.
        Self { rest: buffer.get_mut(skipped..).unwrap_or_default(), needed: ALIGNMENT - 1 }
    }

    /// An array of `rows × len` items, holding whatever the buffer held.
    pub fn take<T: Pod>(&mut self, rows: usize, len: usize) -> &'a mut [T] {
        let bytes = rows.saturating_mul(len).saturating_mul(size_of::<T>());
        let padded = bytes.checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX);
        self.needed = self.needed.saturating_add(padded);
        match self.rest.split_off_mut(..padded) {
            Some(array) if bytes != 0 => bytemuck::cast_slice_mut(&mut array[..bytes]),
            _ => &mut [],
        }
    }

    pub fn needed(&self) -> usize {
        self.needed
    }
}
