//! Show a requirement, step or case: the rule, its source, and how it is tested.

use std::fmt::Display;
use std::process::ExitCode;

use anyhow::bail;
use clap::ValueEnum;
use interop_animus::plugin_cases;
use interop_check::{agent_cases, client_cases};
use interop_contract::{Catalogue, Probe, Probes, Step};
use interop_judge::Requirement;
use interop_protocol::Version;
use interop_report::{Status, print_text};
use interop_transcript::Declaration;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run explain cancel.1         a requirement
  acp-run explain ACP-CANCEL-001   the requirements behind an id of acp-tck
  acp-run explain cancel/idle      a case of `check agent`, `check client` or `check plugin`
  acp-run explain session.load     a step of the catalogue
  acp-run explain raw.batch        a probe of the raw driver")]
pub struct Args {
    /// The id of a requirement, an acp-tck check, a case, a step or a probe
    id: String,
}

/// A case of one of the checks. Two checks may each have one of the same id.
struct Case {
    id: String,
    check: &'static str,
    rules: Vec<&'static str>,
    /// What else there is to say of it.
    fields: Vec<(&'static str, String)>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (catalogue, probes) = (Catalogue::builtin(), Probes::builtin());
    let (id, rules) = (args.id.as_str(), Requirement::all());
    let upper = id.to_uppercase();
    let tck = upper.strip_prefix("ACP-").unwrap_or(&upper);
    let matching = rules.iter().filter(|rule| rule.id == id || rule.tck.contains(&tck));
    let cases = cases();
    let mut pages: Vec<_> = matching.map(|rule| requirement(rule, &cases)).collect();
    pages.extend(cases.iter().filter(|it| it.id == id).map(case));
    // An agent reports its half of a step as `agent.<id>`.
    pages.extend(catalogue.step(id.strip_prefix("agent.").unwrap_or(id)).map(step));
    pages.extend(probes.find(id).map(probe));
    if pages.is_empty() {
        let names = rules.iter().flat_map(|rule| rule.tck.iter().map(|id| format!("ACP-{id}")));
        let ids = rules.iter().map(|rule| rule.id);
        let ids = ids.chain(cases.iter().map(|case| case.id.as_str()));
        let ids = ids.chain(catalogue.steps.iter().map(|step| step.id.as_str()));
        let ids = ids.chain(probes.all().map(|probe| probe.id.as_str()));
        bail!(interop_input::unknown("id", id, ids.map(str::to_owned).chain(names)));
    }
    print_text(pages.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn cases() -> Vec<Case> {
    let agent = agent_cases().into_iter().map(|it| {
        let prompts = (it.prompts > 0).then(|| ("prompts", format!("at most {}", it.prompts)));
        Case { id: it.id, check: "agent", rules: it.rules, fields: prompts.into_iter().collect() }
    });
    let client = client_cases().into_iter();
    let client = client.map(|(id, rules)| Case { id, check: "client", rules, fields: Vec::new() });
    let plugin = plugin_cases().into_iter().map(|(id, kind)| {
        let kind = kind.and_then(|kind| kind.to_possible_value());
        let kind = kind.as_ref().map_or("every kind", |kind| kind.get_name()).to_owned();
        let fields =
            vec![("kind", kind), ("passes", "see docs/animus.md, Plugin cases".to_owned())];
        Case { id, check: "plugin", rules: Vec::new(), fields }
    });
    agent.chain(client).chain(plugin).collect()
}

fn case(Case { id, check, rules, fields }: &Case) -> String {
    let rules = rules.iter().filter_map(|id| Requirement::find(id));
    let rules = rules.map(|rule| ("rule", format!("{} ({}): {}", rule.id, rule.level, rule.text)));
    let run = ("run", format!("acp-run check {check} --only {id} -- COMMAND"));
    let fields: Vec<_> = rules.chain(fields.clone()).chain([run]).collect();
    page(id, &format!("A case of `check {check}`."), &fields)
}

fn requirement(rule: &Requirement, cases: &[Case]) -> String {
    let cases = cases.iter().filter(|case| case.rules.contains(&rule.id));
    let breach = match rule.level.status(false) {
        Status::Fail => "a breach fails",
        Status::Warn => "a breach warns, and fails with --strict",
        _ => "reported, and never a failure",
    };
    let probes = Probes::builtin().all().filter(|probe| probe.rule.as_deref() == Some(rule.id));
    let fields = [
        ("area", rule.area.to_owned()),
        ("binds", list(rule.sides)),
        ("versions", versions(rule)),
        ("level", format!("{}: {breach}", rule.level)),
        ("needs", rule.needs_in_words()),
        ("tested", rule.tested.to_string()),
        ("cases", list(cases.map(|case| format!("{} ({})", case.id, case.check)))),
        ("probes", list(probes.map(|probe| &probe.id))),
        ("spec", rule.spec.clone()),
        ("acp-tck", list(rule.tck.iter().map(|id| format!("ACP-{id}")))),
    ];
    page(rule.id, rule.text, &fields)
}

/// The versions that it binds, and what differs in a later one.
fn versions(rule: &Requirement) -> String {
    let later = Requirement::find_in(Version::V2, rule.id).filter(|_| rule.version == Version::V1);
    let change = match later {
        Some(later) if later.id != rule.id => format!("; in 2, {} takes its place", later.id),
        Some(later) if later.level != rule.level => format!("; in 2 its level is {}", later.level),
        _ => String::new(),
    };
    list(rule.versions.iter()) + &change
}

fn step(step: &Step) -> String {
    let fields = [
        ("client", step.client.clone()),
        ("prompt", list(&step.prompt)),
        ("agent", list(&step.agent)),
        ("passes", step.pass.client.clone()),
        ("and", list(step.pass.agent.iter().map(|rule| format!("in the agent: {rule}")))),
        ("versions", list(&step.versions)),
        ("in v2", list(&step.v2.client)),
        ("v2 rule", list(&step.v2.pass)),
        ("needs", list(&step.requires)),
        ("runs on", list(&step.transports)),
        ("breaks", breaches(step.declarations())),
    ];
    page(&step.id, "A step of the catalogue, which pairs of programs play.", &fields)
}

fn probe(probe: &Probe) -> String {
    let rule = probe.rule.as_deref().and_then(Requirement::find);
    let declared = probe.sides.iter().flat_map(|&side| probe.declarations(side));
    let fields = [
        ("tests", list(&probe.sides)),
        ("runs on", list(&probe.transports)),
        ("basis", probe.basis.to_string()),
        ("rule", list(rule.map(|rule| format!("{}: {}", rule.id, rule.text)))),
        ("spec", list(rule.map(|rule| &rule.spec))),
        ("breaks", breaches(declared)),
    ];
    page(&probe.id, &probe.text, &fields)
}

fn breaches(declared: impl Iterator<Item = Declaration>) -> String {
    list(declared.map(|it| format!("{} (the {}, on purpose)", it.rule, it.side)))
}

/// Fields with no value are left out.
fn page(id: &str, text: &str, fields: &[(&str, String)]) -> String {
    let fields = fields.iter().filter(|(_, value)| !value.is_empty());
    let lines: String = fields.map(|(name, value)| format!("  {name:<9}{value}\n")).collect();
    format!("{id}: {text}\n{lines}")
}

fn list(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
