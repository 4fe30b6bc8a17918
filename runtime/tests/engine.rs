//! The engine's promises, with the built-in model.

use std::num::NonZero;
use std::ops::ControlFlow::{Break, Continue};
use std::{fs, thread};

use pocketmt::{Engine, EngineOptions, HostError, ModelFile};

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../cli/assets/en-de.int8.pmt");
const TEXTS: [&str; 7] = [
    "Good morning. Where is the train station?",
    "",
    "  I am hungry.\n\n- We have 12 apples.\r\n",
    "https://example.org",
    "\n",
    "She reads a book",
    "Thank you!",
];

fn engine(threads: usize, batch: usize) -> Engine {
    let (threads, batch) = (NonZero::new(threads), Some(batch));
    let options = EngineOptions { threads, batch, alignments: true, ..EngineOptions::default() };
    Engine::new(ModelFile::open(MODEL).unwrap(), options).unwrap()
}

fn direct_and_pivot() -> [Engine; 2] {
    [engine(3, 2), engine(1, 4).then(engine(2, 1))]
}

#[test]
fn texts_in_a_list_are_translated_as_if_alone() {
    for engine in direct_and_pivot() {
        let alone = TEXTS.map(|text| engine.translate(text).unwrap());
        assert_eq!(engine.translate_all(&TEXTS).unwrap(), alone);
        assert_eq!(engine.translate_all(&TEXTS[..0]).unwrap(), []);
    }
}

#[test]
fn streamed_pieces_make_up_the_translation() {
    for engine in direct_and_pivot() {
        for text in TEXTS {
            let mut pieces = Vec::new();
            let translation = engine.stream(text, |piece| {
                pieces.push(piece.to_owned());
                Continue(())
            });
            let expected = engine.translate(text).unwrap();
            assert_eq!((&pieces.concat(), &translation.unwrap()), (&expected.text, &expected));
            // Only a pivot, while its first model works, offers empty pieces to cancel with.
            let waits = pieces.iter().take_while(|piece| piece.is_empty()).count();
            assert!(waits == 0 || engine.models().count() > 1);
            assert!(pieces[waits..].iter().all(|piece| !piece.is_empty()));
        }
    }
}

#[test]
fn progress_only_grows() {
    for engine in direct_and_pivot() {
        let mut shares = Vec::new();
        engine
            .translate_with(&TEXTS, |done| {
                shares.push(done);
                Continue(())
            })
            .unwrap();
        assert!(shares.is_sorted() && shares.iter().all(|done| (0.0..=1.0).contains(done)));
    }
}

#[test]
fn a_break_is_the_last_call_and_spoils_nothing() {
    for engine in direct_and_pivot() {
        let (texts, expected) = (TEXTS.repeat(30), engine.translate_all(&TEXTS).unwrap());
        for started in [false, true] {
            let mut breaks = 0;
            let result = engine.translate_with(&texts, |done| {
                breaks += usize::from(!started || done > 0.0);
                if breaks > 0 { Break(()) } else { Continue(()) }
            });
            assert!(result.unwrap_err().is_cancelled() && breaks == 1);
        }
        let mut pieces = 0;
        let result = engine.stream(TEXTS[0], |_| {
            pieces += 1;
            Break(())
        });
        assert!(result.unwrap_err().is_cancelled() && pieces == 1);
        assert_eq!(engine.translate_all(&TEXTS).unwrap(), expected);
    }
}

#[test]
fn threads_share_an_engine_that_borrows_nothing() {
    let engine: &'static Engine = Box::leak(Box::new(Engine::open(MODEL).unwrap()));
    let threads = TEXTS.map(|text| thread::spawn(|| engine.translate(text).unwrap()));
    assert_eq!(engine.translate_all(&TEXTS).unwrap(), threads.map(|thread| thread.join().unwrap()));
}

#[test]
fn bytes_in_memory_may_be_at_any_address() {
    let bytes = fs::read(MODEL).unwrap();
    let shifted: &'static [u8] = [&[0], &bytes[..]].concat().leak();
    assert!(ModelFile::from_bytes(&shifted[1..]).unwrap().model().bytes() == bytes);
}

#[test]
fn a_pivot_whose_models_do_not_meet_is_refused() {
    let file = ModelFile::open(MODEL).unwrap();
    let error = Engine::pivot(file.clone(), file, EngineOptions::default()).unwrap_err();
    assert!(matches!(error, HostError::Pivot(language) if language == "de"));
}

#[test]
fn an_answer_streams_and_any_of_its_pieces_can_cancel_it() {
    let (engine, prompt) = (engine(1, 1), "Where is the train station?");
    let mut pieces = Vec::new();
    let answer = engine.generate_with(prompt, |piece| {
        pieces.push(piece.to_owned());
        Continue(())
    });
    assert_eq!([pieces.concat(), answer.unwrap().text], ["Wo ist der Bahnhof?"; 2]);
    for last in 1..=pieces.len() {
        let mut calls = 0;
        let stopped = engine.generate_with(prompt, |_| {
            calls += 1;
            if calls < last { Continue(()) } else { Break(()) }
        });
        assert!(stopped.unwrap_err().is_cancelled() && calls == last);
    }
}
