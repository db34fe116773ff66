//! The table of cases.
//!
//! A case may not assume what a prompt makes an agent do: it asks, and if the agent does something
//! else the rule is unexercised. The shape of a message is left to the monitor.

mod cancel;
mod file_errand;
mod framing;
mod handshake;
mod history;
mod http;
mod listing;
mod mcp;
mod mcp_server;
pub(super) mod model;
mod origin;
pub(super) mod prompts;
mod rpc;
mod sessions;
mod settings;
mod shapes;
mod stopping;
mod subagents;
mod tools;
mod v1;
mod v2;
mod websocket;

use std::collections::{HashMap, HashSet};

use interop_engine::{CaseResult, Stop, StopKind};

use self::Prompts::{Needs, Uses};
pub(super) use self::cancel::note_ignored_cancels;
use super::context::Context;
use crate::trial::RuleCase;

/// How many prompts a case sends at most.
#[derive(Debug, Clone, Copy)]
pub(super) enum Prompts {
    /// It cannot run without them.
    Needs(usize),
    /// It does what it can without them.
    Uses(usize),
}

const NONE: Prompts = Uses(0);
impl Prompts {
    pub fn most(self) -> usize {
        let (Needs(most) | Uses(most)) = self;
        most
    }
}

#[derive(Default)]
pub(super) struct Table {
    pub cases: Vec<RuleCase<Context>>,
    pub prompts: HashMap<String, Prompts>,
    /// The cases whose processes have a home of their own.
    pub apart: HashSet<String>,
    has_second_home: bool,
}

impl Table {
    /// The cases that start a process of their own come first, while there are few to spare.
    #[rustfmt::skip]
    pub fn new(has_second_home: bool) -> Self {
        let mut t = Self { has_second_home, ..Self::default() };
        t.add("init/newer-version", "init.7", NONE, handshake::newer_version);
        t.add("init/too-early", "init.9 ws.3", NONE, handshake::too_early);
        t.add("init/unknown-capability", "init.12", NONE, handshake::unknown_capability);
        t.add("version/unsupported", "version.2 version.3", NONE, v2::versions::unsupported);
        t.add("version/unreadable", "version.4", NONE, v2::versions::unreadable);
        t.add("version/repeat", "version.5", NONE, v2::versions::repeat);
        t.add("auth/unknown-method", "auth.14", NONE, v2::refusals::unknown_login);
        t.add("auth/status", "auth.7", NONE, handshake::auth_status);
        t.add("client/bare", "init.11 fs.1 term.1 auth.2 config.3 session.4", Uses(1), handshake::bare_client);
        t.add("client/read-only", "init.11 fs.1 elicit.1", Uses(2), handshake::read_only_client);
        t.add("client/write-only", "init.11 fs.1", Uses(1), v1::write_only_client);

        t.add("rpc/ids", "rpc.2 rpc.4", NONE, rpc::ids);
        t.add("rpc/unknown-method", "rpc.9 rpc.12", NONE, rpc::unknown_method);
        t.add("rpc/extension", "ext.1", NONE, rpc::extension);
        t.add("rpc/unadvertised", "rpc.10", NONE, rpc::unadvertised);
        t.add("rpc/bad-params", "rpc.11 rpc.12", NONE, rpc::bad_params);
        t.add("rpc/notifications", "rpc.5 ext.2 cancel.7 rpc.12", NONE, rpc::notifications);
        t.add("rpc/malformed", "rpc.13 rpc.14 rpc.15", NONE, rpc::malformed);
        t.add("framing/pieces", "stdio.5", NONE, framing::pieces);
        t.add("framing/separators", "stdio.6", NONE, framing::separators);
        t.add("framing/large", "stdio.7", NONE, framing::large);

        t.add("session/new", "session.1 session.2 session.9 init.5 auth.4", NONE, sessions::new);
        t.add("session/meta", "schema.3", Uses(1), sessions::meta);
        t.add("shapes/nulls", "shape.6", NONE, shapes::nulls);
        t.add("shapes/blocks", "shape.6", NONE, shapes::blocks);
        t.add("session/unknown",  "session.6", NONE, sessions::unknown);
        t.add("session/close", "close.1 close.3", NONE, sessions::close);
        t.add("session/directories", "dirs.1", NONE, sessions::directories);
        t.add("session/system-prompt", "sysprompt.1 sysprompt.2 sysprompt.3", NONE, sessions::system_prompt);
        t.add("session/load", "load.1 load.2 load.3 load.5", Uses(3), history::load);
        t.add("session/resume", "resume.1 resume.2", Uses(1), history::resume);
        t.add("session/list", "list.1 list.2 list.3 list.4", NONE, listing::list);
        t.add("session/delete", "delete.1 delete.2 delete.3", Uses(1), listing::delete);
        t.add("session/title", "title.1 title.2 title.3", Uses(2), listing::title);
        t.add("settings/modes", "mode.4 config.4 config.5", NONE, v1::modes);
        t.add("settings/options", "config.2 config.4", NONE, settings::options);
        t.add("mcp/stdio", "mcp.1 mcp.2 mcp.3 mcp.4", Uses(1), mcp::stdio);
        t.add("mcp/remote", "mcp.5", NONE, mcp::remote);

        t.add("prompt/text", "prompt.1 prompt.7 prompt.14", Needs(2), prompts::two_turns);
        t.add("prompt/link", "prompt.2", Needs(1), prompts::link);
        t.add("prompt/image", "prompt.4", Needs(1), prompts::image);
        t.add("prompt/audio", "prompt.5", Needs(1), prompts::audio);
        t.add("prompt/embedded", "prompt.6", Needs(1), prompts::embedded);
        t.add("prompt/parallel", "session.3", Needs(2), prompts::parallel);
        t.add("prompt/no-session", "session.5", Needs(2), prompts::no_session);
        t.add("cancel/at-once", "cancel.1 cancel.2 cancel.3", Needs(cancel::ATTEMPTS), cancel::at_once);
        t.add("cancel/streaming", "cancel.1 cancel.2 cancel.3 cancel.4", Needs(3), cancel::streaming);
        t.add("cancel/permission", "cancel.1 cancel.2", Needs(1), cancel::while_asking);
        t.add("cancel/idle", "cancel.4", Needs(1), cancel::idle);
        t.add("cancel/close", "close.2", Needs(2), cancel::by_closing);
        t.add("cancel/request", "cancel.8", Uses(1), cancel::request);
        t.add("tools/allowed", "session.4 dirs.3 term.2", Needs(1), tools::allowed);
        t.add("tools/rejected", "perm.2 rpc.7 rpc.8", Needs(2), tools::rejected);
        t.add("tools/unknown-error", "rpc.18 perm.6", Needs(1), tools::unknown_error);
        t.add("tools/elicitation", "elicit.3", Needs(3), tools::elicitation);
        t.add("tools/subagent", "sub.15 sub.16 sub.17", Needs(1), subagents::delegate);

        t.add("rpc/batch", "rpc.25", NONE, v2::refusals::batch);
        t.add("session/unknown-fields", "ext.6", Uses(1), v2::prompts::unknown_fields);
        t.add("session/relative", "session.11", NONE, v2::refusals::relative_paths);
        t.add("session/replay", "replay.5 replay.7 retry.2", Needs(2), v2::replay::after_close);
        t.add("mcp/refused", "mcp.9", NONE, v2::refusals::servers);
        t.add("prompt/refused", "insert.6 insert.4 retry.3 retry.4", Needs(6), v2::prompts::refused);
        t.add("prompt/retry", "retry.1 retry.4", Needs(3), v2::prompts::retry);
        t.add("prompt/during-work", "insert.5 cancel.10", Needs(2), v2::work::prompt_meanwhile);
        t.add("cancel/withdraw", "cancel.11 state.3 insert.1", Needs(1), v2::work::withdraw);
        t.add("cancel/subagent", "sub.22", Needs(1), v2::work::cancel_parent);
        t.add("tools/dismissed", "perm.6", Needs(2), v2::work::dismissed);
        t.add("tools/background", "item.1 item.2 cancel.12", Needs(1), v2::background::cancel);
        model::add(&mut t);

        t.add("http/refusals", "http.6 http.7 http.8 http.9 http.10 http.17", NONE, http::refusals);
        t.add("http/disputed", "http.11 http.12 http.18", NONE, http::disputed);
        t.add("http/accepts-at-once", "http.2", Needs(1), http::accepts_at_once);
        t.add("http/delete", "http.13", NONE, http::delete);
        t.add("http/separate", "http.14", NONE, http::separate);
        t.add("http/reconnect", "http.15", Uses(1), http::reconnect);
        t.add("http/late-stream", "http.16", NONE, http::late_stream);
        t.add("http/origin", "http.25", NONE, origin::foreign);
        t.add("ws/origin", "ws.10", NONE, origin::foreign);
        t.add("ws/binary", "ws.5", NONE, websocket::binary);
        t.add("ws/control", "ws.6", NONE, websocket::control);
        t.add("ws/sessions", "ws.7", NONE, websocket::sessions);

        // By then another case has usually shown that the agent does the errand when it may.
        t.add_last("tools/unknown-option", "perm.3", Needs(2), tools::unknown_option);
        model::add_last(&mut t);
        t.add_last("stdio/end-of-input", "stdio.8 stdio.10 stdio.13", NONE,  framing::end_of_input);
        t.add_last("auth/logout", "auth.6", NONE, handshake::logout);
        t
    }

    fn add<F>(
        &mut self,
        id: &str,
        rules: &str,
        prompts: Prompts,
        body: impl Fn(Context) -> F + Copy + Send + Sync + 'static,
    ) where
        F: Future<Output = Result<(), Stop>> + Send + 'static,
    {
        self.prompts.insert(id.to_owned(), prompts);
        self.cases.push(RuleCase::new(id, rules, move |cx: Context| async move {
            cx.release(body(cx.clone()).await).await
        }));
    }

    /// A case of the mock model whose changes the agent may store. Such cases take turns, in the second home if there is one.
    fn add_apart<F>(
        &mut self,
        id: &str,
        rules: &str,
        body: impl Fn(Context) -> F + Copy + Send + Sync + 'static,
    ) where
        F: Future<Output = Result<(), Stop>> + Send + 'static,
    {
        if !self.has_second_home {
            return self.add_last(id, rules, NONE, body);
        }
        self.add(id, rules, NONE, body);
        self.apart.insert(id.to_owned());
        let case = self.cases.pop().map(RuleCase::in_series);
        self.cases.extend(case);
    }

    fn add_last<F>(
        &mut self,
        id: &str,
        rules: &str,
        prompts: Prompts,
        body: impl Fn(Context) -> F + Copy + Send + Sync + 'static,
    ) where
        F: Future<Output = Result<(), Stop>> + Send + 'static,
    {
        self.add(id, rules, prompts, body);
        let case = self.cases.pop().map(RuleCase::last);
        self.cases.extend(case);
    }
}

/// A case of the agent check, as the docs list it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CaseSummary {
    /// What `--only` and `--exclude` call it.
    pub id: String,
    /// The ids of the rules that it provokes.
    pub rules: Vec<&'static str>,
    /// How many prompts it sends at most.
    pub prompts: usize,
}

/// The cases of the agent check, in the order in which they start.
pub fn agent_cases() -> Vec<CaseSummary> {
    let Table { cases, prompts, .. } = Table::new(false);
    let summary = |case: &RuleCase<Context>| CaseSummary {
        id: case.id().to_owned(),
        rules: case.rules.iter().map(|rule| rule.id).collect(),
        prompts: prompts[case.id()].most(),
    };
    cases.iter().map(summary).collect()
}

/// A breach as no verdict at all, where something other than the agent may explain it.
fn excused(verdict: CaseResult, why: &str) -> CaseResult {
    verdict.map_err(|stop| match stop.kind {
        StopKind::Wrong => Stop::unexercised(format!("{why}: {stop}")),
        _ => stop,
    })
}
