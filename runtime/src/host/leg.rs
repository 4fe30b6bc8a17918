//! One model of an engine, with its options and its buffers.

use core::fmt;
use core::num::NonZero;
use std::boxed::Box;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::vec::Vec;

use bytemuck::allocation::try_zeroed_slice_box;

use super::{EngineOptions, HostError, ModelFile};
use crate::{Error, Options, Translator};

pub(super) struct Leg {
    pub file: ModelFile,
    pub options: EngineOptions,
    pub threads: NonZero<usize>,
    pub batch: usize,
    buffer_size: usize,
    /// Buffers that no thread is using. Their pages become real only as they are touched.
    buffers: Mutex<Vec<Box<[u8]>>>,
}

impl Leg {
    pub fn new(file: ModelFile, options: EngineOptions) -> Result<Self, HostError> {
        let model = file.model();
        let chosen = options.for_model(&model);
        let (batch, buffer_size) = (chosen.batch, model.buffer_size(&chosen)?);
        let threads = options.threads.or_else(|| thread::available_parallelism().ok());
        let threads = threads.unwrap_or(NonZero::<usize>::MIN);
        let for_prompts = model.prompts_name_tasks();
        let leg = Self { file, options, threads, batch, buffer_size, buffers: Mutex::default() };
        // A model such as T5 can answer prompts with no languages chosen.
        match leg.check_languages() {
            Err(HostError::Languages { problem: Error::AmbiguousLanguage, .. }) if for_prompts => {
                Ok(leg)
            }
            checked => checked.map(|()| leg),
        }
    }

    pub fn check_languages(&self) -> Result<(), HostError> {
        let (model, EngineOptions { from, to, .. }) = (self.file.model(), &self.options);
        let direction = model.direction(from.as_deref(), to.as_deref());
        direction.map(drop).map_err(|problem| HostError::languages(problem, &model))
    }

    pub fn settled_options(&self) -> EngineOptions {
        EngineOptions {
            threads: Some(self.threads),
            batch: Some(self.batch),
            ..self.options.clone()
        }
    }

    /// Lends `work` a translator whose batch is no bigger than so many `segments` need.
    pub fn with_translator(
        &self,
        segments: usize,
        work: impl FnOnce(&mut Translator) -> Result<(), Error>,
    ) -> Result<(), HostError> {
        let spare = lock(&self.buffers).pop();
        let buffer = spare.map_or_else(|| try_zeroed_slice_box(self.buffer_size), Ok);
        let mut buffer = buffer.map_err(|()| HostError::OutOfMemory(self.buffer_size))?;
        let (model, batch) = (self.file.model(), segments.clamp(1, self.batch));
        let options = Options { batch, ..self.options.for_model(&model) };
        let result = work(&mut Translator::new(&model, &mut buffer, options)?);
        lock(&self.buffers).push(buffer);
        Ok(result?)
    }
}

impl fmt::Debug for Leg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Leg").field(&self.file).field(&self.options).finish()
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
