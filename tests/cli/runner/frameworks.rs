//! The smoke cells, with the reference agent behind a middleware that has the two usual faults.

use std::fs;

use super::*;
use crate::support::REPO;

const MIDDLEWARE: &str = r#"
import { createServer, request } from "node:http";
import { constants, createGzip } from "node:zlib";
const [fault, upstream, port] = process.argv.slice(2);
createServer((incoming, outgoing) => {
  const { method, url: path, headers } = incoming;
  if (fault === "consumes") headers["content-length"] = 0;
  const onward = request({ host: "127.0.0.1", port: upstream, method, path, headers }, (answer) => {
    const packs = method === "GET" && /gzip/.test(headers["accept-encoding"]);
    if (packs) answer.headers["content-encoding"] = "gzip";
    outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
    const flush = fault === "buffers" ? constants.Z_NO_FLUSH : constants.Z_SYNC_FLUSH;
    (packs ? answer.pipe(createGzip({ flush })) : answer).pipe(outgoing);
  });
  if (fault === "consumes") incoming.resume().on("end", () => onward.end());
  else incoming.pipe(onward);
  if (fault === "complains") console.error("12:00 WARN pool is exhausted");
}).listen(port, "127.0.0.1", () => console.log("READY"));"#;

/// Our own suite, with `app` as its only framework.
fn suite_with(fault: &str) -> Scratch {
    let suite = Scratch::new();
    for file in ["steps.json", "matrix.json", "smoke.json"] {
        suite.write(file, fs::read(format!("{REPO}/{file}")).unwrap());
    }
    let app = json!({
        "dir": "app", "language": "rust", "agentName": "rust", "agentArgs": fault, "agentTransports": ["http"],
    });
    edit(&suite, "smoke.json", |smoke| smoke["frameworks"] = json!({"app": app}));
    suite.write("app/middleware.mjs", MIDDLEWARE);
    let agent = r#"read -r _ upstream < <("$ACP_RUN" agent --transport http --port 0)
                   exec node middleware.mjs "$1" "$upstream" "$5""#;
    suite.script("app/launch/agent.sh", agent);
    suite.script("programs/rust/launch/client.sh", r#"exec "$ACP_RUN" client "$@""#);
    for package in ["app", "programs/rust"] {
        suite.script(&format!("{package}/launch/build.sh"), "");
    }
    suite
}

const ONE_STEP: [&str; 3] = ["fw-app-agent-http", "--steps", "session.new"];

#[test]
#[ignore = "needs node"]
fn a_host_that_flushes_what_it_compresses_passes_the_gate() {
    let ran = suite_with("none").run(&["--tag", "fw"]);
    ran.exits(0).says("fw-app-agent-http PASS").says("load-10-fw-app PASS");
}

#[test]
#[ignore = "needs node"]
fn a_consumed_body_fails_with_its_cause() {
    let ran = suite_with("consumes").run(&ONE_STEP);
    ran.exits(1).says("a body parser consumed the request's body").never_says("buffers the stream");
}

#[test]
#[ignore = "needs node"]
fn a_buffered_event_stream_fails_with_its_cause() {
    let suite = suite_with("buffers");
    let ran = Ran::of(suite.acp_run(&ONE_STEP).env("STEP_TIMEOUTS", "session.new=300"));
    ran.exits(1).says("compression or a proxy buffers the stream").never_says("body parser");
}

#[test]
#[ignore = "needs node"]
fn a_warning_in_the_log_and_a_stranger_behind_the_route_both_fail() {
    let suite = suite_with("complains");
    edit(&suite, "smoke.json", |smoke| smoke["frameworks"]["app"]["agentName"] = json!("app"));
    suite.run(&ONE_STEP).exits(1).says("pool is exhausted").says("interop-app-agent");
}

#[test]
fn every_mistake_in_smoke_json_is_named() {
    let suite = suite();
    let app = json!({"dir": "programs/c", "language": "bb", "agentTransports": ["http"]});
    let smoke =
        json!({"peer": "a", "agentSteps": ["tow"], "clientSteps": [], "frameworks": {"app": app}});
    put(&suite, "smoke.json", &smoke);
    let ran = suite.run(&["--list"]);
    ran.exits(2)
        .says("smoke.json:4:5: agentSteps[0]: unknown step `tow`")
        .says("at least one step");
    ran.says("unknown language `bb`").says("there is no programs/c/launch/agent.sh");
}
