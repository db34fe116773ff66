//! `probes.json` as types.

use std::fmt;
use std::sync::LazyLock;

use interop_transcript::{Declaration, Side, Transport};
use serde::Deserialize;

use crate::catalogue::every_transport;

/// Ends the detail of the probe that a client did not survive. The probes after it were not run.
pub const CLIENT_LOST: &str = "; the client is lost";

/// A whole `probes.json`: what the raw driver does, and the steps that a client plays against it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Probes {
    /// Free text.
    #[serde(default)]
    pub comment: String,
    /// The layout's version.
    pub version: u32,
    /// What the raw driver sends and judges itself, in run order.
    pub probes: Vec<Probe>,
    /// What a client plays with `--mode raw`, between the catalogue's first and last step.
    pub raw_mode_steps: Vec<Probe>,
    /// What is odd about the raw agent's ordinary answers. These have no result of their own.
    pub quirks: Vec<Probe>,
    /// The catalogue step during whose prompt a client is probed.
    pub carrier: String,
    /// The catalogue steps that the raw agent can serve, in run order.
    pub client_catalogue: Vec<String>,
}

impl Probes {
    /// The probes that this build was made with.
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Probes> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../../probes.json"))
                .expect("probes.json is valid")
        });
        &BUILTIN
    }

    /// The probes that test `side` on this transport, in run order.
    pub fn of(&self, side: Side, transport: Transport) -> impl Iterator<Item = &Probe> {
        let probes = self.probes.iter();
        probes.filter(move |p| p.sides.contains(&side) && p.transports.contains(&transport))
    }

    /// Every probe, raw-mode step and quirk.
    pub fn all(&self) -> impl Iterator<Item = &Probe> {
        self.probes.iter().chain(&self.raw_mode_steps).chain(&self.quirks)
    }

    /// The entry with this id, which may have the `agent.` of the raw agent's STEP lines.
    pub fn find(&self, id: &str) -> Option<&Probe> {
        let id = id.strip_prefix("agent.").unwrap_or(id);
        self.all().find(|probe| probe.id == id)
    }
}

/// One thing that no SDK would send, and the reaction that passes.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// Never changes.
    pub id: String,
    /// The sides that it tests.
    pub sides: Vec<Side>,
    /// Where it runs.
    #[serde(default = "every_transport")]
    pub transports: Vec<Transport>,
    /// Who demands that reaction.
    pub basis: Basis,
    /// The requirement on the same point.
    pub rule: Option<String>,
    /// What is sent and what passes, in one line.
    pub text: String,
    #[serde(default)]
    breaks: Vec<Breach>,
}

impl Probe {
    /// The rules that the raw driver breaks when it puts this to `tested`. The driver records them
    /// in its own transcript.
    pub fn declarations(&self, tested: Side) -> impl Iterator<Item = Declaration> {
        let side = tested.other();
        let breaks = self.breaks.iter().filter(move |b| b.side.is_none_or(|only| only == side));
        breaks.map(move |Breach { rule, contains, .. }| Declaration {
            rule: rule.clone(),
            side,
            contains: contains.clone(),
            by: self.id.clone(),
        })
    }
}

/// A [`Declaration`] by the raw driver, in both of its roles unless `side` names one.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Breach {
    rule: String,
    side: Option<Side>,
    #[serde(default)]
    contains: String,
}

/// Where the reaction that a probe wants is laid down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// JSON-RPC 2.0.
    JsonRpc,
    /// ACP's schema or protocol pages.
    Acp,
    /// ACP's draft on Streamable HTTP and WebSocket.
    Rfd,
    /// Nowhere: it is what a robust peer does.
    Policy,
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::JsonRpc => "JSON-RPC",
            Self::Acp => "ACP",
            Self::Rfd => "RFD",
            Self::Policy => "policy",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalogue;

    #[test]
    fn scenarios_have_the_sizes_of_the_java_suite() {
        let probes = Probes::builtin();
        let sizes = |side| Transport::ALL.map(|transport| probes.of(side, transport).count());
        // Three on HTTP are our own.
        assert_eq!(sizes(Side::Agent), [33, 37 + 3, 30]);
        assert_eq!(sizes(Side::Client), [23, 23, 23]);
        let steps = Transport::ALL.map(|transport| {
            let steps = probes.client_catalogue.iter().map(|id| Catalogue::builtin().step(id));
            steps.filter(|step| step.unwrap().transports.contains(&transport)).count()
        });
        assert_eq!(steps, [19, 19, 18]);
    }

    #[test]
    fn a_breach_is_declared_only_in_the_role_that_commits_it() {
        let probe = Probes::builtin().find("agent.raw.notification.bad-params").unwrap();
        let declared: Vec<_> = probe.declarations(Side::Client).collect();
        assert_eq!(declared.len(), 1);
        assert_eq!((declared[0].side, &*declared[0].contains), (Side::Agent, r#""update":5"#));
    }
}
