//! Gathers what is wrong with the suite's files, so that one run reports all of it.

use interop_input::{InputError, Place, unknown};

use crate::Error;

/// Finding the line of an error parses the file again, so only this many are recorded.
const MAX_PLACED: usize = 100;

/// The errors found so far.
#[derive(Debug, Default)]
pub struct Problems(Vec<InputError>);

impl Problems {
    /// Records an error about the value at `place`.
    pub fn add(&mut self, place: &Place, message: impl ToString) {
        if self.0.len() < MAX_PLACED {
            self.0.push(place.error(message));
        }
    }

    /// Returns the value, or records the error.
    pub fn keep<T>(&mut self, outcome: Result<T, InputError>) -> Option<T> {
        outcome.map_err(|error| self.0.push(error)).ok()
    }

    /// Requires `name` to be one of the `valid` names of its kind.
    pub fn require_known<S: AsRef<str>>(
        &mut self,
        place: &Place,
        kind: &str,
        name: &str,
        valid: &[S],
    ) {
        if !valid.iter().any(|valid| valid.as_ref() == name) {
            self.add(place, unknown(kind, name, valid));
        }
    }

    /// Requires a name that is safe as a file's name and as a word of a shell command.
    pub fn require_plain(&mut self, place: &Place, name: &str) {
        let is_plain = |c: char| c.is_alphanumeric() || "_.-".contains(c);
        if name.is_empty() || name.starts_with('.') || !name.chars().all(is_plain) {
            self.add(place, format!("{name:?} must be letters, digits, `_`, `-` and inner dots"));
        }
    }

    /// Whether no error has been recorded.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Fails with all the recorded errors, if there are any.
    pub fn finish(&mut self) -> Result<(), Error> {
        if self.0.is_empty() { Ok(()) } else { Err(Error::Input(std::mem::take(&mut self.0))) }
    }
}
