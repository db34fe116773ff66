//! The scenario runner, on scratch suites whose programs are a few lines of bash.

mod assertions;
mod bad_input;
mod blocked;
mod cells;
mod drift;
mod embedded;
mod frameworks;
mod generate;
mod java_suite;
mod judging;
mod limits;
mod load;
mod peers;
mod processes;
mod scale_out;
mod selection;
mod setup;
mod transports;
mod versions;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch};

/// Passes each step, unless the file `verdicts` has a line for it. On stdio it speaks for the agent.
const CLIENT: &str = r#"
cd "${0%/*}/../../.."
echo "client $* | $STEP_TIMEOUTS | $AGENT_CMD"
[[ -f transcript && $ACP_RECORD_CLIENT ]] && cp transcript "$ACP_RECORD_CLIENT"
pass=0 fail=0
verdict() { grep -s "^STEP $1 " verdicts || echo "STEP $1 PASS (1 ms) -> fine"; }
for id in ${STEPS//,/ }; do
  [[ $id == two && $2 == stdio ]] && verdict agent.two
  line=$(verdict "$id")
  echo "$line"
  if [[ $line == *FAIL* ]]; then ((++fail)); else ((++pass)); fi
done
echo "RESULT pass=$pass fail=$fail""#;

const AGENT: &str = r#"echo "STEP agent.two PASS"; echo "READY $4"; exec sleep 600"#;

/// A suite with the steps `first`, `one`, `two`, `later` and `last`, and the languages `a` and `b`.
fn suite() -> Scratch {
    let scratch = Scratch::new();
    let step = |id| json!({"id": id, "client": "", "pass": {"client": format!("{id} works")}});
    let mut steps = ["first", "one", "two", "later", "last"].map(step);
    steps[1]["seed"] = json!(true);
    steps[2]["pass"]["agent"] = json!("the agent saw it");
    steps[3]["profile"] = json!("unstable");
    let conventions = json!({
        "stepTimeoutMs": 15000, "replayGraceMs": 1, "updateGraceMs": 1, "first": "first", "last": "last",
    });
    put(&scratch, "steps.json", &json!({"version": 1, "conventions": conventions, "steps": steps}));
    let matrix = json!({
        "version": 1,
        "stepSelection": "all",
        "transports": ["stdio", "http"],
        "profiles": {"stable": {"suffix": ""}, "unstable": {"suffix": "-unstable"}},
        "languages": {
            "a": {"enabled": true, "dir": "programs/a", "transports": ["stdio", "http"]},
            "b": {
                "enabled": true,
                "dir": "programs/b",
                "transports": {"client": ["stdio"], "agent": ["stdio", "http"]},
                "sdk": {"name": "b-sdk", "version": "1.2"},
                "caveats": ["The host is ours."],
            },
        },
        "pairs": "all",
        "self": ["a"],
    });
    put(&scratch, "matrix.json", &matrix);
    for id in ["a", "b"] {
        let launch = |name| format!("programs/{id}/launch/{name}.sh");
        scratch.script(&launch("build"), &format!(r#"echo {id} >>"$IT_ROOT/builds""#));
        scratch.script(&launch("agent"), AGENT);
        scratch.script(&launch("client"), CLIENT);
    }
    scratch
}

fn put(suite: &Scratch, name: &str, value: &Value) {
    suite.write(name, serde_json::to_string_pretty(value).unwrap());
}

fn edit(suite: &Scratch, name: &str, change: impl FnOnce(&mut Value)) {
    let mut value = suite.json(name);
    change(&mut value);
    put(suite, name, &value);
}

/// Writes the expectations of a language, with the fields that every entry needs filled in.
fn expect(suite: &Scratch, language: &str, entries: &[Value]) {
    let complete = |entry: &Value| {
        with(json!({"contains": "", "see": "peer:sdk x.rs:1", "reason": "A known fault."}), entry)
    };
    let entries: Vec<_> = entries.iter().map(complete).collect();
    put(suite, &format!("expectations/{language}.json"), &json!({"expectations": entries}));
}

fn with(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// A client process that runs this bash source in the suite's folder.
fn client(name: &str, source: &str) -> Value {
    json!({"name": name, "dir": "${ROOT}", "run": r#"bash -c "$SOURCE""#, "env": {"SOURCE": source}})
}

fn server(source: &str) -> Value {
    with(client("server", source), &json!({"role": "server", "ready": {"line": "READY"}}))
}

fn scenario(suite: &Scratch, name: &str, processes: &[Value], assertions: Value) {
    let config = json!({"processes": processes, "assertions": assertions});
    put(suite, &format!("configs/{name}.json"), &config);
}

/// Runs one scenario in a suite of its own.
fn play(processes: &[Value], assertions: Value) -> Ran {
    let suite = suite();
    scenario(&suite, "s", processes, assertions);
    suite.run(&["s"])
}

/// The `id=status` of each result of the first run in `report.json`.
fn statuses(suite: &Scratch) -> Vec<String> {
    let report = suite.json("report.json");
    let results = report["runs"][0]["results"].as_array().unwrap().iter();
    results
        .map(|r| format!("{}={}", r["id"].as_str().unwrap(), r["status"].as_str().unwrap()))
        .collect()
}
