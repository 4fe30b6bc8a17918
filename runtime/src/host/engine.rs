//! The translator of a program that has an operating system.

use core::ops::ControlFlow;
use std::path::Path;
use std::vec::Vec;

use super::leg::Leg;
use super::{EngineOptions, HostError, ModelFile, Terms, Translation, pivot};
use crate::{Error, Model, Translator};

/// Translates in batches, on all cores. It owns its model and options, and any number of threads
/// may call it at once.
///
/// ```
/// # let path = "../cli/assets/en-de.int8.pmt";
/// let engine = pocketmt::Engine::open(path)?;
/// assert_eq!(engine.translate("Where is the train station?")?.text, "Wo ist der Bahnhof?");
/// # Ok::<(), pocketmt::HostError>(())
/// ```
#[derive(Debug)]
pub struct Engine {
    first: Leg,
    /// Each translates what the one before it wrote.
    onward: Vec<Leg>,
}

impl Engine {
    /// An engine for the `.pmt` file at `path`, with the default options.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, HostError> {
        Self::new(ModelFile::open(path)?, EngineOptions::default())
    }

    /// Checks the options against the model.
    ///
    /// ```
    /// use pocketmt::{Engine, EngineOptions, ModelFile, Terms};
    ///
    /// # let path = "../cli/assets/en-de.int8.pmt";
    /// let glossary = Some(Terms::from_iter([("train station", "Hauptbahnhof")]));
    /// let options = EngineOptions { beam: Some(4), glossary, ..EngineOptions::default() };
    /// let engine = Engine::new(ModelFile::open(path)?, options)?;
    /// assert!(engine.translate("Where is the train station?")?.text.contains("Hauptbahnhof"));
    /// # Ok::<(), pocketmt::HostError>(())
    /// ```
    pub fn new(file: ModelFile, options: EngineOptions) -> Result<Self, HostError> {
        Ok(Self { first: Leg::new(file, options)?, onward: Vec::new() })
    }

    /// Translates through the language that `first` writes and `second` reads. The options' `from`
    /// is the first one's, and their `to` the second one's.
    pub fn pivot(
        first: ModelFile,
        second: ModelFile,
        options: EngineOptions,
    ) -> Result<Self, HostError> {
        let middle = pivot::middle_language(&first.model(), &second.model(), &options)?;
        let there = EngineOptions { to: Some(middle.clone()), ..options.clone() };
        let onward = EngineOptions { from: Some(middle), ..options };
        Ok(Self::new(first, there)?.then(Self::new(second, onward)?))
    }

    /// As [`pivot`](Self::pivot), for engines with options of their own, whose languages are not
    /// checked. Only this one's glossary counts: `next` leaves alone what that has put in.
    pub fn then(mut self, next: Self) -> Self {
        let settled = self.first.options.glossary.as_ref().map(Terms::settled);
        for mut leg in [next.first].into_iter().chain(next.onward) {
            leg.options.glossary.clone_from(&settled);
            self.onward.push(leg);
        }
        self
    }

    /// Another engine for the same mapped files, with each one's options changed.
    pub fn with(&self, change: impl Fn(&mut EngineOptions)) -> Result<Self, HostError> {
        let changed = |leg: &Leg| {
            let mut options = leg.options.clone();
            change(&mut options);
            Leg::new(leg.file.clone(), options)
        };
        let onward = self.onward.iter().map(changed).collect::<Result<_, _>>()?;
        Ok(Self { first: changed(&self.first)?, onward })
    }

    /// Whether the options name one pair of languages. [`new`](Self::new) checks that, except for
    /// a model whose [prompts need none](Model::prompts_name_tasks).
    pub fn check_languages(&self) -> Result<(), HostError> {
        self.legs().try_for_each(Leg::check_languages)
    }

    /// The options of the first model. `threads` and `batch` are filled in.
    pub fn options(&self) -> EngineOptions {
        self.first.settled_options()
    }

    /// The model, or those of a pivot in their order.
    pub fn models(&self) -> impl Iterator<Item = Model<'_>> {
        self.legs().map(|leg| leg.file.model())
    }

    /// Translates `text`, which may have many lines.
    pub fn translate(&self, text: &str) -> Result<Translation, HostError> {
        Ok(self.translate_all(&[text])?.remove(0))
    }

    /// Translates each of `texts` as if it were alone. They share batches, which is much faster.
    ///
    /// ```
    /// # let engine = pocketmt::Engine::open("../cli/assets/en-de.int8.pmt")?;
    /// let translations = engine.translate_all(&["Good morning.", "Where is the train station?"])?;
    /// assert_eq!(translations[1].text, "Wo ist der Bahnhof?");
    /// # Ok::<(), pocketmt::HostError>(())
    /// ```
    pub fn translate_all(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Translation>, HostError> {
        self.translate_with(texts, |_| ControlFlow::Continue(()))
    }

    /// As [`translate_all`](Self::translate_all). `progress` hears what share is done, from 0 to 1,
    /// on the calling thread and before each of its steps. Its `Break` stops all threads with
    /// [`Error::Cancelled`], and the engine can be used again.
    ///
    /// ```
    /// use std::ops::ControlFlow::{Break, Continue};
    ///
    /// # let engine = pocketmt::Engine::open("../cli/assets/en-de.int8.pmt")?;
    /// # let book = ["Good morning."; 1000];
    /// let impatient = |done| if done < 0.1 { Continue(()) } else { Break(()) };
    /// assert!(engine.translate_with(&book, impatient).unwrap_err().is_cancelled());
    /// # Ok::<(), pocketmt::HostError>(())
    /// ```
    pub fn translate_with(
        &self,
        texts: &[impl AsRef<str>],
        mut progress: impl FnMut(f32) -> ControlFlow<()>,
    ) -> Result<Vec<Translation>, HostError> {
        let texts: Vec<_> = texts.iter().map(AsRef::as_ref).collect();
        let legs = self.legs().count() as f32;
        let mut translations = self.first.translate(&texts, &mut |done| progress(done / legs))?;
        for (leg, before) in self.onward.iter().zip(1u16..) {
            let texts: Vec<_> = translations.iter().map(|middle| middle.text.as_str()).collect();
            let further =
                leg.translate(&texts, &mut |done| progress((f32::from(before) + done) / legs))?;
            translations = translations.iter().zip(further).map(pivot::compose).collect();
        }
        Ok(translations)
    }

    /// As [`translate`](Self::translate), but in order and on the calling thread. `each` gets a
    /// piece of the text as soon as a sentence is done, and its `Break` cancels. Of a pivot, only
    /// the last model streams, and until then the pieces are empty.
    ///
    /// ```
    /// # let engine = pocketmt::Engine::open("../cli/assets/en-de.int8.pmt")?;
    /// let mut pieces = Vec::new();
    /// engine.stream("Good morning. Where is the train station?", |piece| {
    ///     pieces.push(piece.to_owned());
    ///     std::ops::ControlFlow::Continue(())
    /// })?;
    /// assert_eq!(pieces[1], " Wo ist der Bahnhof?");
    /// # Ok::<(), pocketmt::HostError>(())
    /// ```
    pub fn stream(
        &self,
        text: &str,
        mut each: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Translation, HostError> {
        let Some((last, between)) = self.onward.split_last() else {
            return self.first.stream(text, &mut each);
        };
        let mut whole = |leg: &Leg, text: &str| {
            leg.translate(&[text], &mut |_| each("")).map(|mut all| all.remove(0))
        };
        let mut middle = whole(&self.first, text)?;
        for leg in between {
            middle = pivot::compose((&middle, whole(leg, &middle.text)?));
        }
        Ok(pivot::compose((&middle, last.stream(&middle.text, &mut each)?)))
    }

    /// Answers `prompt`, as [`Translator::generate`] does, on the calling thread. The answer is
    /// one segment.
    ///
    /// ```
    /// # let engine = pocketmt::Engine::open("../cli/assets/en-de.int8.pmt")?;
    /// let sampling = pocketmt::Sampling { temperature: 0.7, seed: 1, ..Default::default() };
    /// let engine = engine.with(|options| options.sampling = Some(sampling))?;
    /// assert_eq!(engine.generate("Good morning.")?, engine.generate("Good morning.")?);
    /// # Ok::<(), pocketmt::HostError>(())
    /// ```
    pub fn generate(&self, prompt: &str) -> Result<Translation, HostError> {
        self.generate_with(prompt, |_| ControlFlow::Continue(()))
    }

    /// As [`generate`](Self::generate). `each` gets the text in pieces, as soon as they are
    /// certain, and its `Break` cancels. So that it can do so at any time, it also gets an empty
    /// piece before each step.
    pub fn generate_with(
        &self,
        prompt: &str,
        mut each: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Translation, HostError> {
        if !self.onward.is_empty() {
            return Err(HostError::PivotPrompt);
        }
        self.first.answer(prompt, &mut each)
    }

    /// Lends `work` a [`Translator`] with the first model, its options and one of its buffers.
    pub fn with_translator(
        &self,
        work: impl FnOnce(&mut Translator) -> Result<(), Error>,
    ) -> Result<(), HostError> {
        self.first.with_translator(1, work)
    }

    fn legs(&self) -> impl Iterator<Item = &Leg> {
        [&self.first].into_iter().chain(&self.onward)
    }
}
