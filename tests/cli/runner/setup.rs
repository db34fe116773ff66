//! An SDK that keeps its set-up in its own repository.

use super::*;

const KNOWN: &str = "STEP one FAIL (1 ms) -> not yet\n";

/// A suite whose reference is `a`, and whose `b` plays as the file `verdicts` of its SDK says.
fn host() -> Scratch {
    let suite = suite();
    let marker = json!({"file": "manifest", "contains": "b-sdk"});
    put(&suite, "peers.json", &json!({"b-sdk": {"url": "unused", "marker": marker}}));
    edit(&suite, "matrix.json", |matrix| {
        matrix["languages"]["a"]["sdk"] = json!({"name": "reference", "version": "1"});
        matrix["languages"]["b"]["peers"] = json!(["b-sdk"]);
        matrix["languages"]["b"]["env"] = json!({"SDK": "${peer.b-sdk}"});
    });
    suite.script("programs/b/launch/client.sh", &client_in(r#""${SDK:-${0%/*}/../../..}""#));
    suite.write("verdicts", "");
    expect(&suite, "b", &[json!({"step": "one", "contains": "not yet", "when": {"client": "b"}})]);
    suite
}

fn client_in(folder: &str) -> String {
    CLIENT.replace(r#""${0%/*}/../../..""#, folder)
}

fn sdk(setup: &Value) -> Scratch {
    let sdk = Scratch::new();
    sdk.write("manifest", "name: b-sdk");
    sdk.write("verdicts", KNOWN);
    put(&sdk, "acp-run.json", &with(json!({"version": 1, "language": "b"}), setup));
    sdk
}

fn run(suite: &Scratch, sdk: &Scratch, args: &[&str]) -> Ran {
    sdk.run(&[&["--root", suite.path().to_str().unwrap()], args].concat())
}

#[test]
fn a_fix_must_be_recorded_and_then_stay() {
    let (suite, sdk) = (host(), sdk(&json!({"baseline": "known.json"})));
    let run = |args: &[&str]| run(&suite, &sdk, &[&["x-b-a-stdio"], args].concat());
    run(&[]).exits(0).says("nothing is fixed").never_says("pinned release");

    sdk.write("verdicts", "");
    run(&[]).exits(1).says("fixed: one in x-b-a-stdio").says("record it with --write-baseline");
    run(&["--write-baseline"]).exits(0).says("fixed: one");
    assert_eq!(sdk.json("known.json")["fixed"][0]["scenarios"], json!(["x-b-a-stdio"]));
    run(&[]).exits(0).says("nothing is fixed");

    sdk.write("verdicts", KNOWN);
    run(&[]).exits(1).says("was fixed, and fails again: not yet").says("new: one");
    run(&["--write-baseline"]).exits(0);
    assert_eq!(sdk.json("known.json")["fixed"], json!([]));
}

#[test]
fn a_baseline_accepts_a_new_fault_only_as_it_was_seen() {
    let (suite, sdk) = (host(), sdk(&json!({})));
    let run = |args: &[&str]| run(&suite, &sdk, &[&["x-b-a-stdio"], args].concat());
    let fails = |why| sdk.write("verdicts", format!("{KNOWN}STEP two FAIL (1 ms) -> {why}"));
    fails("got error -32603 after 3 ms");
    run(&[]).exits(1).says("new: two");
    run(&["--write-baseline"]).exits(2).says("--write-baseline FILE");
    run(&["--baseline", "b.json"]).exits(2).says("b.json");
    run(&["--write-baseline", "manifest"]).exits(2);
    run(&["--write-baseline", "b.json"]).exits(0);
    let written = sdk.read("b.json");
    run(&["--steps", "one", "--write-baseline", "b.json"]).exits(0);
    assert_eq!(sdk.read("b.json"), written, "what did not run stays");

    fails("got error -32603 after 4 ms");
    run(&["--baseline", "b.json"]).exits(0).says("in the baseline: got error");
    fails("got error -32601 after 3 ms");
    run(&["--baseline", "b.json"]).exits(1).says("--baseline b.json x-b-a-stdio");
    sdk.write("verdicts", KNOWN);
    run(&["--baseline", "b.json"]).exits(1).says("fixed since the baseline");
    suite.script("programs/b/launch/client.sh", "exit 3");
    run(&["--write-baseline", "b.json"]).exits(1);
    assert_eq!(sdk.read("b.json"), written, "no baseline excuses a crash");
}

#[test]
fn own_programs_run_in_place_with_their_own_expectations() {
    let suite = host();
    for id in ["b", "zig"] {
        let programs = json!({"dir": "interop", "transports": ["stdio"]});
        let sdk =
            sdk(&json!({"language": id, "programs": programs, "expectations": "faults.json"}));
        let build = r#"[[ -f $ACP_RUN_SUITE/steps.json ]] && echo built >>"$ACP_RUN_SDK/builds""#;
        sdk.script("interop/launch/build.sh", build);
        sdk.script("interop/launch/agent.sh", AGENT);
        sdk.script("interop/launch/client.sh", &client_in(r#""$ACP_RUN_SDK""#));
        let mut entry = json!({"step": "one", "when": {"client": id}, "contains": "not yet",
                               "reason": "Planned.", "see": "spec:x"});
        put(&sdk, "faults.json", &json!({"expectations": [entry]}));
        let ran = run(&suite, &sdk, &[]);
        ran.exits(0).says("2 scenarios, 0 failed").says("1 xfail").never_says("caveat");
        ran.says(&format!("x-a-{id}-stdio")).says(&format!("{id}-sdk /"));
        assert_eq!(sdk.read("builds"), "built\n");

        sdk.write("verdicts", "");
        run(&suite, &sdk, &[&format!("x-{id}-a-stdio")]).exits(1).says("out of date");
        entry["when"]["transport"] = json!("http");
        put(&sdk, "faults.json", &json!({"expectations": [entry]}));
        run(&suite, &sdk, &["--list"]).exits(2).says("faults.json:").says("in no cell");
    }
}

#[test]
fn a_wrong_setup_is_named_with_its_place() {
    let suite = host();
    let programs = json!({"dir": "absent", "transports": ["stdio"]});
    for (setup, words) in [
        (json!({"language": "c"}), "another SDK needs `programs`"),
        (json!({"basline": "b.json"}), "did you mean `baseline`?"),
        (json!({"programs": programs}), "absent/launch/build.sh"),
        (json!({"programs": programs, "language": "a"}), "the reference's"),
    ] {
        run(&suite, &sdk(&setup), &["--list"]).exits(2).says("acp-run.json:").says(words);
    }
    run(&suite, &sdk(&json!({})), &["--peer", "b-sdk=1.3"]).exits(2).says("--no-setup");
}

#[test]
fn from_an_sdks_folder_a_run_of_the_pinned_release_says_so() {
    let (suite, sdk) = (host(), sdk(&json!({})));
    let warning = "this tests the pinned release b-sdk 1.2, not /";
    run(&suite, &sdk, &["--no-setup", "x-a-b-stdio"]).exits(0).says(warning);
    run(&suite, &sdk, &["--no-setup", "self-a-stdio"]).exits(0).never_says(warning);
    sdk.write("manifest", "name: other");
    run(&suite, &sdk, &["--no-setup", "--list"]).exits(0).never_says(warning);
}

#[test]
fn only_an_edit_of_the_sources_builds_the_sdk_again() {
    let (suite, sdk) = (host(), sdk(&json!({"baseline": "known.json"})));
    let build = format!("echo >>'{}/sdk-builds'", suite.path().display());
    edit(&suite, "peers.json", |peers| peers["b-sdk"]["build"] = json!(build));
    let builds_after = |flags: &[&str]| {
        run(&suite, &sdk, &[&["x-b-a-stdio"], flags].concat()).exits(0);
        suite.read("sdk-builds").len()
    };
    assert_eq!(builds_after(&["--write-baseline"]), 1);
    for file in ["README.md", "core/src/test/A.java"] {
        sdk.write(file, "new");
    }
    assert_eq!(builds_after(&[]), 1);
    sdk.write("core/src/main/A.java", "new");
    assert_eq!(builds_after(&[]), 2);
}
