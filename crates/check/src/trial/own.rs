//! The results of the cases that test no rule of the protocol, but what a user's file expects.

use std::path::PathBuf;
use std::sync::Mutex;

use interop_report::{Outcome, Status};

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

    /// Removes the result of a case that is to be played again.
    pub(super) fn take(&self, id: &str) -> Option<Outcome> {
        lock(&self.given).extract_if(.., |result| result.id == id).last()
    }

    /// The cause of this case's failure, if it failed.
    pub(super) fn failure(&self, id: &str) -> Option<String> {
        let given = lock(&self.given);
        let failed = given.iter().find(|it| it.id == id && it.status == Status::Fail)?;
        Some(failed.cause.clone().unwrap_or_default())
    }

    /// Whether some were selected, and none could be judged although the peer has what it takes.
    pub(super) fn were_all_unplayed(&self) -> bool {
        let given = lock(&self.given);
        given.iter().any(|it| it.status == Status::Unexercised)
            && given.iter().all(|it| matches!(it.status, Status::Skip | Status::Unexercised))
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

    /// A line for each selected case that could not be judged.
    pub(super) fn notes(&self) -> Vec<String> {
        let given = lock(&self.given);
        let open =
            given.iter().filter(|it| matches!(it.status, Status::Skip | Status::Unexercised));
        open.map(|it| format!("{} was not judged: {}", it.id, it.detail)).collect()
    }
}
