//! How many actions a second `explore` plays on the reference pair, and the CPU time that it takes itself.
//!
//! `cargo bench --bench explore` measures the binary that it builds, or the one that `ACP_RUN` names.
//! With `-- FLAG... -- COMMAND...` it measures `explore agent` with these instead.

use std::process::{Command, Stdio};
use std::time::Duration;

use interop_process::Usage;

const TIME: &str = "20";
const SAMPLE: Duration = Duration::from_millis(100);

fn measure(acp_run: &str, name: &str, arguments: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("r.json");
    let mut command = Command::new(acp_run);
    command
        .args(["explore", arguments[0], "--seed", "1", "--report-json"])
        .arg(&report)
        .arg("--save")
        .arg(folder.path());
    let mut child =
        command.args(&arguments[1..]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut own = Duration::ZERO;
    while child.try_wait().unwrap().is_none() {
        own = Usage::of(child.id()).map_or(own, |it| it.cpu);
        std::thread::sleep(SAMPLE);
    }
    let report: serde_json::Value =
        serde_json::from_slice(&std::fs::read(report).unwrap()).unwrap();
    let notes = report["runs"][0]["notes"].as_array().unwrap();
    let tally =
        notes.iter().filter_map(|it| it.as_str()?.strip_prefix("--seed 1: ")).next().unwrap();
    let numbers: Vec<f64> = tally.split(' ').filter_map(|it| it.parse().ok()).collect();
    let (actions, seconds) = (numbers[1], numbers[4]);
    let each = own.as_secs_f64() * 1000.0 / actions;
    println!(
        "{name}: {:.0} actions/s, {each:.2} ms of its own CPU for each, {own:.1?} in all ({tally})",
        actions / seconds
    );
}

fn main() {
    let acp_run = std::env::var("ACP_RUN").unwrap_or(env!("CARGO_BIN_EXE_acp-run").to_owned());
    let given: Vec<_> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    if !given.is_empty() {
        return measure(
            &acp_run,
            "agent",
            &["agent"].into_iter().chain(given.iter().map(String::as_str)).collect::<Vec<_>>(),
        );
    }
    for (version, jobs) in [("1", "4"), ("2", "4"), ("1", "32"), ("2", "32")] {
        let common = ["--protocol", version, "--jobs", jobs, "--time", TIME];
        let prompts = [
            "--max-prompts",
            "100000000",
            "--long-prompt",
            "#slow",
            "--extra-prompt",
            "#permission allow",
        ];
        let agent = [&["agent"], &common[..], &prompts, &["--", &acp_run, "agent"]].concat();
        measure(&acp_run, &format!("agent, v{version}, {jobs} jobs"), &agent);
        let steps = "init.initialize,update.agent_message_chunk,conn.close";
        let client = [
            "--",
            &acp_run,
            "client",
            "--protocol",
            version,
            "--steps",
            steps,
            "--transport",
            "stdio",
            "--agent",
            "{agent}",
        ];
        measure(
            &acp_run,
            &format!("client, v{version}, {jobs} jobs"),
            &[&["client"], &common[..], &client].concat(),
        );
    }
}
