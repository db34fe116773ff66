//! The parts of the docs that are generated from the tables of cases and faults.

use std::fmt::Write;

use interop_check::{agent_cases, client_cases};
use interop_raw::faulty::{Faults, agent, client};

use crate::support::REPO;

/// Requires the text between a page's two `<!-- NAME -->` lines, or with `UPDATE_DOCS` writes it.
fn require_section(page: &str, name: &str, wanted: &str) {
    let (path, mark) = (format!("{REPO}/docs/{page}"), format!("<!-- {name} -->\n"));
    let stored = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let [before, section, after] = stored.split(&mark).collect::<Vec<_>>()[..] else {
        panic!("docs/{page} needs the line {mark} twice");
    };
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, [before, wanted, after].join(&mark)).unwrap();
    } else {
        let command = "UPDATE_DOCS=1 cargo test --test cli docs";
        assert!(section == wanted, "docs/{page} is stale; run `{command}`");
    }
}

fn fault_table(faults: &Faults) -> String {
    let all = faults.all();
    let rules: std::collections::BTreeSet<_> = all.iter().flat_map(|it| &it.finds).collect();
    let mut text = format!("{} faults, which break {} rules.\n\n", all.len(), rules.len());
    text += "| Fault | What it does | Found as | Only on | Seen in the field |\n|---|---|---|---|---|\n";
    for fault in all {
        let (name, about, finds) = (fault.name, fault.about, fault.finds.join(", "));
        let transport = fault.transport.map_or("", |transport| transport.name());
        let seen = if fault.seen_in_the_field { "yes" } else { "" };
        writeln!(text, "| `{name}` | {about} | {finds} | {transport} | {seen} |").unwrap();
    }
    text
}

#[test]
fn the_table_of_faults_is_current() {
    require_section("faults.md", "agent faults", &fault_table(agent::faults()));
    require_section("faults.md", "client faults", &fault_table(client::faults()));
}

#[test]
fn the_table_of_cases_is_current() {
    let mut text = "| Case | Rules | Prompts, at most |\n|---|---|---|\n".to_owned();
    for case in agent_cases() {
        writeln!(text, "| `{}` | {} | {} |", case.id, case.rules.join(", "), case.prompts).unwrap();
    }
    require_section("check-agent.md", "cases", &text);
}

#[test]
fn the_table_of_client_cases_is_current() {
    let mut text = "| Case | Rules |\n|---|---|\n".to_owned();
    for (id, rules) in client_cases() {
        writeln!(text, "| `{id}` | {} |", rules.join(", ")).unwrap();
    }
    require_section("check-client.md", "cases", &text);
}
