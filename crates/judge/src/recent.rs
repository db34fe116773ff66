//! A map that forgets its oldest entries, so that memory does not follow a transcript's length.

use std::collections::BTreeMap;

/// At least this many of the latest entries are kept, and at most twice as many.
const KEPT: usize = 1024;

#[derive(Debug)]
pub struct Recent<V> {
    newer: BTreeMap<String, V>,
    older: BTreeMap<String, V>,
    forgot: bool,
}

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self { newer: BTreeMap::new(), older: BTreeMap::new(), forgot: false }
    }
}

impl<V> Recent<V> {
    /// Returns the value that the key had.
    pub fn insert(&mut self, key: impl Into<String>, value: V) -> Option<V> {
        let key = key.into();
        let previous = self.remove(&key);
        if self.newer.len() == KEPT {
            self.forgot |= !self.older.is_empty();
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(key, value);
        previous
    }

    /// The key's value, which is the default if it had none.
    pub fn entry(&mut self, key: &str) -> &mut V
    where
        V: Default,
    {
        if !self.newer.contains_key(key) {
            let value = self.older.remove(key).unwrap_or_default();
            self.insert(key, value);
        }
        self.newer.entry(key.to_owned()).or_default()
    }

    pub fn get(&self, key: &str) -> Option<&V> {
        self.newer.get(key).or_else(|| self.older.get(key))
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut V> {
        self.newer.get_mut(key).or_else(|| self.older.get_mut(key))
    }

    pub fn remove(&mut self, key: &str) -> Option<V> {
        self.newer.remove(key).or_else(|| self.older.remove(key))
    }

    /// False only if the key was certainly never inserted, or was removed.
    pub fn may_have(&self, key: &str) -> bool {
        self.forgot || self.get(key).is_some()
    }

    pub fn has_forgotten(&self) -> bool {
        self.forgot
    }

    pub fn is_empty(&self) -> bool {
        self.newer.is_empty() && self.older.is_empty()
    }

    pub fn into_values(self) -> impl Iterator<Item = V> {
        self.older.into_values().chain(self.newer.into_values())
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.older.values_mut().chain(self.newer.values_mut())
    }
}
