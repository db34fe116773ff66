//! The `when` of a fact or an expectation: which cells it concerns.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use interop_contract::Profile;
use interop_input::Place;
use interop_runner::Problems;
use interop_transcript::Transport;
use serde::{Deserialize, Deserializer};
use serde_untagged::UntaggedEnumVisitor;

use super::Matrix;
use crate::plan::{Cell, Kind, RAW};

#[derive(Debug, Clone, Default, Deserialize)]
pub struct When(BTreeMap<Key, OneOrMore<String>>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Key {
    Client,
    Agent,
    Language,
    Transport,
    Profile,
    Side,
}

impl When {
    /// The more keys, the more specific.
    pub fn key_count(&self) -> usize {
        self.0.len()
    }

    pub fn fits(&self, cell: &Cell<'_>) -> bool {
        self.0.iter().all(|(key, values)| {
            values.0.iter().any(|value| match key {
                Key::Client => value == cell.client,
                Key::Agent => value == cell.agent,
                Key::Language => value == cell.client || value == cell.agent,
                Key::Transport => value == cell.transport.name(),
                Key::Profile | Key::Side => value == cell.kind.name(),
            })
        })
    }

    /// Calls the languages of another suite by our ids.
    pub fn rename_languages(&mut self, ids: &IndexMap<String, String>) {
        let values = self.0.values_mut().flat_map(|values| &mut values.0);
        values.for_each(|value| *value = ids.get(value).unwrap_or(value).clone());
    }

    pub fn validate(&self, matrix: &Matrix, place: &Place, problems: &mut Problems) {
        let languages = [matrix.language_ids(), vec![RAW]].concat();
        for (key, values) in &self.0 {
            let (kind, valid) = match key {
                Key::Client | Key::Agent | Key::Language => ("language", languages.clone()),
                Key::Transport => ("transport", Transport::ALL.map(Transport::name).into()),
                Key::Profile => ("profile", Profile::ALL.map(Profile::name).into()),
                Key::Side => ("side", Kind::PROBING.map(Kind::name).into()),
            };
            let place = place.key(&format!("{key:?}").to_lowercase());
            values.0.iter().for_each(|value| problems.require_known(&place, kind, value, &valid));
        }
    }
}

/// A list that may be written as its only string.
#[derive(Debug, Clone)]
pub struct OneOrMore<T>(pub Vec<T>);

impl<T> Default for OneOrMore<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de> + From<String>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .string(|text| Ok(Self(vec![text.to_owned().into()])))
            .seq(|items| items.deserialize().map(Self))
            .deserialize(deserializer)
    }
}
