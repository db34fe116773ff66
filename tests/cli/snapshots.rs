//! What people read, whole: the terminal, Markdown and JUnit. `INSTA_UPDATE=always` rewrites them.

use crate::support::{ACP_RUN, Scratch};

/// Compares the three forms of one command's results, without what changes from run to run.
fn require(name: &str, scratch: &Scratch, command: &[&str], program: &[&str]) {
    let outputs = ["--junit", "junit.xml", "--report-json", "r.json"];
    let terminal = scratch.run(&[command, &outputs, program].concat()).stdout;
    let markdown = scratch.run(&["report", "r.json"]).stdout;
    let forms =
        [("terminal", terminal), ("markdown", markdown), ("junit", scratch.read("junit.xml"))];
    let mut settings = insta::Settings::clone_current();
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.add_filter(r#"(time|timestamp|uuid)="[^"]*""#, r#"$1="…""#);
    settings.add_filter(r"\d+(\.\d+)? m?s\b", "… s");
    // Every rule that held or did not apply has a line of its own.
    settings.add_filter(r#"(?m)^ *<testcase [^>]*(/>|>\s*<skipped[^>]*/>\s*</testcase>)\n"#, "");
    for (form, text) in forms {
        let text = text.replace(ACP_RUN, "acp-run").replace(env!("CARGO_PKG_VERSION"), "VERSION");
        settings.bind(|| insta::assert_snapshot!(format!("{name}-{form}"), text));
    }
}

#[test]
fn a_failed_check() {
    let check = ["check", "agent", "--only", "rpc/unknown-method", "--jobs", "1"];
    require(
        "check",
        &Scratch::new(),
        &check,
        &["--", ACP_RUN, "agent", "--fault", "unknown-method-is-internal-error"],
    );
}

#[test]
fn a_recording_with_a_fault_on_each_side() {
    let scratch = Scratch::new();
    let hello = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}"#;
    let welcome = r#"{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":"yes"}}}"#;
    scratch.tap(&["--transcript", "t.jsonl"], hello, &format!("cat >/dev/null; echo '{welcome}'"));
    require("lint", &scratch, &["lint", "t.jsonl"], &[]);
}
