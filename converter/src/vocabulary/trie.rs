//! Builds the double-array tries that [`Node`] describes.

use std::collections::{HashMap, VecDeque};

use anyhow::{Result, ensure};
use pocketmt::tokenizer::layout::{LONGEST_KEY, Node, Trie};

/// A node's children all lie in one block, since a byte changes only the low bits of its base.
const BLOCK: usize = 256;
/// Gaps further back than this are given up, which keeps building linear.
const SEARCH_DEPTH: usize = 16 * BLOCK;

/// Of two equal keys the first wins. Keys that the trie cannot hold are left out: empty ones, very
/// long ones, and those with a zero byte, whose slot holds a branch's value, or a byte beyond UTF-8.
pub fn build(mut keys: Vec<(Vec<u8>, u32)>) -> Result<Vec<Node>> {
    const TOO_LARGE: &str = "the vocabulary is too large; use one of under a million pieces";
    ensure!(keys.iter().all(|&(_, value)| value < Node::PAYLOAD_LIMIT), TOO_LARGE);
    let is_label = |byte: &u8| (1..0xF8).contains(byte);
    keys.retain(|(key, _)| (1..=LONGEST_KEY).contains(&key.len()) && key.iter().all(is_label));
    keys.sort_by(|a, b| a.0.cmp(&b.0));
    keys.dedup_by(|later, first| later.0 == first.0);

    let mut slots = Slots::default();
    let root = slots.claim(&[0]);
    // Depth first, so that the nodes of one piece lie close together.
    let mut pending = vec![(root, Node::NO_LABEL, 0, &keys[..])];
    while let Some((slot, label, depth, keys)) = pending.pop() {
        let (value, longer) = match keys {
            [(key, value), longer @ ..] if key.len() == depth => (Some(*value), longer),
            _ => (None, keys),
        };
        if longer.is_empty() {
            slots.nodes[slot] = value.map_or(Node::EMPTY, |value| Node::leaf(label, value));
            continue;
        }
        let next_byte = |(key, _): &(Vec<u8>, u32)| key[depth];
        let children = longer.chunk_by(|a, b| next_byte(a) == next_byte(b));
        let child_labels = children.clone().map(|keys| next_byte(&keys[0]));
        let labels: Vec<u8> = child_labels.chain(value.map(|_| 0)).collect();

        let base = slots.claim(&labels);
        ensure!(slots.nodes.len() <= Node::PAYLOAD_LIMIT as usize, TOO_LARGE);
        slots.nodes[slot] = Node::branch(label, base as u32, value.is_some());
        if let Some(value) = value {
            slots.nodes[base] = Node::leaf(Node::NO_LABEL, value);
        }
        for (keys, label) in children.zip(labels) {
            pending.push((base ^ usize::from(label), label, depth + 1, keys));
        }
    }
    Ok(slots.finish())
}

/// A copy of `trie` with other values, in which subtrees that are then alike are stored once.
pub fn merged(trie: &[Node], new_value: &mut dyn FnMut(u32) -> u32) -> Vec<Node> {
    let Some(&root) = trie.first() else { return Vec::new() };
    let (slots, copies, bases) = Default::default();
    let mut merger = Merger { trie, new_value, slots, copies, bases };
    let slot = merger.slots.claim(&[0]);
    merger.slots.nodes[slot] = merger.copy(root, LONGEST_KEY);
    merger.slots.finish()
}

struct Merger<'a> {
    trie: &'a [Node],
    new_value: &'a mut dyn FnMut(u32) -> u32,
    slots: Slots,
    copies: HashMap<Node, Node>,
    /// The base at which each list of children has been put, so that equal lists share it.
    bases: HashMap<Vec<(u8, Node)>, usize>,
}

impl Merger<'_> {
    fn copy(&mut self, node: Node, depth_left: usize) -> Node {
        if let Some(&copy) = self.copies.get(&node) {
            return copy;
        }
        // A damaged trie may hold a cycle. It ends here, as the node is empty until it is copied.
        self.copies.insert(node, Node::EMPTY);
        let trie = Trie(self.trie);
        let value = trie.value(node).map(&mut self.new_value);
        let labels = (1..Node::NO_LABEL).filter(|_| depth_left > 0);
        let children = labels.filter_map(|label| Some((label, trie.walk(node, &[label])?)));
        let mut contents: Vec<_> =
            children.map(|(label, child)| (label, self.copy(child, depth_left - 1))).collect();
        let copy = if contents.is_empty() {
            value.map_or(Node::EMPTY, |value| Node::leaf(node.label(), value))
        } else {
            contents.extend(value.map(|value| (0, Node::leaf(Node::NO_LABEL, value))));
            let base = self.bases.entry(contents).or_insert_with_key(|contents| {
                let labels: Vec<_> = contents.iter().map(|&(label, _)| label).collect();
                let base = self.slots.claim(&labels);
                for &(label, node) in contents {
                    self.slots.nodes[base ^ usize::from(label)] = node;
                }
                base
            });
            Node::branch(node.label(), *base as u32, value.is_some())
        };
        self.copies.insert(node, copy);
        copy
    }
}

/// A trie's array while it is built. A node's child for `label` lies at `base ^ label`.
#[derive(Default)]
struct Slots {
    nodes: Vec<Node>,
    is_taken: Vec<bool>,
    /// A slot records its label but not its parent, so no two branches may share a base.
    is_base: Vec<bool>,
    /// Free slots near the end, in order.
    gaps: VecDeque<usize>,
}

impl Slots {
    /// Finds a base at which the slots of all `labels` are free, and takes them.
    fn claim(&mut self, labels: &[u8]) -> usize {
        let slots = |base: usize| labels.iter().map(move |&label| base ^ usize::from(label));
        let mut bases = self.gaps.iter().map(|gap| gap ^ usize::from(labels[0]));
        let fits = |&base: &usize| !self.is_base[base] && slots(base).all(|s| !self.is_taken[s]);
        let base = bases.find(fits).unwrap_or_else(|| self.add_block());
        self.is_base[base] = true;
        for slot in slots(base) {
            self.is_taken[slot] = true;
            if let Ok(gap) = self.gaps.binary_search(&slot) {
                self.gaps.remove(gap);
            }
        }
        base
    }

    fn finish(mut self) -> Vec<Node> {
        let used = self.is_taken.iter().rposition(|&taken| taken).map_or(0, |last| last + 1);
        self.nodes.truncate(used);
        self.nodes
    }

    fn add_block(&mut self) -> usize {
        let (start, end) = (self.nodes.len(), self.nodes.len() + BLOCK);
        self.nodes.resize(end, Node::EMPTY);
        self.is_taken.resize(end, false);
        self.is_base.resize(end, false);
        self.gaps.retain(|gap| gap + SEARCH_DEPTH >= end);
        self.gaps.extend(start..end);
        start
    }
}
