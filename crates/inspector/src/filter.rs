//! Which events to show.

use interop_timeline::{Entry, Kind};
use interop_transcript::{Event, What};

use crate::findings::Findings;

/// An event is shown if it fits every part that is set.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Filter {
    /// The start of its session's id.
    pub session: Option<String>,
    /// Its method, that of its request, or its kind of update.
    pub method: Option<String>,
    /// A rule or area whose findings quote it. `""` stands for any.
    pub finding: Option<String>,
    /// Also show the heads of HTTP exchanges that went well.
    pub http: bool,
    /// Leave out the agent's standard error.
    pub no_stderr: bool,
}

impl Filter {
    pub(crate) fn fits(&self, event: &Event, entry: &Entry, findings: &Findings) -> bool {
        let is_routine = match &event.what {
            What::HttpResponse(response) => response.status < 400,
            other => matches!(other, What::HttpRequest(_) | What::HttpEnd { .. }),
        };
        let in_session = |id: &String| entry.session.as_ref().is_some_and(|it| it.starts_with(id));
        let has_method =
            |name: &String| entry.method.as_deref() == Some(name) || name_of(entry) == name;
        (self.http || !is_routine || findings.concern(event.seq, ""))
            && !(self.no_stderr && entry.kind == Kind::Stderr)
            && self.session.as_ref().is_none_or(in_session)
            && self.method.as_ref().is_none_or(has_method)
            && self.finding.as_ref().is_none_or(|rule| findings.concern(event.seq, rule))
    }
}

/// The narrowest name by which [`Filter::method`] finds an entry, or `""`.
pub fn name_of(entry: &Entry) -> &str {
    match (entry.kind, entry.method.as_deref()) {
        (Kind::Stderr, _) => "stderr",
        (Kind::Model, _) => "model",
        (_, Some(interop_protocol::method::UPDATE)) if entry.id.is_none() => &entry.label,
        (_, method) => method.unwrap_or_default(),
    }
}
