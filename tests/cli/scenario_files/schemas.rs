//! The published JSON Schemas, and the files and examples that claim to follow them.

use std::fs;
use std::path::Path;

use interop_input::Document;
use serde_json::{Value, json};

use super::AGENT;
use crate::support::{REPO, Scratch};

fn is_valid(schema: &Value, yaml: &str) -> bool {
    jsonschema::is_valid(schema, &Document::new(Path::new("a.yaml"), yaml).parse().unwrap())
}

#[test]
fn the_schemas_are_current() {
    let schemas = [
        ("scenario", interop_check::scenario_schema()),
        ("agent-script", interop_raw::scripted::schema()),
    ];
    for (name, schema) in schemas {
        let (file, text) = (format!("{REPO}/schemas/{name}.json"), format!("{schema:#}\n"));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            fs::write(&file, &text).unwrap();
        }
        let is_current = fs::read_to_string(&file).unwrap() == text;
        assert!(is_current, "{file} is stale; run this test with UPDATE_DOCS=1");
    }
}

#[test]
fn the_shipped_files_are_valid_and_a_typo_is_not() {
    let schema = interop_check::scenario_schema();
    let files = fs::read_dir(format!("{REPO}/crates/check/scenarios")).unwrap();
    let texts: Vec<_> = files.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    assert_eq!(texts.len(), 8);
    for text in texts {
        assert!(is_valid(&schema, &text), "{text}");
        assert!(!is_valid(&schema, &text.replace("contains:", "contain:")), "{text}");
    }
    assert!(!jsonschema::is_valid(&schema, &json!({"turns": []})));

    let schema = interop_raw::scripted::schema();
    assert!(is_valid(&schema, AGENT) && !is_valid(&schema, &AGENT.replace("say:", "sya:")));
}

#[test]
fn the_manuals_scenario_passes_against_its_script() {
    let page = fs::read_to_string(format!("{REPO}/docs/scenario-files.md")).unwrap();
    let scratch = Scratch::new();
    let example = |name: &str| {
        let (_, rest) = page.split_once(&format!("```yaml\n# {name}\n")).unwrap();
        rest.split_once("```").unwrap().0
    };
    assert!(is_valid(&interop_check::scenario_schema(), example("edit.yaml")));
    assert!(is_valid(&interop_raw::scripted::schema(), example("replies.yaml")));
    scratch.write("s/edit.yaml", example("edit.yaml"));
    scratch.write("replies.yaml", example("replies.yaml"));
    let agent = ["--", crate::support::ACP_RUN, "agent", "--script", "replies.yaml"];
    super::check_at(&scratch, &[], &agent).exits(0);
    assert!(super::results(&scratch)["edit"].starts_with("pass"));
}
