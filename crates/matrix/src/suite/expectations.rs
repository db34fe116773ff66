//! `expectations/*.json`: the known faults of each SDK, and the cells in which they show.
//!
//! An entry is one fault, and may name many steps, probes and rules. Each of those becomes an
//! [`Expectation`].

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexMap;
use interop_input::{Document, InputError, Place};
use interop_runner::config::{Comment, ExpectedFailure};
use interop_runner::{Error, Problems};
use interop_transcript::Side;
use regex::Regex;
use serde::{Deserialize, Deserializer};
use serde_untagged::UntaggedEnumVisitor;

use super::when::{OneOrMore, When};
use super::{Suite, json_files};
use crate::plan::{Cell, Kind, RAW, Workaround};

static SEE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(P\d+b?|peer:\S+ \S.*|spec:\S.*)$").expect("the pattern is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "comment")]
    _comment: Comment,
    expectations: Vec<Entry>,
    #[serde(default)]
    conformance: Vec<Entry>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(default, rename = "comment")]
    _comment: Comment,
    #[serde(default)]
    step: OneOrMore<Item>,
    #[serde(default)]
    case: OneOrMore<Item>,
    #[serde(default)]
    rule: OneOrMore<Item>,
    #[serde(default)]
    when: When,
    contains: String,
    see: String,
    reason: String,
    required: Option<bool>,
    #[serde(default)]
    intermittent: bool,
    #[serde(default)]
    missing: bool,
    workaround: Option<Hidden>,
}

/// The workaround that hides an entry's fault, and the cell in which it shows without that.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Hidden {
    name: String,
    cell: String,
}

/// One place where an entry's fault shows: an id, or an object that also narrows the entry.
#[derive(Debug, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
struct Item {
    id: String,
    contains: Option<String>,
    when: Option<When>,
}

impl From<String> for Item {
    fn from(id: String) -> Self {
        Self { id, contains: None, when: None }
    }
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Object(#[serde(with = "Item")] Item);
        UntaggedEnumVisitor::new()
            .string(|id| Ok(id.to_owned().into()))
            .map(|object| object.deserialize().map(|Object(item)| item))
            .deserialize(deserializer)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Field {
    Step,
    Case,
    Rule,
}

impl Field {
    fn name(self) -> &'static str {
        match self {
            Self::Step => "step",
            Self::Case => "case",
            Self::Rule => "rule",
        }
    }
}

#[derive(Debug)]
struct Fault {
    entry: Entry,
    /// The stem of its file: the language whose code must change.
    owner: String,
    index: usize,
    place: Place,
    /// The language whose checkout it came with. It then holds for that very version.
    checkout: Option<String>,
}

impl Fault {
    fn expectations(&self) -> impl Iterator<Item = Expectation<'_>> {
        let Entry { step, case, rule, .. } = &self.entry;
        [(Field::Step, step), (Field::Case, case), (Field::Rule, rule)].into_iter().flat_map(
            move |(field, items)| {
                let items = items.0.iter().enumerate();
                items.map(move |(index, item)| Expectation { fault: self, field, item, index })
            },
        )
    }

    fn workaround(&self) -> Option<Workaround<'_>> {
        let Hidden { name, cell } = self.entry.workaround.as_ref()?;
        Some(Workaround { name, language: &self.owner, cell })
    }

    fn is_only_rules(&self) -> bool {
        self.entry.step.0.is_empty() && self.entry.case.0.is_empty()
    }
}

/// One step, probe or rule that a known fault breaks.
#[derive(Debug, Clone, Copy)]
pub struct Expectation<'a> {
    fault: &'a Fault,
    field: Field,
    item: &'a Item,
    index: usize,
}

impl<'a> Expectation<'a> {
    pub fn id(self) -> &'a str {
        &self.item.id
    }

    pub fn is_from_checkout(self) -> bool {
        self.fault.checkout.is_some()
    }

    /// As a config states it. For a rule, `step` is the rule's id.
    pub fn failure(self, process: &str) -> ExpectedFailure {
        let Fault { entry, place, .. } = self.fault;
        let file = place.file().file_name().unwrap_or_default();
        // The entry's text is from a FAIL line, unless the entry names only rules.
        let inherits = self.field != Field::Rule || self.fault.is_only_rules();
        let contains = self.item.contains.as_ref().or(inherits.then_some(&entry.contains));
        ExpectedFailure {
            process: process.to_owned(),
            step: self.item.id.clone(),
            contains: contains.cloned().unwrap_or_default(),
            reason: entry.reason.clone(),
            see: format!("{} [expectations/{}]", entry.see, file.display()),
            required: entry.required,
            intermittent: entry.intermittent,
            missing: entry.missing,
            owner: Some(self.fault.owner.clone()),
        }
    }

    /// The side that may break a rule, so that one SDK's entry does not cover the other's fault.
    pub fn side(self, cell: &Cell<'_>) -> Option<Side> {
        match (cell.client == self.fault.owner, cell.agent == self.fault.owner) {
            _ if cell.probed_side().is_some() => cell.probed_side(),
            (true, false) => Some(Side::Client),
            (false, true) => Some(Side::Agent),
            _ => None,
        }
    }

    fn fits(self, cell: &Cell<'_>) -> bool {
        let owner = self.fault.owner.as_str();
        let is_matrix = cell.probed_side().is_none();
        // The raw driver is on one side of every conformance cell, so `raw.json` fits them all.
        let has_owner = [cell.client, cell.agent].contains(&owner);
        let is_hidden = self.fault.workaround().is_some_and(|it| cell.without != Some(it));
        let lacks = |id: &str| !has_owner || ![cell.client, cell.agent].contains(&id);
        if is_hidden || self.fault.checkout.as_deref().is_some_and(lacks) {
            return false;
        }
        let shows = || match self.field {
            Field::Step => is_matrix && cell.prints(&self.item.id),
            Field::Case => !is_matrix && has_owner && cell.prints(&self.item.id),
            Field::Rule if self.fault.is_only_rules() || self.item.when.is_some() => has_owner,
            Field::Rule => {
                self.fault.expectations().any(|e| e.field != Field::Rule && e.fits(cell))
            }
        };
        !matches!(cell.kind, Kind::Framework(_)) && self.whens().all(|w| w.fits(cell)) && shows()
    }

    fn whens(&self) -> impl Iterator<Item = &When> {
        [&self.fault.entry.when].into_iter().chain(&self.item.when)
    }

    /// Of several for one step, the one with the lowest rank fits best.
    fn rank(self, cell: &Cell<'_>) -> (Reverse<usize>, [bool; 2], usize) {
        let keys = match self.fault.workaround() {
            Some(_) => usize::MAX,
            None => self.whens().map(When::key_count).sum(),
        };
        let owners = [cell.client, cell.agent].map(|id| id != self.fault.owner);
        (Reverse(keys), owners, self.fault.index)
    }

    fn place(self) -> Place {
        self.fault.place.key(self.field.name()).index(self.index)
    }
}

#[derive(Debug)]
pub struct Expectations(Vec<Fault>);

impl Expectations {
    pub(super) fn read(folder: &Path, problems: &mut Problems) -> Result<Self, Error> {
        let files = json_files(folder)?.into_iter();
        let faults = files.filter_map(|(owner, path)| problems.keep(read_file(&owner, &path)));
        Ok(Self(faults.flatten().collect()))
    }

    /// Reads the file that an SDK keeps about itself.
    pub(super) fn read_own(language: &str, path: &Path) -> Result<Self, Error> {
        let own = |fault| Fault { checkout: Some(language.to_owned()), ..fault };
        Ok(Self(read_file(language, path)?.into_iter().map(own).collect()))
    }

    pub(super) fn forget(&mut self, language: &str) {
        self.0.retain(|fault| fault.owner != language);
    }

    pub(super) fn add(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// Replaces a language's entries with those in another suite's `folder`. That suite probes only
    /// this language, so its `raw.json` counts too. Its entries for other SDKs were seen with other
    /// programs and versions than ours, so they may also pass. What names no step or language of
    /// ours fits no cell, and does no harm.
    pub(super) fn replace(
        &mut self,
        language: &str,
        folder: &Path,
        ids: &IndexMap<String, String>,
        problems: &mut Problems,
    ) -> Result<(), Error> {
        self.forget(language);
        for mut fault in Self::read(folder, problems)?.0 {
            fault.entry.when.rename_languages(ids);
            let owner = match fault.owner.as_str() {
                RAW => language,
                owner => ids.get(owner).map_or(owner, String::as_str),
            };
            fault.entry.intermittent |= owner != language;
            let (owner, checkout) = (owner.to_owned(), Some(language.to_owned()));
            self.0.push(Fault { owner, checkout, ..fault });
        }
        Ok(())
    }

    /// What is expected of the steps and probes of a cell, in the order of its lines. For each
    /// line, every file gives the entry that fits best.
    pub fn of_steps(&self, cell: &Cell<'_>) -> Vec<Expectation<'_>> {
        let mut fitting: Vec<_> =
            self.all().filter(|e| e.field != Field::Rule && e.fits(cell)).collect();
        fitting.sort_by_key(|e| e.rank(cell));
        let mut taken = HashSet::new();
        fitting.retain(|e| taken.insert((e.id(), &e.fault.owner, &e.fault.checkout)));
        let of_line = |id: String| fitting.iter().copied().filter(move |e| e.id() == id);
        cell.line_ids().into_iter().flat_map(of_line).collect()
    }

    /// The rules that are expected to be broken in a cell.
    pub fn of_rules(&self, cell: &Cell<'_>) -> Vec<Expectation<'_>> {
        self.all().filter(|e| e.field == Field::Rule && e.fits(cell)).collect()
    }

    /// Each workaround, with the steps and probes that fail without it.
    pub fn workarounds(&self) -> impl Iterator<Item = (Workaround<'_>, Vec<&str>)> {
        self.0.iter().filter_map(|fault| {
            let lines = fault.expectations().filter(|it| it.field != Field::Rule);
            Some((fault.workaround()?, lines.map(Expectation::id).collect()))
        })
    }

    pub(super) fn validate(&self, suite: &Suite, rules: &[&str], problems: &mut Problems) {
        for fault @ Fault { entry, place, .. } in &self.0 {
            if fault.expectations().next().is_none() {
                problems.add(place, "an entry needs `step`, `case` or `rule`");
            }
            if !SEE.is_match(&entry.see) {
                let message = "write `peer:<sdk> <file:line>` or `spec:<where>`";
                problems.add(&place.key("see"), message);
            }
            if entry.reason.trim().is_empty() || entry.reason.contains(['\n', '\r']) {
                problems.add(&place.key("reason"), "a reason is one line, and not blank");
            }
            if let Some(Hidden { name, .. }) = &entry.workaround {
                problems.require_plain(&place.key("workaround").key("name"), name);
            }
            entry.when.validate(&suite.matrix, &place.key("when"), problems);
        }
        let mut steps: Vec<String> = suite.agent_line_ids().collect();
        steps.extend(suite.step_ids().into_iter().map(str::to_owned));
        let cases = suite.case_ids();
        for expectation in self.all() {
            let (place, Item { id, when, .. }) = (expectation.place(), expectation.item);
            when.iter().for_each(|when| when.validate(&suite.matrix, &place.key("when"), problems));
            match expectation.field {
                Field::Step => problems.require_known(&place, "step", id, &steps),
                Field::Rule => problems.require_known(&place, "rule", id, rules),
                // Without probes there are no cells to derive, and so nothing to compare with.
                Field::Case if cases.is_empty() => {}
                Field::Case => problems.require_known(&place, "case", id, &cases),
            }
        }
    }

    /// Requires that each entry at a place that `is_wanted` holds somewhere.
    pub(super) fn require_fit(
        &self,
        cells: &[Cell<'_>],
        is_wanted: impl Fn(&Place) -> bool,
        problems: &mut Problems,
    ) {
        let has_probes = cells.iter().any(|cell| cell.probed_side().is_some());
        let usual = cells.iter().filter(|cell| cell.without.is_none());
        let usual: Vec<_> = usual.map(|cell| &cell.name).collect();
        let mut taken = HashSet::new();
        let faults = || self.0.iter().filter(|fault| is_wanted(&fault.place));
        for fault in faults() {
            let Some(Workaround { name, cell, .. }) = fault.workaround() else { continue };
            let place = fault.place.key("workaround");
            problems.require_known(&place.key("cell"), "cell", cell, &usual);
            if !taken.insert((name, cell)) {
                problems.add(&place, "another entry has the same workaround and cell");
            }
        }
        let expectations = faults().flat_map(Fault::expectations);
        for expectation in expectations.filter(|e| has_probes || e.field != Field::Case) {
            if !cells.iter().any(|cell| expectation.fits(cell)) {
                let id = &expectation.item.id;
                problems
                    .add(&expectation.place(), format!("`{id}` is in no cell that `when` fits"));
            }
        }
    }

    fn all(&self) -> impl Iterator<Item = Expectation<'_>> {
        self.0.iter().flat_map(Fault::expectations)
    }
}

fn read_file(owner: &str, path: &Path) -> Result<Vec<Fault>, InputError> {
    let document = Document::read(path)?;
    let file: File = document.parse()?;
    let mut faults = Vec::new();
    for (key, entries) in [("expectations", file.expectations), ("conformance", file.conformance)] {
        faults.extend(entries.into_iter().enumerate().map(|(index, entry)| {
            let place = document.root().key(key).index(index);
            Fault { entry, owner: owner.to_owned(), index, place, checkout: None }
        }));
    }
    Ok(faults)
}
