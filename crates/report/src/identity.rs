//! What makes two findings the same fault. Baselines, merging and comparing all decide it here.

use std::sync::LazyLock;

use interop_transcript::{Side, shortened};
use regex::{Captures, Regex};

use crate::Outcome;

/// A fault, apart from the cases in which it showed.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Identity<'a> {
    /// The id of the result.
    pub id: &'a str,
    /// Whom its rule binds.
    pub side: Option<Side>,
    /// See [`Outcome::protocol`].
    pub protocol: Option<u16>,
    /// The place in the frame, as [`without_indexes`] gives it.
    pub place: Option<String>,
    /// See [`Outcome::cause`].
    pub cause: Option<&'a str>,
}

/// An id, a side and a version.
pub(crate) type Tested<'a> = (&'a str, Option<Side>, Option<u16>);

impl Outcome {
    /// Which fault this is.
    pub fn identity(&self) -> Identity<'_> {
        let (id, side, protocol) = self.tested();
        let place = self.path.as_deref().map(without_indexes);
        Identity { id, side, protocol, place, cause: self.cause.as_deref() }
    }

    /// What was put to the test: a step, or one side of a rule. A step has a side only if it fails.
    pub(crate) fn tested(&self) -> Tested<'_> {
        (&self.id, self.rule.as_ref().and(self.side), self.protocol)
    }
}

/// `$.a[3].b` as `$.a[].b`: which item of a list is at fault may differ from run to run.
pub fn without_indexes(path: &str) -> String {
    let parts = path.split('[').map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()));
    parts.collect::<Vec<_>>().join("[")
}

/// The first clause of a detail, up to any JSON, with `…` for each quotation, path, id and number.
/// Error codes stay.
pub fn without_particulars(detail: &str) -> String {
    static PARTICULAR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s:[{\[;].*)|"(?:[^"\\]|\\.)*"?| -32\d{3}\b|\B/\S+|[\w.-]*\d[\w.-]*"#)
            .expect("the pattern is fixed")
    });
    let general = PARTICULAR.replace_all(detail, |found: &Captures<'_>| match &found[0] {
        rest if rest.starts_with(['{', '[', ';']) => String::new(),
        code if code.starts_with(" -32") => code.to_owned(),
        _ => "…".to_owned(),
    });
    shortened(general.trim_end_matches([' ', ':', ',']), 120).into_owned()
}
