//! The ids that links lead to. They follow from names, so a link outlives the next run's page.

use std::collections::HashMap;

use crate::{Outcome, Run};

const MAX_CHARS: usize = 80;

/// The page's own sections, whose ids no run may take.
const SECTIONS: [&str; 7] = ["top", "changes", "failures", "matrix", "sdks", "steps", "runs"];

pub(super) struct Anchors {
    runs: Vec<String>,
    /// For each run, the part after its own id for each result.
    results: Vec<Vec<String>>,
}

impl Anchors {
    pub fn of(runs: &[Run]) -> Self {
        let names = SECTIONS.into_iter().chain(runs.iter().map(|run| &*run.name));
        Self {
            runs: distinct(names).split_off(SECTIONS.len()),
            results: runs.iter().map(|run| of_results(&run.results)).collect(),
        }
    }

    pub fn run(&self, run: usize) -> &str {
        &self.runs[run]
    }

    pub fn result(&self, run: usize, result: usize) -> String {
        format!("{}:{}", self.runs[run], self.results[run][result])
    }

    pub fn frame(&self, run: usize, (conn, seq): (u64, u64)) -> String {
        format!("{}::{conn}.{seq}", self.runs[run])
    }
}

/// A requirement has a result for each side, and the plain id goes to the worse.
fn of_results(results: &[Outcome]) -> Vec<String> {
    let mut order: Vec<_> = (0..results.len()).collect();
    order.sort_by_key(|&at| std::cmp::Reverse(results[at].weight()));
    let mut ids: Vec<_> =
        order.iter().zip(distinct(order.iter().map(|&at| &*results[at].id))).collect();
    ids.sort();
    ids.into_iter().map(|(_, id)| id).collect()
}

/// Each name in the characters that a URL takes as they are, with `~2` and so on for a repeat.
fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut counts = HashMap::new();
    let id = |name: &str| {
        let safe = |c: char| if c.is_ascii_alphanumeric() || "._".contains(c) { c } else { '-' };
        let slug: String = name.chars().take(MAX_CHARS).map(safe).collect();
        match *counts.entry(slug.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 if !slug.is_empty() => slug,
            count => format!("{slug}~{count}"),
        }
    };
    names.map(id).collect()
}
