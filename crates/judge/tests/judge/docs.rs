//! The table of requirements, and the docs page that is generated from it.

use std::collections::BTreeSet;
use std::fs;

use interop_judge::{Level, Requirement, Tested};
use interop_protocol::Version;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md");
const COMMAND: &str = "UPDATE_DOCS=1 cargo test --workspace docs";

fn tck_ids<'a>(rules: impl Iterator<Item = &'a Requirement>) -> usize {
    rules.flat_map(|rule| &rule.tck).collect::<BTreeSet<_>>().len()
}

fn is_tested(rule: &&Requirement) -> bool {
    !matches!(rule.tested, Tested::LeftOut(_))
}

fn row(rule: &Requirement) -> String {
    let side = if let [side] = rule.sides { side.to_string() } else { "both".to_owned() };
    let tested = match rule.tested {
        Tested::Watched => "watched".to_owned(),
        Tested::Provoked => "provoked".to_owned(),
        Tested::Both => "watched, provoked".to_owned(),
        Tested::LeftOut(reason) => format!("left out: {reason}"),
    };
    let needs = if rule.needs.is_empty() {
        String::new()
    } else {
        format!(" Needs {}.", rule.needs_in_words())
    };
    let needs = needs + if rule.needs_model { " Takes `--mock-model`." } else { "" };
    let later = Requirement::find_in(Version::V2, rule.id);
    let versions = match later {
        Some(later) if later.id != rule.id => format!("1; then {}", later.id),
        _ => rule.versions.to_string(),
    };
    let raised = later
        .filter(|it| it.id == rule.id && it.level != rule.level)
        .map(|it| format!("; {} in v2", it.level))
        .unwrap_or_default();
    let Requirement { id, spec, level, text, .. } = rule;
    let tck = rule.tck.join(", ");
    format!(
        "| [{id}]({spec}) | {side} | {versions} | {level}{raised} | {text}{needs} | {tested} | {tck} |\n"
    )
}

fn page() -> String {
    let rules = Requirement::all();
    let count = |keep: fn(&&Requirement) -> bool| rules.iter().filter(keep).count();
    let mut page = format!(
        "# Rules

<!-- Generated from crates/judge/data by `{COMMAND}`. -->

The kit knows {all} rules of ACP, and tests {tested}: {in_v1} in v1 and {in_v2} in v2. Of all, {must} are of level MUST,
and only they can fail a run without `--strict`. {watched} are *watched*: the judge sees a breach in
any traffic, so `lint`, `tap`, `check` and suite tests all report it. {provoked} are *provoked*: a
[case](cases.md) of `acp-run check` brings the situation about. Some are both. A row that is left out says why.

Each id links to its source, and `acp-run explain ID` prints a row. The [level](record.md#levels) says
what a breach counts as. The last column has the matching ids of acp-tck, without their `ACP-` prefix. The table
has {tck} of them, and the tested rows have {tck_tested}.
",
        all = rules.len(),
in_v1 = Requirement::of(Version::V1).iter().filter(is_tested).count(),
in_v2 = Requirement::of(Version::V2).iter().filter(is_tested).count(),
        tested = count(is_tested),
        must = count(|rule| is_tested(rule) && rule.level == Level::Must),
        watched = count(|rule| rule.tested.is_watched()),
        provoked = count(|rule| rule.tested.is_provoked()),
        tck = tck_ids(rules.iter()),
        tck_tested = tck_ids(rules.iter().filter(is_tested)),
    );
    for area in rules.chunk_by(|a, b| a.area == b.area) {
        page += &format!("\n## {}\n\n", area[0].area);
        page += "| Id | Side | Versions | Level | Rule | Tested | acp-tck |\n|---|---|---|---|---|---|---|\n";
        page.extend(area.iter().map(row));
    }
    page
}

#[test]
fn the_page_is_current() {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, page()).unwrap();
    }
    let stored = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    assert!(stored == page(), "docs/rules.md is stale; run `{COMMAND}`");
}

#[test]
fn ids_are_unique_and_every_v1_id_of_acp_tck_has_a_row() {
    let rules = Requirement::all();
    assert_eq!(rules.iter().map(|rule| rule.id).collect::<BTreeSet<_>>().len(), rules.len());
    // Its ids for version 2 alone begin at 201.
    let in_v1 = |rules: &mut dyn Iterator<Item = &Requirement>| {
        let ids = rules.flat_map(|rule| rule.tck.clone()).filter(|id| !id.contains("-2"));
        ids.collect::<BTreeSet<_>>().len()
    };
    let rules = Requirement::of(Version::V1);
    assert_eq!(in_v1(&mut rules.iter()), 134);
    assert_eq!(in_v1(&mut rules.iter().filter(|rule| rule.area != "Unstable features")), 107);
}
