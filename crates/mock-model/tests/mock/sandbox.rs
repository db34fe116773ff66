//! What a preset gives an agent.

use std::process::Command;

use interop_mock_model::{Preset, Sandbox};
use serde_json::json;

use crate::post;

const OTHERS: [&str; 8] =
    ["claude", "cline", "codex", "gemini", "opencode", "qwen", "openai", "anthropic"];

#[test]
fn auto_has_every_variable_and_file_of_the_others_unchanged() {
    let auto = Preset::find("auto").unwrap();
    for other in OTHERS.map(|name| Preset::find(name).unwrap()) {
        for (own, all) in [(&other.env, &auto.env), (&other.files, &auto.files)] {
            own.iter().for_each(|(key, it)| assert_eq!(all.get(key), Some(it), "{}", other.name));
        }
    }
}

#[test]
fn every_built_in_preset_leads_to_the_mock() {
    for name in OTHERS.into_iter().chain(["auto"]) {
        let sandbox = Sandbox::start(&Preset::find(name).unwrap()).unwrap();
        let mut command = Command::new("sh");
        sandbox.home.confine(command.args(["-c", r#"env; find "$HOME" -type f -exec cat {} +"#]));
        let seen = String::from_utf8(command.output().unwrap().stdout).unwrap();
        assert!(seen.contains(&sandbox.model.url()) && seen.contains("mock-key"), "{name}: {seen}");
        assert!(!seen.contains("${") && !seen.contains("CARGO"), "{name}: {seen}");
    }
}

#[test]
#[ignore = "needs java"]
fn a_jvm_takes_the_temporary_home_for_its_own() {
    let sandbox = Sandbox::start(&Preset::find("auto").unwrap()).unwrap();
    let mut command = Command::new("sh");
    let script = r#"java -XshowSettings:properties -version 2>&1 | grep -F "user.home = $HOME""#;
    sandbox.home.confine(command.args(["-c", script]));
    assert!(command.output().unwrap().status.success());
}

#[test]
fn a_side_call_does_not_count_as_a_call_but_is_named() {
    let sandbox = Sandbox::start(&Preset::find("qwen").unwrap()).unwrap();
    post(&sandbox.model, "/v1/chat/completions", &json!({}));
    let complaint = sandbox.require_call().unwrap_err().to_string();
    assert!(complaint.contains("a side call, since it offers fewer than 2 tools"), "{complaint}");
    let tool = json!({"function": {"name": "a"}});
    post(&sandbox.model, "/v1/chat/completions", &json!({"tools": [tool, tool]}));
    sandbox.require_call().unwrap();
}
