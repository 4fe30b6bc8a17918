//! What `torch.save` writes: a pickle whose tensors point into storages kept outside it.
//!
//! The saved object may be a state_dict, a dict around one, or a whole module. Each tensor and
//! attribute is listed under its dotted path, which in a module is its state_dict name.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufReader, Seek};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::pickle::{Id, Node, Object, Pickle};
use super::span::{CUT_SHORT, Numbers, Span};
use super::tensor::{Element, Tensor};
use super::{Container, Format, join};

/// The pickled number that opens a checkpoint from before PyTorch 1.6, whatever the protocol.
const LEGACY_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
const MAX_DEPTH: usize = 64;
const MAX_SETTINGS: usize = 64;
/// Bounds the walk, in bytes listed: shared objects are listed once for each path to them.
const MAX_LISTED: usize = 256 << 20;

/// The ZIP layout: `data.pkl` and `data/KEY`, all under `root`.
pub(super) fn read_archive(root: &str, members: &BTreeMap<String, Span>) -> Result<Container> {
    let member = |name: &str| members.get(&format!("{root}{name}")).cloned();
    if let Some(order) = member("byteorder") {
        ensure!(order.to_text()? == "little", "it is big-endian; save it as safetensors");
    }
    let pickle = Pickle::read(&mut BufReader::new(member("data.pkl").context(CUT_SHORT)?))?;
    list(&pickle, &|key| member(&format!("data/{key}")))
}

/// The legacy layout, a run of pickles followed by the storages; or one plain pickle.
pub(super) fn read_stream(file: Span) -> Result<Container> {
    let mut input = BufReader::new(file.clone());
    let first = Pickle::read(&mut input)?;
    let opening = file.slice(0, input.stream_position()?.min(32))?.to_vec()?;
    if !opening.windows(LEGACY_MAGIC.len()).any(|bytes| bytes == LEGACY_MAGIC) {
        return list(&first, &|_| None);
    }
    let mut next = || Pickle::read(&mut input);
    let (_version, _system, pickle, keys) = (next()?, next()?, next()?, next()?);

    let ids = 0..pickle.nodes.len();
    let elements: HashMap<_, _> = ids.filter_map(|id| storage(&pickle, id).ok()).collect();
    let mut data = file;
    data.advance(input.stream_position()?)?;
    let mut storages = HashMap::new();
    for &key in keys.items(keys.root) {
        let (&key, element) =
            keys.text(key).and_then(|key| elements.get_key_value(key)).context(CUT_SHORT)?;
        let count = data.unsigned::<8>()?;
        storages.insert(key, data.advance(count.saturating_mul(element.size()))?);
    }
    list(&pickle, &|key| storages.get(key).cloned())
}

/// The key and element type of a reference `('storage', class, key, device, length)`.
fn storage(pickle: &Pickle, id: Id) -> Result<(&str, Element)> {
    let Node::Persistent(fields) = pickle.nodes[id] else { bail!(CUT_SHORT) };
    let &[_, class, key, ..] = pickle.items(fields) else { bail!(CUT_SHORT) };
    let element = match pickle.text(class).and_then(|class| class.rsplit('.').next()) {
        Some("DoubleStorage") => Element::F64,
        Some("FloatStorage") => Element::F32,
        Some("HalfStorage") => Element::F16,
        Some("BFloat16Storage") => Element::Bf16,
        Some("LongStorage") => Element::I64,
        Some("IntStorage") => Element::I32,
        Some("ShortStorage") => Element::I16,
        Some("CharStorage") => Element::I8,
        Some("ByteStorage" | "BoolStorage") => Element::U8,
        _ => bail!("its type is not supported; save the model as f32, f16 or bf16"),
    };
    Ok((pickle.text(key).context(CUT_SHORT)?, element))
}

fn list(pickle: &Pickle, storages: &dyn Fn(&str) -> Option<Span>) -> Result<Container> {
    let found = Container::new(Format::Torch);
    let mut walk = Walk { pickle, storages, found, ancestors: Vec::new(), listed: 0 };
    walk.visit(pickle.root, "")?;
    Ok(walk.found)
}

struct Walk<'a> {
    pickle: &'a Pickle,
    storages: &'a dyn Fn(&str) -> Option<Span>,
    found: Container,
    ancestors: Vec<Id>,
    listed: usize,
}

impl Walk<'_> {
    fn visit(&mut self, id: Id, path: &str) -> Result<()> {
        self.charge(path.len())?;
        if self.ancestors.contains(&id) || self.ancestors.len() == MAX_DEPTH {
            return Ok(());
        }
        self.ancestors.push(id);
        match &self.pickle.nodes[id] {
            Node::Nothing | Node::Persistent(_) => {}
            &Node::Bool(value) => self.found.add_attribute(path, value.into()),
            &Node::Int(value) => self.found.add_attribute(path, value.into()),
            &Node::Float(value) => self.found.add_attribute(path, value.into()),
            Node::Text(text) | Node::Global(text) => self.add_text(path, text)?,
            Node::List(items) => self.visit_list(items, path)?,
            Node::Dict(entries) => self.visit_dict(entries, path)?,
            Node::Object(object) => self.visit_object(object, path)?,
        }
        self.ancestors.pop();
        Ok(())
    }

    fn visit_list(&mut self, items: &[Id], path: &str) -> Result<()> {
        if self.add_words(path, items.iter().map(|&word| Some(word)).collect())? {
            return Ok(());
        }
        for (index, &item) in items.iter().enumerate() {
            // Long lists of numbers are training histories.
            if !matches!(self.pickle.nodes[item], Node::Int(_) | Node::Float(_)) {
                self.visit(item, &join(path, &index.to_string()))?;
            }
        }
        Ok(())
    }

    fn visit_dict(&mut self, entries: &[(Id, Id)], path: &str) -> Result<()> {
        let pickle = self.pickle;
        let mut by_index = vec![None; entries.len()];
        for &(key, value) in entries {
            let (word, index) =
                if pickle.text(key).is_some() { (key, value) } else { (value, key) };
            if let Some(slot) = pickle.index(index).and_then(|index| by_index.get_mut(index)) {
                *slot = Some(word);
            }
        }
        // In a table of word counts, a word such as "heads" would pass for a setting.
        let is_count = |&(_, value): &(Id, Id)| pickle.index(value).is_some();
        let are_counts = entries.len() > MAX_SETTINGS && entries.iter().all(is_count);
        if self.add_words(path, by_index)? || are_counts {
            return Ok(());
        }
        for &(key, value) in entries {
            match (pickle.text(key), pickle.index(key)) {
                (Some("_modules" | "_parameters" | "_buffers"), _) => self.visit(value, path)?,
                (Some(key), _) => self.visit(value, &join(path, key))?,
                (_, Some(key)) => self.visit(value, &join(path, &key.to_string()))?,
                _ => {}
            }
        }
        Ok(())
    }

    fn visit_object(&mut self, object: &Object, path: &str) -> Result<()> {
        let arguments = self.pickle.items(object.arguments);
        match (self.pickle.text(object.callable).unwrap_or_default(), arguments) {
            ("torch._utils._rebuild_tensor" | "torch._utils._rebuild_tensor_v2", _) => {
                let tensor = self.tensor(arguments).with_context(|| format!("tensor {path}"))?;
                self.found.tensors.insert(path.to_owned(), tensor);
            }
            (name, &[data, ..]) if name.starts_with("torch._utils._rebuild_parameter") => {
                self.visit(data, path)?;
            }
            (class, _) => {
                self.add_text(path, class)?;
                self.visit_dict(&object.entries, path)?;
                object.state.map_or(Ok(()), |state| self.visit(state, path))?;
            }
        }
        Ok(())
    }

    fn tensor(&self, arguments: &[Id]) -> Result<Tensor> {
        let pickle = self.pickle;
        let &[reference, offset, shape, strides, ..] = arguments else { bail!(CUT_SHORT) };
        let sizes = |id| {
            let sizes = Some(pickle.items(id)).filter(|sizes| sizes.len() <= 8)?;
            sizes.iter().map(|&size| pickle.index(size)).collect::<Option<Vec<_>>>()
        };
        let (shape, strides) = sizes(shape).zip(sizes(strides)).context(CUT_SHORT)?;
        let (key, element) = storage(pickle, reference)?;
        let mut bytes = (self.storages)(key).context(CUT_SHORT)?;
        let offset = pickle.index(offset).context(CUT_SHORT)? as u64;
        bytes.advance(offset.saturating_mul(element.size()))?;
        Tensor::strided(element, shape, strides, &bytes.rest()?)
    }

    /// Lists `words` as one attribute if every one of them is a string.
    fn add_words(&mut self, path: &str, words: Vec<Option<Id>>) -> Result<bool> {
        self.charge(32 * words.len())?;
        let words: Option<Vec<_>> = words.iter().map(|&word| self.pickle.text(word?)).collect();
        let Some(words) = words.filter(|words| !words.is_empty()) else { return Ok(false) };
        self.charge(words.iter().map(|word| word.len()).sum())?;
        self.found.add_attribute(path, Value::from(words));
        Ok(true)
    }

    fn add_text(&mut self, path: &str, text: &str) -> Result<()> {
        self.charge(text.len())?;
        self.found.add_attribute(path, text.into());
        Ok(())
    }

    fn charge(&mut self, bytes: usize) -> Result<()> {
        self.listed += 64 + bytes;
        ensure!(self.listed <= MAX_LISTED, "it is too tangled; save the state_dict on its own");
        Ok(())
    }
}
