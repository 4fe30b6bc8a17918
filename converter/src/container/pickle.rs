//! Python's pickle format, protocols 2 to 5, read as data: calls are recorded and never made.

use std::collections::HashMap;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};

use super::span::{CUT_SHORT, Numbers};

/// Bounds memory. A large model with its optimizer and two vocabularies needs a tenth of this.
const MAX_OPCODES: usize = 10_000_000;

/// An index into [`Pickle::nodes`]. Objects may be shared, and may even contain themselves.
pub(super) type Id = usize;

pub(super) enum Node {
    /// `None`, and values that never matter here, such as raw bytes and huge integers.
    Nothing,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    /// A list, tuple or set.
    List(Vec<Id>),
    Dict(Vec<(Id, Id)>),
    /// A class or function, as `module.name`.
    Global(String),
    /// A reference to something outside the pickle: for PyTorch, a tensor's storage.
    Persistent(Id),
    Object(Box<Object>),
}

/// What `callable(*arguments)` would have made.
pub(super) struct Object {
    pub callable: Id,
    pub arguments: Id,
    /// Usually the dict of its attributes.
    pub state: Option<Id>,
    /// Its items, if it is a kind of dict.
    pub entries: Vec<(Id, Id)>,
}

pub(super) struct Pickle {
    pub nodes: Vec<Node>,
    pub root: Id,
}

impl Pickle {
    /// Reads one pickle, and leaves `input` just after it.
    pub fn read(input: &mut impl BufRead) -> Result<Self> {
        let mut machine = Machine::default();
        for _ in 0..MAX_OPCODES {
            match input.array()? {
                [b'.'] => return Ok(Self { root: machine.pop()?, nodes: machine.nodes }),
                [opcode] => machine.step(opcode, input)?,
            }
        }
        bail!("it holds too many Python objects; save the model's state_dict on its own")
    }

    /// The items of a list; none for anything else.
    pub fn items(&self, id: Id) -> &[Id] {
        if let Node::List(items) = &self.nodes[id] { items } else { &[] }
    }

    /// A string, or the name of a class or function.
    pub fn text(&self, id: Id) -> Option<&str> {
        if let Node::Text(text) | Node::Global(text) = &self.nodes[id] { Some(text) } else { None }
    }

    pub fn index(&self, id: Id) -> Option<usize> {
        if let Node::Int(number) = self.nodes[id] { number.try_into().ok() } else { None }
    }
}

#[derive(Default)]
struct Machine {
    nodes: Vec<Node>,
    stack: Vec<Id>,
    /// Heights of the stack at which a run of items began.
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
    /// Bytes of names made from shared strings, which a hostile file could multiply.
    copied: usize,
}

impl Machine {
    /// Opcodes bear their names from Python's `pickletools`.
    fn step(&mut self, opcode: u8, input: &mut impl BufRead) -> Result<()> {
        match opcode {
            0x80 => drop(input.array::<1>()?),         // PROTO
            0x95 => drop(input.array::<8>()?),         // FRAME
            b'(' => self.marks.push(self.stack.len()), // MARK
            b'0' => drop(self.pop()?),                 // POP
            b'1' => drop(self.pop_to_mark()?),         // POP_MARK

            b'q' => self.remember(input.unsigned::<1>()?)?, // BINPUT
            b'r' => self.remember(input.unsigned::<4>()?)?, // LONG_BINPUT
            0x94 => self.remember(self.memo.len() as u64)?, // MEMOIZE
            b'h' => self.recall(input.unsigned::<1>()?)?,   // BINGET
            b'j' => self.recall(input.unsigned::<4>()?)?,   // LONG_BINGET

            b'a' | b's' | b'e' | b'u' | 0x90 => {
                let items = match opcode {
                    b'a' => self.pop_many(1)?, // APPEND
                    b's' => self.pop_many(2)?, // SETITEM
                    _ => self.pop_to_mark()?,  // APPENDS, SETITEMS, ADDITEMS
                };
                let pairs = items.as_chunks().0.iter().map(|&[key, value]| (key, value));
                match (self.top()?, matches!(opcode, b's' | b'u')) {
                    (Node::List(list), false) => list.extend(&items),
                    (Node::Dict(entries), true) => entries.extend(pairs),
                    (Node::Object(object), true) => object.entries.extend(pairs),
                    (Node::Object(_), false) => {}
                    _ => bail!(CUT_SHORT),
                }
            }
            // BUILD
            b'b' => match (self.pop()?, self.top()?) {
                (state, Node::Object(object)) => object.state = Some(state),
                _ => bail!(CUT_SHORT),
            },
            _ => {
                let node = self.make(opcode, input)?;
                self.stack.push(self.nodes.len());
                self.nodes.push(node);
            }
        }
        Ok(())
    }

    /// The opcodes that make a new object.
    fn make(&mut self, opcode: u8, input: &mut impl BufRead) -> Result<Node> {
        Ok(match opcode {
            b'N' => Node::Nothing,                                        // NONE
            0x88 | 0x89 => Node::Bool(opcode == 0x88),                    // NEWTRUE, NEWFALSE
            b'K' => Node::Int(input.unsigned::<1>()? as i64),             // BININT1
            b'M' => Node::Int(input.unsigned::<2>()? as i64),             // BININT2
            b'J' => Node::Int(i32::from_le_bytes(input.array()?).into()), // BININT
            0x8a => long(&counted::<1>(input)?),                          // LONG1
            0x8b => long(&counted::<4>(input)?),                          // LONG4
            b'G' => Node::Float(f64::from_be_bytes(input.array()?)),      // BINFLOAT

            0x8c | b'U' => Node::Text(lossy(&counted::<1>(input)?)), // SHORT_BINUNICODE, -STRING
            b'X' | b'T' => Node::Text(lossy(&counted::<4>(input)?)), // BINUNICODE, BINSTRING
            b'C' => counted::<1>(input).map(|_| Node::Nothing)?,     // SHORT_BINBYTES
            b'B' => counted::<4>(input).map(|_| Node::Nothing)?,     // BINBYTES
            0x8e | 0x96 => counted::<8>(input).map(|_| Node::Nothing)?, // BINBYTES8, BYTEARRAY8

            b'}' => Node::Dict(Vec::new()), // EMPTY_DICT
            b']' | b')' | 0x8f => Node::List(Vec::new()), // EMPTY_LIST, EMPTY_TUPLE, EMPTY_SET
            b't' | 0x91 => Node::List(self.pop_to_mark()?), // TUPLE, FROZENSET
            0x85..=0x87 => Node::List(self.pop_many((opcode - 0x84).into())?), // TUPLE1 to TUPLE3

            b'Q' => Node::Persistent(self.pop()?), // BINPERSID
            b'c' => Node::Global(format!("{}.{}", line(input)?, line(input)?)), // GLOBAL
            0x93 => self.global_from_stack()?,     // STACK_GLOBAL
            b'R' | 0x81 => self.call()?,           // REDUCE, NEWOBJ
            0x92 => self.pop().and_then(|_keywords| self.call())?, // NEWOBJ_EX
            _ => bail!("{CUT_SHORT} (pickle opcode {opcode:#04x})"),
        })
    }

    fn call(&mut self) -> Result<Node> {
        let (arguments, callable) = (self.pop()?, self.pop()?);
        Ok(Node::Object(Box::new(Object { callable, arguments, state: None, entries: Vec::new() })))
    }

    fn global_from_stack(&mut self) -> Result<Node> {
        let (name, module) = (self.pop()?, self.pop()?);
        let (Node::Text(module), Node::Text(name)) = (&self.nodes[module], &self.nodes[name])
        else {
            bail!(CUT_SHORT);
        };
        self.copied += module.len() + name.len();
        ensure!(self.copied <= MAX_OPCODES, CUT_SHORT);
        Ok(Node::Global(format!("{module}.{name}")))
    }

    fn remember(&mut self, key: u64) -> Result<()> {
        self.memo.insert(key, *self.stack.last().context(CUT_SHORT)?);
        Ok(())
    }

    fn recall(&mut self, key: u64) -> Result<()> {
        self.stack.push(*self.memo.get(&key).context(CUT_SHORT)?);
        Ok(())
    }

    fn top(&mut self) -> Result<&mut Node> {
        Ok(&mut self.nodes[*self.stack.last().context(CUT_SHORT)?])
    }

    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().context(CUT_SHORT)
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<Id>> {
        Ok(self.stack.split_off(self.stack.len().checked_sub(count).context(CUT_SHORT)?))
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let mark = self.marks.pop().context(CUT_SHORT)?;
        self.pop_many(self.stack.len().checked_sub(mark).context(CUT_SHORT)?)
    }
}

/// Bytes that follow their count, itself `N` bytes long.
fn counted<const N: usize>(input: &mut impl Read) -> Result<Vec<u8>> {
    let len = input.unsigned::<N>()?;
    let mut bytes = Vec::new();
    ensure!(input.take(len).read_to_end(&mut bytes)? as u64 == len, CUT_SHORT);
    Ok(bytes)
}

fn line(input: &mut impl BufRead) -> Result<String> {
    let mut bytes = Vec::new();
    input.read_until(b'\n', &mut bytes)?;
    Ok(lossy(bytes.trim_ascii_end()))
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A little-endian two's complement integer of any length.
fn long(bytes: &[u8]) -> Node {
    if bytes.len() > 8 {
        return Node::Nothing;
    }
    let sign = bytes.last().map_or(0, |&high| -i64::from(high >> 7));
    Node::Int(bytes.iter().rev().fold(sign, |high, &low| high << 8 | i64::from(low)))
}
