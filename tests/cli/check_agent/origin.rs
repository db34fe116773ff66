//! The notes on whether a server lets in a page of another site.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::Scratch;

#[test]
fn a_foreign_origin_is_noted_as_served_or_refused() {
    let scratch = Scratch::new();
    for (allowed, seen) in [("foreign", "is served"), ("other", "is refused, with status 403")] {
        let origin = format!("https://{allowed}.example");
        let flags = ["agent", "--transport", "http", "--port", "0", "--allow-origin", &origin];
        let mut command = scratch.acp_run(&flags);
        let mut agent = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let ready = BufReader::new(agent.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let port = ready.trim_start_matches("READY ");
        let checks = ["http", "ws"].map(|scheme| {
            let url = format!("{scheme}://127.0.0.1:{port}/acp");
            scratch.run(&["check", "agent", "--strict", "--only", "*/origin", "--url", &url])
        });
        agent.kill().and_then(|()| agent.wait()).unwrap();
        for (ran, rule) in checks.iter().zip(["http.25", "ws.10"]) {
            let note = format!("{rule} (agent): a client with the Origin https://foreign.example");
            ran.exits(0).says(&format!("{note} {seen}"));
        }
    }
}
