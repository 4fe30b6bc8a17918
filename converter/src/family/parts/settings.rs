//! Named values from a configuration, with errors that say which value and which file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::container::text;
use crate::file_names::file_name;

#[derive(Clone, Default)]
pub struct Settings {
    /// Where they came from.
    pub name: String,
    pub values: BTreeMap<String, Value>,
}

impl Settings {
    /// A JSON object; empty if there is no such file.
    pub fn from_json(path: &Path) -> Result<Self> {
        let values = if path.exists() { text::read_json(path)? } else { BTreeMap::new() };
        Ok(Self { name: file_name(path), values })
    }

    pub fn from_yaml(path: &Path) -> Result<Self> {
        let values = text::read_yaml(path)?.into_iter().collect();
        Ok(Self { name: file_name(path), values })
    }

    /// `None` if the value is absent or null.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.values.get(key).filter(|value| !value.is_null());
        let parsed = value.map(T::deserialize).transpose();
        parsed.with_context(|| format!("cannot read `{key}` in {}", self.name))
    }

    pub fn need<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?.with_context(|| format!("`{key}` is missing from {}", self.name))
    }

    pub fn or<T: DeserializeOwned>(&self, key: &str, default: T) -> Result<T> {
        Ok(self.get(key)?.unwrap_or(default))
    }

    /// A count that must be there, and cannot be zero.
    pub fn size(&self, key: &str) -> Result<usize> {
        Ok(self.need::<std::num::NonZeroU32>(key)?.get() as usize)
    }
}
