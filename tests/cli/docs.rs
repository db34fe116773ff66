//! The parts of the docs that are generated from the tables of cases, faults and SDKs.

use std::fmt::Write;

use interop_check::{agent_cases, client_cases};
use interop_protocol::Version;
use interop_raw::faulty::{Faults, agent, client};
use serde_json::Value;

use crate::support::{REPO, Scratch};

/// Requires the text between a page's two `<!-- NAME -->` lines, or with `UPDATE_DOCS` writes it.
fn require_section(page: &str, name: &str, wanted: &str) {
    // Two tests may write sections of one page.
    static WRITING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _writing = WRITING.lock();
    let (path, mark) = (format!("{REPO}/docs/{page}"), format!("<!-- {name} -->\n"));
    let stored = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let [before, section, after] = stored.split(&mark).collect::<Vec<_>>()[..] else {
        panic!("docs/{page} needs the line {mark} twice");
    };
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, [before, wanted, after].join(&mark)).unwrap();
    } else {
        let command = "UPDATE_DOCS=1 cargo test --workspace docs";
        assert!(section == wanted, "docs/{page} is stale; run `{command}`");
    }
}

fn fault_table(faults: &Faults) -> String {
    let all = faults.all();
    let rules: std::collections::BTreeSet<_> = all.iter().flat_map(|it| &it.finds).collect();
    let mut text =
        format!("{} faults, which break {} rules.\n\n", faults.by_name().count(), rules.len());
    text += "| Fault | What it does | Found in v1 as | In v2 as | Only on | Seen in the field |\n|---|---|---|---|---|---|\n";
    for versions in faults.by_name() {
        let fault = &versions[0];
        let (name, about, finds) = (
            fault.name,
            fault.about,
            Version::ALL
                .map(|version| {
                    versions
                        .iter()
                        .find(|it| it.version == version)
                        .map(|it| it.finds.join(", "))
                        .unwrap_or_default()
                })
                .join(" | "),
        );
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
    require_section("cases.md", "agent cases", &text);
}

#[test]
fn the_table_of_client_cases_is_current() {
    let mut text = "| Case | Rules |\n|---|---|\n".to_owned();
    for (id, rules) in client_cases() {
        writeln!(text, "| `{id}` | {} |", rules.join(", ")).unwrap();
    }
    require_section("cases.md", "client cases", &text);
}

/// `transport passed/all` for each of a pair's cells in the output of `gen --list`.
fn steps_passed(listing: &str, cells: &str, suffix: &str) -> String {
    let mut figures = Vec::new();
    for transport in ["stdio", "http", "ws"] {
        let name = format!("{cells}-{transport}{suffix} ");
        let Some(line) = listing.lines().find(|line| line.starts_with(&name)) else { continue };
        let numbers: Vec<u32> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
        figures.push(format!("{transport} {}/{}", numbers[0] - numbers[1], numbers[0]));
    }
    figures.join("<br>")
}

#[test]
fn the_table_of_sdks_is_current() {
    let listing = Scratch::new().run(&["gen", "--list", "--self", "--root", REPO]).stdout;
    let matrix = std::fs::read_to_string(format!("{REPO}/matrix.json")).unwrap();
    let matrix: Value = serde_json::from_str(&matrix).unwrap();
    let mut text =
        "| Language | SDK | v1 client | v1 agent | v2 client | v2 agent | Caveats |\n".to_owned();
    text += "|---|---|---|---|---|---|---|\n";
    let mut versions = "| Language | SDK | ACP |\n|---|---|---|\n".to_owned();
    for (id, language) in matrix["languages"].as_object().unwrap() {
        let pairs = match id.as_str() {
            "rust" => ["self-rust", "self-rust"].map(str::to_owned),
            _ => [format!("x-{id}-rust"), format!("x-rust-{id}")],
        };
        let passed = |suffix| pairs.each_ref().map(|pair| steps_passed(&listing, pair, suffix));
        let steps = ["", "-v2"].map(passed).concat().join(" | ");
        let words = |value: &Value| value.as_str().unwrap().to_owned();
        let (name, version) = (words(&language["sdk"]["name"]), words(&language["sdk"]["version"]));
        let stand_ins = language["standIns"].as_array().into_iter().flatten();
        let caveats =
            stand_ins.map(|it| &it["caveat"]).chain(language["caveats"].as_array().unwrap());
        let caveats: Vec<_> = caveats.map(words).collect();
        let caveats = caveats.join("<br>");
        writeln!(text, "| `{id}` | {name} {version} | {steps} | {caveats} |").unwrap();
        let spoken = language["versions"].as_array().unwrap().iter().map(|it| format!("v{it}"));
        writeln!(versions, "| `{id}` | {name} {version} | {} |", Vec::from_iter(spoken).join(", "))
            .unwrap();
    }
    require_section("results.md", "sdks", &text);
    require_section("sdk-matrix.md", "versions", &versions);
}
