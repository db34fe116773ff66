//! Users' own cases, written as files.

mod effects;
mod format;
mod play;
mod prompt;
mod validate;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use interop_engine::{Expectation, Message, Seen, Stop};
use interop_input::{Document, InputError, Place};
use interop_protocol::{Reopen, Version, method};
use serde_json::Value;

use self::format::{FORMAT, File};
use super::cases::{Prompts, Table};
use super::context::Context;
use super::subject::Subject;
use crate::trial::RuleCase;

/// What `--scenarios` calls the set that is shipped.
const BUILT_IN: &str = "builtin";

macro_rules! shipped {
    ($($name:literal)*) => {
        [$((concat!($name, ".yaml"), include_str!(concat!("../../../scenarios/", $name, ".yaml")))),*]
    };
}

const SHIPPED: [(&str, &str); 8] = shipped!(
    "streaming-short" "streaming-medium" "streaming-long" "tool-call-single" "tool-call-parallel"
    "error-recovery" "cancellation" "resume-session"
);

/// The JSON Schema of a scenario file.
pub fn scenario_schema() -> Value {
    interop_input::schema_of::<File>()
}

/// A scenario that has been read and found sound.
pub(super) struct Scenario {
    pub id: String,
    versions: Vec<Version>,
    file: File,
    root: Place,
}

impl Scenario {
    /// The scenarios in these files and folders.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Arc<Self>>, InputError> {
        let mut all: Vec<Arc<Self>> = Vec::new();
        for path in paths {
            for document in documents(path)? {
                let scenario = Self::read(&document)?;
                if let Some(other) = all.iter().find(|other| other.id == scenario.id) {
                    let clash = format!("{} has the same name", other.root.file().display());
                    return Err(scenario.root.key("name").error(clash));
                }
                all.push(Arc::new(scenario));
            }
        }
        Ok(all)
    }

    fn read(document: &Document) -> Result<Self, InputError> {
        document.require_values(true)?;
        let (file, root): (File, _) = (document.parse_format(FORMAT)?, document.root());
        let stem = root.file().file_stem().unwrap_or_default().to_string_lossy();
        let name = file.name.as_deref().unwrap_or(&stem);
        let versions = interop_engine::versions_in(file.protocol.as_ref(), &root)?;
        versions.iter().try_for_each(|&version| validate::scenario(version, &file, name, &root))?;
        Ok(Self { id: format!("scenario/{name}"), versions, file, root })
    }

    pub fn add_to(self: &Arc<Self>, table: &mut Table) {
        let scenario = Arc::clone(self);
        let purpose = self.file.description.clone();
        let case = RuleCase::with_own_result(&self.id, purpose, move |cx: Context| {
            let scenario = Arc::clone(&scenario);
            async move {
                cx.release(play::scenario(&scenario, &cx).await).await?;
                Ok("every turn went as expected".to_owned())
            }
        });
        table.cases.push(case);
        table.prompts.insert(self.id.clone(), Prompts::Needs(self.file.turns.len()));
    }

    /// Why it is not for this agent, if that is so.
    pub fn obstacle(&self, subject: &Subject) -> Option<Stop> {
        let File { requires, turns, files, .. } = &self.file;
        let ways = turns.iter().filter_map(|turn| turn.session?.way());
        let lacking = ways.map(Reopen::capability).filter(|it| !subject.offers(*it));
        let is_lacking = |path: &&str| !subject.offer.get().is_some_and(|it| it.has_path(path));
        let mut lacking = (requires.iter().map(String::as_str).filter(is_lacking))
            .chain(lacking.map(|it| subject.version.name_of(it) as &str));
        let needs_mock = subject.model().is_none()
            && turns.iter().any(|turn| turn.mock.is_some() || turn.expect_model.is_some());
        Some(if !self.versions.contains(&subject.version) {
            let why = format!("its `protocol` does not name version {}", subject.version);
            // With a run for each version, another one plays it.
            if subject.versions.is_only_run { Stop::unexercised(why) } else { Stop::skipped(why) }
        } else if let Some(path) = lacking.next() {
            Stop::skipped(format!("the agent does not advertise `{path}`"))
        } else if needs_mock {
            Stop::unexercised("it needs --mock-model")
        } else if subject.settings.remote_cwd.is_some() && !files.is_empty() {
            Stop::unexercised("its files cannot be put into a --remote-cwd")
        } else if subject.settings.remote_cwd.is_some()
            && turns.iter().any(|it| !it.expect_files.is_empty())
        {
            Stop::unexercised("the files of a --remote-cwd cannot be seen")
        } else {
            return None;
        })
    }

    /// How long it can take, if no wait but that for a turn takes longer than `wait`.
    pub fn longest(&self, wait: Duration) -> Duration {
        let turn = self.turn_limit(wait) + wait * super::MAX_WAITS;
        turn.saturating_mul(u32::try_from(self.file.turns.len()).unwrap_or(u32::MAX))
    }

    fn turn_limit(&self, usual: Duration) -> Duration {
        self.file.timeout_sec.map_or(usual, |seconds| Duration::from_secs(seconds.get().into()))
    }
}

fn documents(path: &Path) -> Result<Vec<Document>, InputError> {
    if path.as_os_str() == BUILT_IN {
        return Ok(SHIPPED.map(|(name, text)| Document::new(&path.join(name), text)).into());
    }
    interop_input::documents_at(path)?.iter().map(|file| Document::read(file)).collect()
}

/// The agent's calls, but for those about another session. An update goes by its own kind.
fn calls<'a>(messages: &'a [Arc<Message>], session: &str) -> Vec<Seen<'a>> {
    messages.iter().filter_map(|message| call(message, session)).collect()
}

fn call<'a>(message: &'a Message, session: &str) -> Option<Seen<'a>> {
    let (method, params) = (message.method()?, &message["params"]);
    if params["sessionId"].as_str().is_some_and(|id| id != session) {
        return None;
    } else if method != method::UPDATE {
        return Some(Seen { message, kind: method, body: params, piece: None });
    }
    let body = &params["update"];
    let kind = body["sessionUpdate"].as_str()?;
    let piece = body["content"]["text"].as_str().filter(|_| kind.ends_with("_chunk"));
    Some(Seen { message, kind, body, piece })
}

/// Holds if the messages are as the list at `place` expects.
fn verify(
    expected: &[Expectation],
    place: &Place,
    seen: &[Seen<'_>],
    scope: &Value,
) -> Result<(), Stop> {
    let expected: Vec<_> = expected.iter().map(|it| it.filled(scope)).collect();
    interop_engine::verify(&expected, seen).map_err(|(index, stop)| at(&place.index(index), stop))
}

/// The same stop, naming the line of the file that it is about.
fn at(place: &Place, stop: Stop) -> Stop {
    let error = place.error(&stop);
    // The line moves when the file is edited, and the file may be named in several ways.
    let cause = format!("{}: {}", error.path, stop.cause());
    Stop { detail: error.to_string(), ..stop }.because(cause)
}
