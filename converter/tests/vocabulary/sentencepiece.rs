use pocketmt::tokenizer::Tokenizer;
use pocketmt_converter::vocabulary::{Role, Vocabulary};

use crate::{Blob, MODELS, cases, join, model, model_bytes, split};

#[test]
fn ids_and_text_equal_sentencepieces() {
    for name in MODELS {
        let [source, target, both] =
            [Role::Source, Role::Target, Role::Both].map(|role| Blob::new(&model(name), role));
        for case in cases(name) {
            for blob in [&source, &both] {
                let ids = case.text.as_ref().map_or(case.ids.clone(), |text| blob.encode(text));
                assert_eq!(ids, case.ids, "{name}: {:?}", case.text);
            }
            for blob in [&target, &both] {
                assert_eq!(blob.decode(&case.ids), case.decoded, "{name}: {:?}", case.ids);
            }
        }
    }
}

#[test]
fn each_role_leaves_out_the_other_half() {
    let [source, target, both] =
        [Role::Source, Role::Target, Role::Both].map(|role| Blob::new(&model("unigram"), role));
    let header_words = 13;
    assert_eq!(source.0.len() + target.0.len(), both.0.len() + header_words);
    assert_eq!(target.open().unwrap().scratch_len(), 0);
    assert_eq!(target.encode_some("the", 8), (vec![], 3));
    assert_eq!(source.decode(&both.encode("the")), "");
}

#[test]
fn building_twice_gives_the_same_bytes() {
    for name in MODELS {
        assert_eq!(Blob::new(&model(name), Role::Both).0, Blob::new(&model(name), Role::Both).0);
    }
}

#[test]
fn other_ids_change_the_numbers_but_not_the_splitting() {
    for name in ["unigram", "bpe"] {
        let original = model(name);
        assert_eq!(split(&original, "the 😀😀 the"), "▁the|▁|<unk>|▁the");

        let pieces = (0..original.len() as u32).rev().map(|id| original.piece(id).unwrap());
        let pieces =
            pieces.filter(|&piece| piece != "▁the").chain(["😀😀", "▁Fremdwort", "thethe"]);
        let renumbered = original.clone().with_ids(pieces.map(str::to_owned).collect()).unwrap();
        assert_eq!(renumbered.unknown(), original.len() as u32 - 2);

        // A piece with no id is unknown, and is neither split further nor fused.
        assert_eq!(split(&renumbered, "the the"), "<unk>|<unk>");
        // Unknown text is looked up, but only as a whole.
        assert_eq!(split(&renumbered, "😀😀 😀 😀😀😀"), "▁|😀😀|▁|<unk>|▁|<unk>");
        let text = "Fremdwort athethe";
        assert_eq!(split(&renumbered, text), split(&original, text));
        assert_eq!(join(&renumbered, "▁Fremdwort|😀😀|▁Fremdwort|</s>"), "Fremdwort😀😀 Fremdwort");
    }
    let error = model("unigram").with_ids(vec!["a".to_owned()]).unwrap_err();
    assert!(error.to_string().contains("<unk>"));
}

#[test]
fn silenced_ids_are_neither_matched_nor_decoded() {
    let mut vocabulary = model("unigram");
    let ids = ["▁the", "<b>"].map(|piece| vocabulary.id(piece).unwrap());
    vocabulary.silence(&[ids[0], ids[1], 1 << 30]);
    let blob = Blob::new(&vocabulary, Role::Both);
    assert!(blob.encode("the <b>").iter().all(|id| !ids.contains(id)));
    assert_eq!(blob.decode(&blob.encode("the")), "the");
    assert_eq!(blob.decode(&[ids[0], ids[1], vocabulary.len() as u32, u32::MAX]), "");
}

#[test]
fn the_decoder_holds_back_half_a_character() {
    let vocabulary = model("unigram-bytes");
    let blob = Blob::new(&vocabulary, Role::Target);
    let (mut decoder, mut text) = (blob.open().unwrap().decoder(), String::new());
    for (piece, so_far) in [("<0xE6>", ""), ("<0xB0>", ""), ("<0xB4>", "水"), ("<0xF0>", "水")] {
        decoder.push(vocabulary.id(piece).unwrap(), &mut text).unwrap();
        assert_eq!(text, so_far);
    }
    decoder.finish(&mut text).unwrap();
    assert_eq!(text, "水\u{FFFD}");
}

#[test]
fn frequencies_favour_common_pieces_and_leave_out_special_ones() {
    for name in ["unigram-bytes", "bpe-bytes"] {
        let vocabulary = model(name);
        let weights = vocabulary.frequencies();
        let weight = |piece| weights[vocabulary.id(piece).unwrap() as usize];
        assert_eq!(weights.len(), vocabulary.len());
        assert_eq!(["<unk>", "</s>", "<0x41>"].map(weight), [0.0; 3]);
        assert!(weight("e") > weight("桥") && weight("桥") > 0.0);
    }
}

#[test]
fn foreign_files_are_refused() {
    let whole = model_bytes("unigram");
    for bytes in [&b""[..], b"{\"<unk>\": 0}", b"<unk>\nthe\n", &whole[..whole.len() - 9]] {
        let message = format!("{:#}", Vocabulary::from_sentencepiece(bytes).unwrap_err());
        assert!(message.contains("damaged or another kind of file"), "{message}");
    }
}

#[test]
fn short_and_misaligned_blobs_are_refused() {
    let blob = Blob::new(&model("unigram"), Role::Both);
    let bytes: &[u8] = bytemuck::cast_slice(&blob.0);
    assert!((0..bytes.len()).all(|len| Tokenizer::from_bytes(&bytes[..len]).is_err()));

    let shifted: Vec<u32> = bytemuck::pod_collect_to_vec(&[&[0], bytes].concat());
    assert!(Tokenizer::from_bytes(&bytemuck::cast_slice(&shifted)[1..]).is_err());
}
