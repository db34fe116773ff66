//! The results of the cases that test no rule of the protocol, but what a user's file expects.

use std::path::PathBuf;
use std::sync::Mutex;

use interop_report::{Outcome, Run, Status, Verdict};

use crate::lock;

/// One result for each such case, under the case's id.
#[derive(Debug, Default)]
pub(crate) struct OwnResults {
    pub(super) ids: Vec<String>,
    /// Where the cases come from. No output may take the place of one of these.
    pub(super) files: Vec<PathBuf>,
    given: Mutex<Vec<Outcome>>,
}

impl OwnResults {
    pub fn new(ids: Vec<String>, files: Vec<PathBuf>) -> Self {
        Self { ids, files, given: Mutex::default() }
    }

    pub(super) fn give(&self, result: Outcome) {
        lock(&self.given).push(result);
    }

    /// In the order of the ids, whatever order the cases ended in.
    pub(super) fn results(&self) -> Vec<Outcome> {
        let given = lock(&self.given);
        let result = |id: &String| {
            let found = given.iter().find(|result| result.id == *id).cloned();
            found.unwrap_or_else(|| Outcome::new(id, Status::Skip, "not selected"))
        };
        self.ids.iter().map(result).collect()
    }

    /// Tells of each selected case that could not be judged. If nothing else was asked for, the
    /// rules that held during the handshake do not make the run a pass.
    pub(super) fn qualify(&self, run: &mut Run, are_all_that_was_selected: bool) {
        let given = lock(&self.given);
        let is_open = |it: &&Outcome| matches!(it.status, Status::Skip | Status::Unexercised);
        let open: Vec<_> = given.iter().filter(is_open).collect();
        run.notes.extend(open.iter().map(|it| format!("{} was not judged: {}", it.id, it.detail)));
        let none_was_judged = !open.is_empty() && open.len() == given.len();
        if are_all_that_was_selected && none_was_judged && run.status == Verdict::Pass {
            run.status = Verdict::Blocked;
        }
    }
}
