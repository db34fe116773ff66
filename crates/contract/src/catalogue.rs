//! `steps.json` as types.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use interop_transcript::{Declaration, Transport};
use serde::Deserialize;
use serde_json::Value;

use crate::Profile;

/// A whole `steps.json`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalogue {
    /// Free text.
    #[serde(default)]
    pub comment: Value,
    /// The layout's version.
    pub version: u32,
    /// What holds for every step.
    pub conventions: Conventions,
    /// The wire values. Programs take theirs from [`fixtures`](crate::fixtures()).
    #[serde(default)]
    pub fixtures: Value,
    /// The prompts that an agent program understands.
    #[serde(default)]
    pub directives: Vec<DirectiveHelp>,
    /// In run order.
    pub steps: Vec<Step>,
}

impl Catalogue {
    /// The catalogue that this build was made with.
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Catalogue> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../../steps.json")).expect("steps.json is valid")
        });
        &BUILTIN
    }

    /// The step with this id.
    pub fn step(&self, id: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.id == id)
    }
}

/// What holds for every step.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Conventions {
    /// How long a step may take.
    pub step_timeout_ms: u64,
    /// How long after the response to `session/load` its replay may arrive.
    pub replay_grace_ms: u64,
    /// How long after the response to a prompt its updates may arrive.
    pub update_grace_ms: u64,
    /// What each placeholder in a prompt stands for.
    #[serde(default)]
    pub placeholders: BTreeMap<String, String>,
    /// The step that begins every cell.
    pub first: String,
    /// The step that ends every cell.
    pub last: String,
}

/// A directive, described for people.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DirectiveHelp {
    /// The prompt's form.
    pub syntax: String,
    /// What the agent does.
    pub agent: String,
}

/// One behaviour that every pair of programs is put through.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Step {
    /// Never changes.
    pub id: String,
    /// The steps that it belongs with.
    #[serde(default)]
    pub group: String,
    /// What the client does.
    pub client: String,
    /// What the agent does, if the directive does not say.
    pub agent: Option<String>,
    /// The first prompt, which may hold `{dir}`.
    pub prompt: Option<String>,
    /// When it passes.
    pub pass: PassRules,
    /// The protocol versions that have it.
    #[serde(default = "only_v1")]
    pub versions: Vec<u16>,
    /// The words that differ in v2.
    #[serde(default)]
    pub v2: Rewording,
    /// Where it runs.
    #[serde(default = "every_transport")]
    pub transports: Vec<Transport>,
    /// The languages that it is limited to.
    #[serde(default)]
    pub only: Only,
    /// The part of the protocol that it tests.
    #[serde(default)]
    pub profile: Profile,
    /// It is in the smallest selection.
    #[serde(default)]
    pub seed: bool,
    /// It is played only to show the fault behind a workaround.
    #[serde(default)]
    pub for_workaround: bool,
    /// The capabilities without which it fails, as `client.<path>` or `agent.<path>`.
    #[serde(default)]
    pub requires: Vec<String>,
    /// A work item of the Java SDK's suite, whose files may have one.
    pub phase_b: Option<String>,
    /// The rules that it breaks on purpose.
    #[serde(default)]
    pub breaks: Vec<Declaration>,
}

impl Step {
    /// Whether a cell of these two languages on this transport can have the step.
    pub fn applies(&self, client: &str, agent: &str, transport: Transport) -> bool {
        let allows = |only: &Option<Vec<String>>, language: &str| {
            only.as_ref().is_none_or(|names| names.iter().any(|name| name == language))
        };
        self.transports.contains(&transport)
            && allows(&self.only.client, client)
            && allows(&self.only.agent, agent)
    }

    /// The step as it is played in a protocol version, if it is. Where it serves both, `requires`,
    /// `breaks` and the agent's assertion are about v1.
    pub fn in_version(&self, version: u16) -> Option<Self> {
        let mut step = self.versions.contains(&version).then(|| self.clone())?;
        if version == 2 && self.versions.contains(&1) {
            let Rewording { client, pass } = self.v2.clone();
            step.client = client.unwrap_or(step.client);
            step.pass = PassRules { client: pass.unwrap_or(step.pass.client), agent: None };
            (step.requires, step.breaks) = (Vec::new(), Vec::new());
        }
        Some(step)
    }

    /// Its `breaks`, each marked as this step's.
    pub fn declarations(&self) -> impl Iterator<Item = Declaration> {
        self.breaks.iter().map(|broken| Declaration { by: self.id.clone(), ..broken.clone() })
    }
}

pub(crate) fn every_transport() -> Vec<Transport> {
    Transport::ALL.into()
}

fn only_v1() -> Vec<u16> {
    vec![1]
}

/// What takes the place of a step's `client` and `pass.client`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rewording {
    /// What the client does.
    pub client: Option<String>,
    /// The client's rule.
    pub pass: Option<String>,
}

/// When a step passes, in words.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PassRules {
    /// The client's rule.
    pub client: String,
    /// The agent's rule. A step that has one also needs `STEP agent.<id> PASS`.
    pub agent: Option<String>,
}

/// The languages that a step is limited to, by role.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Only {
    /// Any client if absent.
    pub client: Option<Vec<String>>,
    /// Any agent if absent.
    pub agent: Option<Vec<String>>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Directive;

    #[test]
    fn cells_have_the_sizes_of_the_java_suite() {
        let sizes = |agent| {
            Transport::ALL.map(|transport| {
                let steps = Catalogue::builtin().steps.iter();
                steps
                    .filter(|s| Profile::Stable.plays(s) && s.applies("rust", agent, transport))
                    .count()
            })
        };
        assert_eq!(sizes("java"), [73, 73, 72]);
        assert_eq!(sizes("rust"), [70, 70, 69]);
    }

    #[test]
    fn a_step_of_both_versions_leaves_what_is_about_v1_behind() {
        let close = Catalogue::builtin().step("session.close").unwrap();
        let [v1, v2] = [1, 2].map(|version| close.in_version(version).unwrap());
        assert!(v1.pass.agent.is_some() && !v1.breaks.is_empty() && !v1.requires.is_empty());
        assert!(v2.pass.agent.is_none() && v2.breaks.is_empty() && v2.requires.is_empty());
        assert_eq!(Some(v2.pass.client), close.v2.pass);
        assert!(Catalogue::builtin().step("fs.read").unwrap().in_version(2).is_none());
    }

    #[test]
    fn every_prompt_is_understood() {
        for prompt in Catalogue::builtin().steps.iter().filter_map(|step| step.prompt.as_ref()) {
            assert!(Directive::parse(prompt).is_ok(), "{prompt}");
        }
    }
}
