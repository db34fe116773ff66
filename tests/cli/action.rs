//! The step of the GitHub Action that runs the check, in the environment that a job gives it.

use std::path::Path;
use std::process::Command;

use crate::support::{ACP_RUN, REPO, Ran, Scratch};

fn act(scratch: &Scratch, subject: &str, args: &str, command: &str) -> Ran {
    let folder = Path::new(ACP_RUN).parent().unwrap().display();
    let mut step = Command::new("bash");
    step.arg(format!("{REPO}/.github/check.sh")).current_dir(scratch.path());
    step.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    step.envs([("SUBJECT", subject), ("ARGS", args), ("COMMAND", command)]);
    step.envs([("RUNNER_TEMP", "."), ("GITHUB_OUTPUT", "out"), ("GITHUB_STEP_SUMMARY", "summary")]);
    Ran::of(&mut step)
}

#[test]
fn a_failed_check_fails_the_step_and_leaves_its_reports_and_a_summary() {
    let scratch = Scratch::new();
    let command = "acp-run agent --fault cancel-is-end-turn";
    let ran = act(&scratch, "agent", "--only\n'cancel/*'\n", command);
    ran.exits(1).says("FAIL cancel.1");
    let lines: Vec<_> = ran.stdout.lines().collect();
    let token = lines[0].strip_prefix("::stop-commands::").unwrap();
    assert_eq!(lines[lines.len() - 1], format!("::{token}::"));

    assert!(scratch.read("summary").contains("`cancel.1`"));
    let output = scratch.read("out");
    let reports = output.trim().strip_prefix("reports=").unwrap();
    for name in ["report.json", "junit.xml", "report.html"] {
        assert!(scratch.read(&format!("{reports}/{name}")).contains("cancel.1"), "{name}");
    }
}

#[test]
fn each_subject_gets_its_words_unexpanded() {
    for subject in ["agent", "client", "plugin"] {
        let scratch = Scratch::new();
        let words = scratch.path().join("words");
        let program = scratch.script("a b", &format!(r#"echo "$1|$2|$3" >{words:?}; exit 1"#));
        act(&scratch, subject, "", &format!("{program:?} '$HOME' * $(id) {{agent}}"));
        assert_eq!(scratch.read("words"), "$HOME|*|$(id)\n", "{subject}");
        assert!(scratch.read("summary").contains("## acp-run: "), "{subject}");
    }
    act(&Scratch::new(), "editor", "", "true").exits(2).says("subject must be");
}
