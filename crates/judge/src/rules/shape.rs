//! Whether a message fits the schema, and under which rule a misfit is reported.

use std::collections::HashSet;

use interop_protocol::{Version, method};
use interop_report::shortened;
use interop_transcript::Side;
use jsonschema::json::JsonText;

use crate::json::{Json, Path, Step};
use crate::ledger::BreachKind;
use crate::message::{Call, Reply};
use crate::review::Review;
use crate::schema::{Definition, Flaw, FlawKind, Part, former};
use crate::state::Connection;
use crate::{Requirement, Schema};

/// How many different flaws of one message are reported.
const MAX_FLAWS: usize = 16;
/// In a larger frame only the first flaw is looked for. A list of all could dwarf the frame itself.
const MAX_SEARCHED_BYTES: usize = 256 * 1024;

/// The value that is measured against a definition, and what it is part of.
#[derive(Clone, Copy)]
struct Subject<'a> {
    version: Version,
    method: &'a str,
    part: Part,
    value: Json<'a>,
}

impl Connection {
    /// Settles the version of an excerpt, by the first message that only version 2 has room for.
    fn guess_version(&mut self, r: &mut Review, method: &str, part: Part, value: Json) {
        let server = if part == Part::Result { r.from } else { r.from.other() };
        let fits = |version| {
            let schema = Schema::unstable(version);
            find(schema.method(method), part, server)
                .is_some_and(|it| flaws(r, schema, it, value).is_empty())
        };
        if self.is_version_unknown && value.exists() && !fits(Version::V1) && fits(Version::V2) {
            self.speak(r, Version::V2);
            r.ledger.judgement.spoken.insert(Version::V2);
        }
    }

    pub(super) fn check_shape_of_call(&mut self, r: &mut Review, call: Call) {
        let part = if call.root.get("id").exists() { Part::Request } else { Part::Notification };
        self.guess_version(r, call.method, part, call.params);
        if call.method.starts_with('_') {
            return r.held("ext.3");
        }
        let (at, name) = (call.root.get("method"), &*shortened(call.method, 80));
        let about = |rule, is_shape| BreachKind { rule, topic: name, is_shape };
        let definitions = self.schema().method(call.method);
        if definitions.is_empty() {
            if !Schema::unstable(r.ledger.version).method(call.method).is_empty() {
                r.reject(about("schema.6", false), at, || format!("the method {at} is unstable"));
            } else if let Some(source) = former::source(call.method, "") {
                let detail = || format!("the method {at} is not in the schema, but {source}");
                r.reject(about("schema.6", false), at, detail);
            } else if call.method.starts_with("$/") {
                // The protocol keeps this prefix for optional methods of its own.
                r.muted = true;
            } else {
                let detail = || format!("{at} is not a method of the protocol, and has no `_`");
                r.reject(about("ext.3", false), at, detail);
            }
            return;
        }
        let Some(definition) = find(definitions, part, r.from.other()) else {
            let (at, fault) = match (definitions[0].server, part) {
                (Some(server), _) if server == r.from => (at, "is for the other side to send"),
                (_, Part::Request) => (call.root.get("id"), "is a notification, and has no `id`"),
                _ => (at, "is a request, and needs an `id`"),
            };
            return r.reject(about("schema.1", true), at, || format!("`{name}` {fault}"));
        };
        if !is_for_other_version(call.method, call.params) {
            self.measure(
                r,
                definition,
                Subject { version: self.version(), method: call.method, part, value: call.params },
            );
        }
    }

    pub(super) fn check_shape_of_result(&mut self, r: &mut Review, call: Call, reply: Reply) {
        self.guess_version(r, call.method, Part::Result, reply.result);
        let (method, result) = (call.method, reply.result);
        let definition = find(self.schema().method(method), Part::Result, r.from);
        let Some(definition) = definition.filter(|_| reply.succeeded()) else { return };
        if is_for_other_version(method, result) {
            return;
        }
        let subject =
            Subject { version: self.version(), method, part: Part::Result, value: result };
        let may_be_empty = || flaws(r, self.schema(), definition, result.absent()).is_empty();
        let rule = if method == method::v1::LOAD { "load.4" } else { "schema.7" };
        if !result.is_set() && may_be_empty() {
            let breach = BreachKind { rule, topic: "", is_shape: true };
            return r.breach(breach, result, || format!("the result of `{method}` is null"));
        }
        if !result.is_set() {
            let breach =
                BreachKind { rule: rule_for(subject, None), topic: method, is_shape: true };
            return r.reject(breach, result, || format!("the result of `{method}` is null"));
        }
        self.measure(r, definition, subject);
        if method == method::v1::LOAD || result.members().next().is_none() {
            r.held(rule);
        }
    }

    fn measure(&self, r: &mut Review, definition: &Definition, subject: Subject) {
        if r.muted {
            return;
        }
        let mut found = flaws(r, self.schema(), definition, subject.value);
        if !found.is_empty() {
            found = without_unstable(r, subject, found);
        }
        let parent = |flaw: &Flaw| flaw.path.0.split_last().map(|(_, parent)| parent.to_vec());
        let is_misplaced = |flaw: &Flaw| match &flaw.kind {
            FlawKind::Not(expected) => expected == "of type object",
            kind => matches!(kind, FlawKind::Missing),
        };
        let lacking: HashSet<_> = found.iter().filter(|it| is_misplaced(it)).map(parent).collect();
        // A key with a wrong name, or at the wrong depth, is one fault, though it is also missing.
        found.retain(|it| {
            !matches!(it.kind, FlawKind::UnknownKey) || !lacking.contains(&parent(it))
        });
        let (mut names, mut misfits) = (HashSet::new(), false);
        for flaw in found.iter().filter(|it| names.insert(dotted(&it.path))).take(MAX_FLAWS) {
            match flaw.kind {
                FlawKind::UnknownKey => report_key(r, self.schema(), subject, &flaw.path),
                FlawKind::Unmarked(ref known)
                    if follow(subject.value, &flaw.path).str().is_some() =>
                {
                    let (at, name) = (follow(subject.value, &flaw.path), dotted(&flaw.path));
                    let topic = format!("{at} as {}", name.rsplit('.').next().unwrap_or_default());
                    let breach = BreachKind { rule: "ext.5", topic: &topic, is_shape: true };
                    r.breach(breach, at, || {
                        format!("`{name}` is {at}, which is none of {known}, and has no `_`")
                    });
                }
                _ => {
                    report_misfit(r, definition, subject, flaw);
                    misfits = true;
                }
            }
        }
        r.muted |= misfits;
        r.held("schema.1");
        r.held("schema.2");
        r.held("ext.5");
        r.held(rule_for(subject, None));
        if subject.method == method::INITIALIZE {
            r.held("ext.4");
        }
    }
}

fn find(definitions: &[Definition], part: Part, server: Side) -> Option<&Definition> {
    definitions.iter().find(|it| it.part == part && it.server.is_none_or(|side| side == server))
}

/// A handshake that names another version has that version's shape.
fn is_for_other_version(method: &str, value: Json) -> bool {
    let is_other = |version| Version::of(version).is_none() && (0..=65535).contains(&version);
    method == method::INITIALIZE && value.get("protocolVersion").int().is_some_and(is_other)
}

/// JSON-RPC lets `params` be left out, which says as much as `{}`.
fn flaws(r: &Review, schema: &Schema, definition: &Definition, value: Json) -> Vec<Flaw> {
    match value.node().filter(|_| value.is_set()) {
        Some(node) => schema.flaws(definition, node, r.text.len() <= MAX_SEARCHED_BYTES),
        None => JsonText::parse(b"{}")
            .map_or(Vec::new(), |it| schema.flaws(definition, it.root(), false)),
    }
}

/// Notes the flaws that are none by the unstable schema, and returns the rest.
fn without_unstable(r: &mut Review, subject: Subject, found: Vec<Flaw>) -> Vec<Flaw> {
    let schema = Schema::unstable(r.ledger.version);
    let server = if subject.part == Part::Result { r.from } else { r.from.other() };
    let Some(definition) = find(schema.method(subject.method), subject.part, server) else {
        return found;
    };
    let faulty: HashSet<_> =
        flaws(r, schema, definition, subject.value).into_iter().map(|flaw| flaw.path).collect();
    let (real, unstable): (Vec<_>, _) = found.into_iter().partition(|f| faulty.contains(&f.path));
    if let Some(flaw) = unstable.first() {
        let (at, name) = (follow(subject.value, &flaw.path), dotted(&flaw.path));
        let what = match flaw.kind {
            FlawKind::UnknownKey => format!("`{name}`"),
            FlawKind::Missing => format!("a form without `{name}`"),
            FlawKind::Not(_) | FlawKind::Unmarked(_) => format!("{at} as `{name}`"),
        };
        let topic = format!("{what} in `{}`", subject.method);
        let breach = BreachKind { rule: "schema.6", topic: &topic, is_shape: true };
        r.breach(breach, at, || format!("only the unstable schema has {topic}"));
    }
    real
}

fn report_misfit(r: &mut Review, definition: &Definition, subject: Subject, flaw: &Flaw) {
    let (at, name) = (follow(subject.value, &flaw.path), dotted(&flaw.path));
    // One faulty type may be sent in several kinds of message, and in a tool call and its updates.
    let mut keys: Vec<_> = name.rsplit('.').take(2).collect();
    let kind = subject.value.get("update").get("sessionUpdate").text();
    if let [key, "update"] = keys[..]
        && key != "sessionUpdate"
    {
        keys[1] = if kind.ends_with("_chunk") { "chunk" } else { kind.trim_end_matches("_update") };
    }
    keys.reverse();
    let fault = if matches!(flaw.kind, FlawKind::Missing) { "missing" } else { "wrong" };
    let topic = format!("{fault} {}", shortened(&keys.join("."), 160));
    let breach = BreachKind {
        // Some rules are for version 1 alone, and in later ones the schema says the same.
        rule: Some(rule_for(subject, Some(&flaw.path)))
            .filter(|id| Requirement::find_in(subject.version, id).is_some())
            .unwrap_or("schema.1"),
        topic: topic.trim_end(),
        is_shape: true,
    };
    r.breach(breach, at, || match &flaw.kind {
        FlawKind::Not(expected) if name.is_empty() => {
            format!("`{}` is {at}; expected it to be {expected}", definition.name)
        }
        FlawKind::Not(expected) => format!("`{name}` is {at}; expected it to be {expected}"),
        FlawKind::Unmarked(_) => format!("`{name}` is {at}; expected it to be of type string"),
        _ => format!("`{name}` is missing; `{}` requires it", definition.name),
    });
}

fn report_key(r: &mut Review, schema: &Schema, subject: Subject, path: &Path) {
    let (keys, name): (Vec<_>, _) = (path.keys().collect(), dotted(path));
    let part = if subject.part == Part::Result { "result" } else { "params" };
    let source = former::source(subject.method, &format!("{part}.{name}"));
    let rule = match keys[..] {
        _ if source.is_some() => "schema.6",
        [first, _, ..]
            if subject.method == method::INITIALIZE
                && first == r.ledger.version.capabilities_key(r.from) =>
        {
            "ext.4"
        }
        _ => "schema.2",
    };
    let topic = &*shortened(keys.last().unwrap_or(&""), 80);
    r.breach(BreachKind { rule, topic, is_shape: true }, follow(subject.value, path), || {
        let more = match (source, schema.release()) {
            (Some(source), _) => format!(", but {source}"),
            (_, Some(release)) => format!("; if it is newer than {release}, pass --schema"),
            _ => String::new(),
        };
        format!("the schema has no `{name}` in `{}`{more}", subject.method)
    });
}

/// The most specific rule about the shape of this message, or of the part of it at `path`.
fn rule_for(subject: Subject, path: Option<&Path>) -> &'static str {
    let Subject { version, method, part, value } = subject;
    let has_key = |key: &str| {
        version == Version::V2 && path.is_some_and(|it| it.keys().any(|own| own == key))
    };
    let steps = path.map_or(&[][..], |path| &path.0);
    let under = |key: &str| matches!(steps.first(), Some(Step::Key(first)) if first == key);
    let is_terminal_login = || {
        let entry = steps.iter().take(2).fold(value, Json::step);
        under("authMethods") && entry.get("type").is("terminal")
    };
    match (part, method) {
        (Part::Notification | Part::Request, _) if has_key("changes") => "diff.1",
        (Part::Notification, method::UPDATE) if has_key("messageId") => "entity.1",
        (Part::Request, method::PROMPT)
            if has_key("prompt") && value.get("prompt").items().next().is_none() =>
        {
            "insert.8"
        }
        (Part::Request, method::INITIALIZE) if has_key("info") && steps.len() == 1 => "init.3",
        (Part::Notification, method::UPDATE) => {
            match &*value.get("update").get("sessionUpdate").text() {
                "usage_update" => "prompt.8",
                "notice" if path.is_some() => "prompt.9",
                "plan_update" => "plan.5",
                "current_mode_update" => "mode.2",
                "config_option_update" => "config.1",
                "subagent_update" | "session_message" | "session_message_chunk" => "sub.13",
                _ => "schema.1",
            }
        }
        (Part::Request, method::INITIALIZE) if path.is_none() || under("protocolVersion") => {
            "init.2"
        }
        (Part::Request, method::ELICIT) if under("requestedSchema") => "elicit.2",
        (Part::Result, _) => match method {
            _ if under("configOptions") && steps.len() > 1 => "config.1",
            method::INITIALIZE if is_terminal_login() => "auth.3",
            method::INITIALIZE if has_key("info") && steps.len() == 1 => "init.8",
            method::INITIALIZE => "init.5",
            method::v1::LOGOUT | method::v2::LOGOUT => "auth.6",
            method::NEW_SESSION => "session.1",
            method::v1::LOAD => "load.1",
            method::RESUME => "resume.1",
            method::CLOSE => "close.1",
            method::LIST => "list.1",
            method::DELETE => "delete.1",
            method::SET_TITLE => "title.1",
            method::SET_OPTION => "config.2",
            method::PROMPT if version == Version::V1 => "prompt.1",
            method::PROMPT => "insert.1",
            method::REQUEST_PERMISSION => "perm.5",
            _ => "schema.1",
        },
        _ => "schema.1",
    }
}

fn follow<'a>(value: Json<'a>, path: &Path) -> Json<'a> {
    path.0.iter().fold(value, Json::step)
}

fn dotted(path: &Path) -> String {
    path.keys().map(|key| shortened(key, 80)).collect::<Vec<_>>().join(".")
}
