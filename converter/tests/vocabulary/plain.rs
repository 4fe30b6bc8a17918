use pocketmt_converter::vocabulary::{Splitting, Vocabulary};

use crate::{cases, join, split, word_list, words_of};

fn words(list: &str) -> Vocabulary {
    word_list(list.split(' '), Splitting::Words, false)
}

#[test]
fn words_are_split_as_their_own_splitter_did() {
    for splitter in ["spacy", "nltk"] {
        let vocabulary = words_of(splitter);
        for case in cases(splitter) {
            assert_eq!(split(&vocabulary, &case.text.unwrap()), case.words.join("|"), "{splitter}");
        }
    }
}

#[test]
fn words_are_joined_as_they_were_written() {
    for splitter in ["spacy", "nltk"] {
        let vocabulary = words_of(splitter);
        for case in cases(splitter) {
            let expected = case.text.unwrap().replace("cannot", "can not");
            assert_eq!(join(&vocabulary, &case.words.join("|")), expected, "{splitter}");
        }
    }
}

#[test]
fn an_unknown_word_stays_whole() {
    let vocabulary = words("the do don n't 's 't ' . , 3 14 O no no. it");
    assert_eq!(split(&vocabulary, "theory zebra, 3.14"), "<unk>|<unk>|,|<unk>");
    assert_eq!(split(&vocabulary, "O'Neill's don't shan't"), "<unk>|'s|do|n't|<unk>|n't");
    assert_eq!(split(&vocabulary, "no. 3 no."), "no.|3|no|.");
    assert_eq!(split(&vocabulary, "\u{FEFF}it’s\u{A0}the\r\n"), "it|'s|the");
    assert_eq!(split(&vocabulary, "<unk>"), "<unk>|<unk>|<unk>");
}

#[test]
fn other_languages_keep_their_spacing() {
    let french = words("l' eau qu' il boit");
    assert_eq!(split(&french, "l'eau qu'il boit"), "l'|eau|qu'|il|boit");
    assert_eq!(join(&french, "l'|eau|qu'|il|boit"), "l'eau qu'il boit");
    assert_eq!(join(&words("er „ ja “ ."), "er|„|ja|“|er|."), "er „ja“ er.");
    assert_eq!(join(&words("今天 关闭 。"), "今天|关闭|。"), "今天关闭。");
}

#[test]
fn lower_casing_is_a_choice() {
    let list = ["école", "мост", "<s>"];
    assert_eq!(split(&word_list(list, Splitting::Words, true), "ÉCOLE Мост"), "école|мост");
    assert_eq!(split(&word_list(list, Splitting::Words, false), "ÉCOLE мост"), "<unk>|мост");
}

#[test]
fn characters() {
    let chinese = word_list(["桥", "关", "。", "BOS", "B"], Splitting::Characters, false);
    assert_eq!(split(&chinese, " 桥 关了吗。BOS"), "桥|关|<unk>|<unk>|。|B|<unk>|<unk>");
    assert_eq!(join(&chinese, "桥|关|。"), "桥关。");

    let with_space = word_list(["a", " "], Splitting::Characters, false);
    assert_eq!(split(&with_space, " a\t a "), "a| |a");
    assert_eq!(join(&with_space, "a| |a"), "a a");
}

#[test]
fn spaces() {
    let mut vocabulary = word_list(["a", ".", "a.", "</s>", "▁a"], Splitting::Spaces, false);
    vocabulary.silence(&[4]);
    assert_eq!(split(&vocabulary, "a  a. .a </s> ▁a"), "a|a.|<unk>|<unk>|▁a");
    assert_eq!(join(&vocabulary, "a|.|</s>|<unk>"), "a . <unk>");
}

#[test]
fn the_unknown_id_must_exist() {
    let error = Vocabulary::from_words(vec!["a".into()], Splitting::Words, false, 1).unwrap_err();
    assert!(error.to_string().contains("unknown word's id is 1"));
}
