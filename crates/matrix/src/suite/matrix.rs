//! `matrix.json`: the languages, and which client is run against which agent.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::sync::LazyLock;

use indexmap::IndexMap;
use interop_contract::Profile;
use interop_input::Place;
use interop_runner::Problems;
use interop_runner::config::{ByProcess, Check, Comment, Pattern};
use interop_transcript::{Side, Transport};
use serde::de::{Error as _, Unexpected};
use serde::{Deserialize, Deserializer};
use serde_untagged::UntaggedEnumVisitor;

use super::stand_in::StandIn;
use super::when::When;
use super::{Suite, require_version};
use crate::plan::{RAW, Steps};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Matrix {
    #[serde(default, rename = "comment")]
    _comment: Comment,
    version: u32,
    pub step_selection: Option<String>,
    pub transports: Vec<Transport>,
    pub profiles: IndexMap<Profile, ProfileCells>,
    /// How to get each tool.
    #[serde(default)]
    tools: IndexMap<String, String>,
    pub languages: IndexMap<String, Language>,
    /// Client and agent. `None` stands for `"all"`.
    #[serde(deserialize_with = "listed_or_all")]
    pairs: Option<Vec<(String, String)>>,
    #[serde(default, rename = "self")]
    pub selves: Vec<String>,
    #[serde(default)]
    pub facts: Vec<Fact>,
    /// Without it, no load scenario is derived.
    pub load: Option<Load>,
}

/// The load that every language's agent gets, on each of its transports.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Load {
    #[serde(default, rename = "comment")]
    _comment: Comment,
    /// A scenario for each number.
    pub clients: Vec<NonZeroU32>,
    pub prompts: u32,
    /// The files in `configs/` that give way to the agent of a chosen peer.
    #[serde(default)]
    pub on_chosen_peer: IndexMap<String, Crowd>,
}

/// The clients of a load run.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Crowd {
    pub clients: NonZeroU32,
    /// They share one HTTP/2 socket.
    #[serde(default)]
    pub shared: bool,
}

/// What is particular to one language's server under load.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ServerLoad {
    #[serde(rename = "comment")]
    _comment: Comment,
    /// More scenarios.
    pub clients: Vec<NonZeroU32>,
    /// Scenarios in which this many clients share one HTTP/2 socket.
    pub shared: Vec<NonZeroU32>,
    /// Scenarios in which this many of the language's own clients load its agent.
    pub own_clients: Vec<NonZeroU32>,
    pub env: IndexMap<String, String>,
    /// How long the connections stay open for the `peak` sample.
    pub hold_ms: Option<u32>,
    pub checks: Vec<Check>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileCells {
    #[serde(default, rename = "comment")]
    _comment: Comment,
    pub suffix: String,
    /// All of the matrix's if absent.
    pub transports: Option<Vec<Transport>>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Language {
    #[serde(default, rename = "comment")]
    _comment: Comment,
    #[serde(default)]
    pub enabled: bool,
    pub dir: String,
    /// The protocol versions that its programs speak. Only v1 if empty.
    #[serde(default)]
    pub versions: Vec<u16>,
    #[serde(default)]
    pub peers: Vec<String>,
    #[serde(default)]
    pub env: IndexMap<String, String>,
    #[serde(deserialize_with = "shared_or_by_role")]
    transports: RoleTransports,
    pub ready_timeout_sec: Option<u32>,
    /// Its programs honour `ACP_RECORD_CLIENT` and `ACP_RECORD_AGENT`.
    #[serde(default)]
    pub records: bool,
    tools: Option<Vec<String>>,
    /// How many of the `--jobs` one of its programs takes.
    weight: Option<u16>,
    pub sdk: Option<Sdk>,
    #[serde(default)]
    pub caveats: Vec<String>,
    #[serde(default)]
    pub stand_ins: Vec<StandIn>,
    /// `"all"` pairs it with itself too.
    #[serde(default)]
    meets_itself: bool,
    #[serde(default)]
    pub load: ServerLoad,
    /// The suite that has `dir`, if that is a peer's own.
    #[serde(skip)]
    pub home: Option<String>,
    /// The steps of that suite, which are all that its programs can play.
    #[serde(skip)]
    pub known_steps: Option<HashSet<String>>,
}

impl Language {
    /// The raw driver, which no matrix lists.
    pub fn raw() -> &'static Self {
        static DRIVER: LazyLock<Language> = LazyLock::new(|| Language {
            enabled: true,
            dir: "programs/raw-rs".to_owned(),
            ..Language::default()
        });
        &DRIVER
    }

    /// Switches to a peer's own programs. They have every transport, and our caveats do not apply.
    pub fn replace_package(&mut self, home: String, env: IndexMap<String, String>) {
        let all = Vec::from(Transport::ALL);
        self.transports = RoleTransports { client: all.clone(), agent: all };
        self.versions.retain(|&version| version == 1);
        self.stand_ins.clear();
        self.load.own_clients.clear();
        (self.home, self.env, self.caveats, self.records) = (Some(home), env, Vec::new(), false);
    }

    pub fn speaks_v2(&self) -> bool {
        self.versions.contains(&2)
    }

    pub fn speaks(&self, role: Side, transport: Transport) -> bool {
        match role {
            Side::Client => self.transports.client.contains(&transport),
            Side::Agent => self.transports.agent.contains(&transport),
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct RoleTransports {
    client: Vec<Transport>,
    agent: Vec<Transport>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sdk {
    pub name: String,
    pub version: String,
}

/// Output that the cells which `when` fits must or must not have, by role.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Fact {
    #[serde(rename = "comment")]
    _comment: Comment,
    pub when: When,
    pub required_output: ByProcess<String>,
    pub forbidden_output: ByProcess<String>,
    pub required_patterns: ByProcess<Pattern>,
    /// The version of HTTP on which the pair ends up, as the agent's access log shows.
    pub http_version: Option<HttpVersion>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub enum HttpVersion {
    #[serde(rename = "1.1")]
    Http1,
    #[serde(rename = "2")]
    Http2,
}

impl Matrix {
    pub fn language_ids(&self) -> Vec<&str> {
        self.languages.keys().map(String::as_str).collect()
    }

    /// The published release of a peer that the programs are built on by default.
    pub fn pin_of(&self, peer: &str) -> Option<&str> {
        let users = self.languages.values().filter(|it| it.peers.iter().any(|name| name == peer));
        let sdk = users.filter_map(|language| language.sdk.as_ref()).find(|sdk| sdk.name == peer);
        sdk.map(|sdk| sdk.version.as_str())
    }

    pub fn pairs(&self) -> Vec<(&str, &str)> {
        if let Some(pairs) = &self.pairs {
            return pairs.iter().map(|(client, agent)| (client.as_str(), agent.as_str())).collect();
        }
        let ids = self.language_ids();
        let mesh = ids.iter().flat_map(|client| ids.iter().map(move |agent| (*client, *agent)));
        mesh.filter(|(client, agent)| client != agent || self.languages[*client].meets_itself)
            .collect()
    }

    /// The tools that programs in these languages need, with how to get each.
    pub fn tools_of(&self, ids: &[&str]) -> IndexMap<String, String> {
        let needed = ids.iter().flat_map(|id| {
            match self.languages.get(*id).and_then(|language| language.tools.as_ref()) {
                Some(tools) => tools.iter().map(String::as_str).collect(),
                None => usual_tools(id).to_vec(),
            }
        });
        let hint = |tool| self.tools.get(tool).map_or("install it", String::as_str);
        needed.map(|tool| (tool.to_owned(), hint(tool).to_owned())).collect()
    }

    /// How many jobs a scenario of these programs takes: one, and what each takes beyond that.
    pub fn weight_of(&self, ids: &[&str]) -> u32 {
        let weights = ids.iter().filter_map(|id| self.languages.get(*id)?.weight);
        1 + weights.map(|weight| u32::from(weight.saturating_sub(1))).sum::<u32>()
    }
}

/// For a language whose tools the matrix does not state.
fn usual_tools(language: &str) -> &'static [&'static str] {
    match language {
        "typescript" | "node" => &["node", "npm"],
        "rust" => &["cargo"],
        "python" => &["python3"],
        "java" | "kotlin" => &["java"],
        "go" => &["go"],
        _ => &[],
    }
}

impl Suite {
    pub(super) fn validate_language(
        &self,
        id: &str,
        language: &Language,
        place: &Place,
        problems: &mut Problems,
    ) {
        problems.require_plain(place, id);
        if id == RAW {
            problems.add(place, "this id is the raw driver's");
        }
        language.dir.split('/').for_each(|part| problems.require_plain(&place.key("dir"), part));
        if !matches!(language.versions[..], [] | [1] | [1, 2]) {
            problems.add(&place.key("versions"), "write [1] or [1, 2]");
        }
        self.require_peers(&language.peers, place, problems);
        let variables = self.variables(&language.peers);
        for (key, value) in &language.env {
            variables.validate(value, &place.key("env").key(key), problems);
        }
        for (index, check) in language.load.checks.iter().enumerate() {
            let place = place.key("load").key("checks").index(index);
            problems.require_known(&place, "process", &check.process, &["server", "clients"]);
        }
    }

    pub(super) fn validate_matrix(&self, file: &Place, problems: &mut Problems) {
        let matrix = &self.matrix;
        require_version(matrix.version, file, problems);
        if let Err(message) = Steps::of_matrix(self) {
            problems.add(&file.key("stepSelection"), message);
        }
        for (profile, cells) in &matrix.profiles {
            let place = file.key("profiles").key(profile.name());
            problems.require_plain(&place, &format!("x{}", cells.suffix));
        }
        for (id, language) in &matrix.languages {
            let place = file.key("languages").key(id);
            self.validate_language(id, language, &place, problems);
        }
        let ids = matrix.language_ids();
        for (index, (client, agent)) in matrix.pairs.iter().flatten().enumerate() {
            for id in [client, agent] {
                problems.require_known(&file.key("pairs").index(index), "language", id, &ids);
            }
        }
        for (index, id) in matrix.selves.iter().enumerate() {
            problems.require_known(&file.key("self").index(index), "language", id, &ids);
        }
        for (index, fact) in matrix.facts.iter().enumerate() {
            let place = file.key("facts").index(index);
            fact.when.validate(matrix, &place.key("when"), problems);
            let texts = fact.required_output.keys().chain(fact.forbidden_output.keys());
            for role in texts.chain(fact.required_patterns.keys()) {
                problems.require_known(&place, "role", role, &["client", "agent"]);
            }
        }
    }
}

fn listed_or_all<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Vec<(String, String)>>, D::Error> {
    UntaggedEnumVisitor::new()
        .string(|text| match text {
            "all" => Ok(None),
            _ => Err(serde_untagged::de::Error::invalid_value(
                Unexpected::Str(text),
                &"\"all\" or an array",
            )),
        })
        .seq(|pairs| pairs.deserialize().map(Some))
        .deserialize(deserializer)
}

fn shared_or_by_role<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<RoleTransports, D::Error> {
    UntaggedEnumVisitor::new()
        .seq(|shared| {
            let client: Vec<Transport> = shared.deserialize()?;
            Ok(RoleTransports { agent: client.clone(), client })
        })
        .map(|by_role| by_role.deserialize())
        .deserialize(deserializer)
}
