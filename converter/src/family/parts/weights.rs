//! A checkpoint's tensors, handed out as parts of a network.
//!
//! Each request names the shape it expects, so a network built from here is consistent, and
//! whatever was never requested can be reported.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use ndarray::{Array1, Array2, s};

use crate::container::Tensor;
use crate::network::{Linear, Matrix, Norm};

/// Far above any real model's. Position tables are allocated by the width.
const MAX_WIDTH: usize = 16384;

pub struct Weights {
    tensors: BTreeMap<String, Tensor>,
    /// Every name, without its layer number.
    roles: BTreeSet<String>,
    /// The names that were read or ignored.
    used: RefCell<BTreeSet<String>>,
    /// The embedding and output tables read so far.
    tables: RefCell<Vec<Arc<Matrix>>>,
}

impl Weights {
    pub fn new(tensors: BTreeMap<String, Tensor>) -> Self {
        let roles = tensors.keys().map(|name| without_layer_number(name)).collect();
        Self { tensors, roles, used: RefCell::default(), tables: RefCell::default() }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    /// The first of `names` that exists; failing that the first, so that reading it names it.
    pub fn any_of<'a>(&self, names: &[&'a str]) -> &'a str {
        names.iter().find(|name| self.has(name)).unwrap_or(&names[0])
    }

    pub fn shape(&self, name: &str) -> Result<&[usize]> {
        Ok(self.tensor(name)?.shape())
    }

    pub fn matrix_shape(&self, name: &str) -> Result<[usize; 2]> {
        match *self.shape(name)? {
            [rows, columns] if rows > 0 && columns > 0 => Ok([rows, columns]),
            ref shape => bail!("tensor {name} has shape {shape:?}, but should be a matrix"),
        }
    }

    /// One more than the highest number that follows `prefix` in a name: a stack's depth.
    pub fn count(&self, prefix: &str) -> usize {
        let numbers = self.names().filter_map(|name| {
            name.strip_prefix(prefix)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
        });
        usize::from(numbers.max().unwrap_or(0u16)) + 1
    }

    /// Leaves the tensors that pass `test` out of [`Self::unused`].
    pub fn ignore(&self, test: impl Fn(&str) -> bool) {
        self.used.borrow_mut().extend(self.names().filter(|name| test(name)).map(String::from));
    }

    pub fn unused(&self) -> Vec<String> {
        self.names().filter(|&name| !self.used.borrow().contains(name)).map(String::from).collect()
    }

    pub fn vector(&self, name: &str, len: usize) -> Result<Array1<f32>> {
        self.expect(name, &[len])?;
        Ok(self.values(name, self.tensor(name)?)?.into())
    }

    /// A matrix stored as `[outputs, inputs]`.
    pub fn matrix(&self, name: &str, shape: [usize; 2]) -> Result<Matrix> {
        self.expect(name, &shape)?;
        self.matrix_from(name, self.tensor(name)?, shape)
    }

    /// A matrix stored as `[inputs, outputs]`.
    pub fn transposed_matrix(&self, name: &str, [outputs, inputs]: [usize; 2]) -> Result<Matrix> {
        self.expect(name, &[inputs, outputs])?;
        self.matrix_from(name, &self.tensor(name)?.clone().transposed(), [outputs, inputs])
    }

    /// An embedding or output table. One that equals an earlier table is that table.
    pub fn table(&self, name: &str, shape: [usize; 2]) -> Result<Arc<Matrix>> {
        let mut tables = self.tables.borrow_mut();
        if let Some(table) = tables.iter().find(|table| table.name == name) {
            return self.expect(name, &shape).map(|()| table.clone());
        }
        let matrix = self.matrix(name, shape)?;
        ensure!(shape[1] <= MAX_WIDTH, "tensor {name} is wider than {MAX_WIDTH}");
        if let Some(tied) = tables.iter().find(|table| table.values == matrix.values) {
            return Ok(tied.clone());
        }
        Ok(tables.push_mut(Arc::new(matrix)).clone())
    }

    /// Counts `name` as used if it only repeats `table`. A copy that differs stays unused.
    pub fn ignore_copy(&self, name: &str, table: &Matrix) {
        let values = self.tensor(name).and_then(Tensor::values);
        if values.is_ok_and(|values| Some(&values[..]) == table.values.as_slice()) {
            self.used.borrow_mut().insert(name.to_owned());
        }
    }

    /// Zeros if no layer has such a bias, since the model was then built without it. If only this
    /// layer lacks it, the checkpoint is damaged.
    pub fn bias(&self, name: &str, len: usize) -> Result<Array1<f32>> {
        if self.roles.contains(&without_layer_number(name)) {
            self.vector(name, len)
        } else {
            Ok(Array1::zeros(len))
        }
    }

    pub fn linear_from(&self, weight: &str, bias: &str, shape: [usize; 2]) -> Result<Linear> {
        Ok(Linear { weight: self.matrix(weight, shape)?, bias: self.bias(bias, shape[0])? })
    }

    /// A `torch.nn.Linear`.
    pub fn linear(&self, module: &str, shape: [usize; 2]) -> Result<Linear> {
        self.linear_from(&format!("{module}.weight"), &format!("{module}.bias"), shape)
    }

    pub fn norm_from(&self, gain: &str, bias: &str, width: usize) -> Result<Norm> {
        Ok(Norm { gain: self.vector(gain, width)?, bias: self.bias(bias, width)? })
    }

    /// A `torch.nn.LayerNorm`.
    pub fn norm(&self, module: &str, width: usize) -> Result<Norm> {
        self.norm_from(&format!("{module}.weight"), &format!("{module}.bias"), width)
    }

    fn tensor(&self, name: &str) -> Result<&Tensor> {
        self.tensors.get(name).with_context(|| format!("tensor {name} is missing"))
    }

    /// Axes of length one do not count: frameworks add them freely.
    fn expect(&self, name: &str, wanted: &[usize]) -> Result<()> {
        let shape = self.shape(name)?;
        ensure!(
            shape.iter().filter(|&&size| size != 1).eq(wanted.iter().filter(|&&size| size != 1)),
            "tensor {name} has shape {shape:?}, but the rest of the model needs {wanted:?}"
        );
        Ok(())
    }

    fn values(&self, name: &str, tensor: &Tensor) -> Result<Vec<f32>> {
        self.used.borrow_mut().insert(name.to_owned());
        tensor.values().with_context(|| format!("tensor {name}"))
    }

    fn matrix_from(&self, name: &str, tensor: &Tensor, shape: [usize; 2]) -> Result<Matrix> {
        let values = Array2::from_shape_vec(shape, self.values(name, tensor)?)?;
        Ok(Matrix { name: name.to_owned(), values, int8_step: tensor.int8_step() })
    }
}

/// Cuts a layer that computes several projections at once into equal parts, one for each role.
pub fn split<const N: usize>(fused: Linear, roles: [&str; N]) -> [Linear; N] {
    let len = fused.bias.len() / N;
    std::array::from_fn(|part| {
        let rows = part * len..(part + 1) * len;
        let weight = Matrix {
            name: format!("{} ({})", fused.weight.name, roles[part]),
            values: fused.weight.values.slice(s![rows.clone(), ..]).to_owned(),
            int8_step: fused.weight.int8_step,
        };
        Linear { weight, bias: fused.bias.slice(s![rows]).to_owned() }
    })
}

/// `layers.3.fc1.bias` and `layers.4.fc1.bias` give the same.
fn without_layer_number(name: &str) -> String {
    let split = name.split_once("layers.").or_else(|| name.split_once("layer_"));
    let (stack, layer) = split.unwrap_or((name, ""));
    [stack, layer.trim_start_matches(|c: char| c.is_ascii_digit())].concat()
}
