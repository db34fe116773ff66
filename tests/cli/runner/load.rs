//! A derived load scenario against an agent that is expected to close badly.

use super::*;

const LOAD: &str = "load-2-b-http";

/// Passes requests on to the reference agent, but answers DELETE with the statuses in `closes`.
const HOST: &str = r#"
import { createServer, request } from "node:http";
const [upstream, port, ...closes] = process.argv.slice(2);
createServer((incoming, outgoing) => {
  const { method, url: path, headers } = incoming;
  const status = method === "DELETE" && Number(closes.shift());
  incoming.pipe(request({ host: "127.0.0.1", port: upstream, method, path, headers }, (answer) => {
    outgoing.writeHead(status || answer.statusCode, answer.headers).flushHeaders();
    answer.pipe(outgoing);
  }));
}).listen(port, "127.0.0.1", () => console.log("READY"));"#;

#[test]
#[ignore = "needs node"]
fn a_fault_on_close_is_held_to_its_expectation_like_any_step() {
    let suite = suite();
    put(&suite, "peers.json", &json!({"b-sdk": {"url": "."}}));
    edit(&suite, "matrix.json", |matrix| {
        matrix["load"] = json!({"clients": [2], "prompts": 1});
        matrix["languages"]["a"]["records"] = json!(true);
        matrix["languages"]["b"]["peers"] = json!(["b-sdk"]);
    });
    suite.write("programs/b/host.mjs", HOST);
    let agent = r#"read -r _ upstream < <("$ACP_RUN" agent --transport http --port 0)
                   exec node host.mjs "$upstream" "$4" $(<closes)"#;
    suite.script("programs/b/launch/agent.sh", agent);
    let run = |closes: &str, flags: &[&str]| {
        suite.write("programs/b/closes", closes);
        suite.run(&[&[LOAD], flags].concat())
    };
    run("503 503", &[]).exits(1).says("close_errors == 0");

    expect(&suite, "b", &[json!({"step": "last", "when": {"agent": "b"}, "contains": "503"})]);
    run("503 503", &[]).exits(0).says("PASS (1 xfail)").says("A known fault.");
    run("503 502", &[]).exits(1).says("failed for another reason");
    run("", &[]).exits(1).says("out of date");
    run("", &["--peer", "b-sdk=1.3"]).exits(0).says("fixed: last in load-2-b-http");
}
