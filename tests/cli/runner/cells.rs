//! Cells derived from the matrix, with their facts and expectations.

use std::collections::BTreeSet;

use super::*;

const REPORT: [&str; 2] = ["--report-json", "report.json"];

#[test]
fn a_cell_reports_its_steps_its_place_and_its_sdks() {
    let suite = suite();
    let ran = suite.run(&[&["x-a-b-http"], &REPORT[..]].concat());
    ran.exits(0).says("b-sdk 1.2\n  caveat: The host is ours.");
    let steps = ["first=pass", "one=pass", "two=pass", "last=pass", "agent.two=pass"];
    assert_eq!(statuses(&suite)[..5], steps);
    let run = &suite.json("report.json")["runs"][0];
    assert_eq!(
        run["cell"],
        json!({"client": "a", "agent": "b", "transport": "http", "profile": "stable"})
    );
    assert_eq!(
        run["peers"],
        json!([{"name": "b-sdk", "language": "b", "version": "1.2", "caveats": ["The host is ours."]}])
    );
}

#[test]
fn an_sdk_has_the_same_entry_in_every_scenario_that_tests_it() {
    let suite = suite();
    put(&suite, "peers.json", &json!({"b-sdk": {"url": "."}}));
    edit(&suite, "matrix.json", |matrix| matrix["languages"]["b"]["peers"] = json!(["b-sdk"]));
    let app = json!({"dir": "programs/a", "language": "b", "clientTransports": ["stdio"], "caveats": ["Odd."]});
    let smoke = json!({"peer": "a", "agentSteps": ["one"], "clientSteps": ["one"], "frameworks": {"app": app}});
    put(&suite, "smoke.json", &smoke);
    let process = |more| [with(client("c", "true"), &more)];
    scenario(&suite, "in-package", &process(json!({"dir": "programs/b"})), json!({}));
    scenario(&suite, "own-code", &process(json!({"language": "b"})), json!({}));
    put(
        &suite,
        "configs/listed.json",
        &json!({"peers": ["b-sdk"], "processes": process(json!({}))}),
    );

    let ran = suite.run(&REPORT);
    assert_eq!(ran.exits(0).says("  caveat: Odd.").stdout.matches("b-sdk 1.2").count(), 1);
    let sdk = json!({"name": "b-sdk", "language": "b", "version": "1.2", "caveats": ["The host is ours."]});
    for run in suite.json("report.json")["runs"].as_array().unwrap() {
        let wanted = if run["name"] == "own-code" { &Value::Null } else { &sdk };
        assert_eq!(&run["peers"][0], wanted, "{}", run["name"]);
    }
}

#[test]
fn steps_narrows_a_cell_to_those_and_the_first_and_last() {
    let suite = suite();
    for steps in ["one", "seed"] {
        suite.run(&[&["x-a-b-stdio", "--steps", steps], &REPORT[..]].concat()).exits(0);
        assert_eq!(
            statuses(&suite)[..4],
            ["first=pass", "one=pass", "last=pass", "client RESULT pass == 3=pass"]
        );
    }
}

#[test]
fn one_failed_step_is_one_failure() {
    let suite = suite();
    suite.write("verdicts", "STEP two FAIL (3 ms) -> wanted 1, got 2\nSTEP agent.two SKIP");
    suite.run(&["x-*-stdio"]).exits(1).says("FAIL two: wanted 1, got 2").says("two works");
    assert!(
        suite
            .read("logs/x-a-b-stdio/result.txt")
            .ends_with("failures=1\nfailure=two: wanted 1, got 2\n")
    );
}

#[test]
fn a_cell_needs_every_line_whatever_its_result_line_claims() {
    let suite = suite();
    suite.write("verdicts", "STEP agent.two SKIP");
    suite.run(&["x-a-b-stdio"]).exits(1).says(r#"never printed "STEP agent.two PASS""#);
    suite.write("verdicts", "STEP one SKIP");
    suite.run(&["x-a-b-stdio"]).exits(1).says("no STEP line for `one`");
}

#[test]
fn a_fact_holds_for_the_cells_that_it_fits() {
    let suite = suite();
    let fact = json!({"when": {"agent": "b", "transport": ["http"]}, "requiredOutput": {"agent": ["HTTP/2"]}});
    edit(&suite, "matrix.json", |matrix| matrix["facts"] = json!([fact]));
    suite.run(&[]).exits(1).says("3 scenarios, 1 failed").says("SCENARIO x-a-b-http FAIL");
}

#[test]
fn one_entry_covers_a_fault_in_all_its_cells_and_steps() {
    let suite = suite();
    suite.write(
        "verdicts",
        "STEP one FAIL -> -32601\nSTEP two FAIL -> TIMEOUT\nSTEP agent.two SKIP",
    );
    let steps = json!(["one", {"id": "two", "contains": "TIMEOUT"}]);
    expect(
        &suite,
        "b",
        &[
            json!({"step": steps, "contains": "-32601", "when": {"language": "b"}, "required": true}),
        ],
    );
    let ran = suite.run(&[]);
    assert_eq!(ran.exits(0).stdout.matches("PASS (2 xfail)").count(), 3);
    assert!(suite.read("logs/x-a-b-http/client.log").contains("| two=2000 |"));
    suite
        .run(&["x-b-a-stdio"])
        .says("the spec requires this; see peer:sdk x.rs:1 [expectations/b.json]");
    suite.run(&["self-a-stdio"]).exits(1);
    suite.write("verdicts", "");
    suite.run(&["x-a-b-stdio"]).exits(1).says("out of date");
}

#[test]
fn the_closest_entry_of_a_file_holds_and_either_sdks_fault_may_show() {
    let suite = suite();
    let close = json!({"step": "one", "contains": "close", "when": {"transport": "stdio"}});
    expect(&suite, "a", &[json!({"step": "one", "contains": "far"}), close]);
    expect(&suite, "b", &[json!({"step": "one", "contains": "other"})]);
    for (detail, code) in [("close", 0), ("other", 0), ("far", 1)] {
        suite.write("verdicts", format!("STEP one FAIL -> {detail}"));
        suite.run(&["x-a-b-stdio"]).exits(code);
    }
}

#[test]
fn an_intermittent_fault_never_goes_stale_and_hides_no_other() {
    let suite = suite();
    expect(&suite, "a", &[json!({"step": "one", "contains": "race", "intermittent": true})]);
    for (verdicts, code) in
        [("", 0), ("STEP one FAIL -> race", 0), ("STEP one FAIL -> else", 1), ("STEP two FAIL", 1)]
    {
        suite.write("verdicts", verdicts);
        suite.run(&["x-a-b-stdio"]).exits(code);
    }
}

#[test]
fn the_probe_that_kills_a_client_fails_and_the_next_gets_a_new_one() {
    let suite = suite();
    let probe = |id| json!({"id": id, "sides": ["client"], "basis": "policy", "text": "survives"});
    let probes = ["raw.a", "raw.b", "raw.c", "raw.d"].map(probe);
    let file = json!({"version": 1, "probes": probes, "rawModeSteps": [], "quirks": [],
                      "carrier": "one", "clientCatalogue": ["first", "one", "last"]});
    put(&suite, "probes.json", &file);
    suite.script("programs/raw-rs/launch/build.sh", "");
    let client = r#"
        echo STEP first PASS
        for id in ${RAW_AGENT_CASES//,/ }; do
          [[ $id == raw.b ]] && exit 1
          [[ $id == raw.d ]] && echo "STEP agent.$id FAIL -> closed; the client is lost" && sleep 600
          echo "STEP agent.$id PASS"
        done
        printf '%s\n' 'STEP one PASS' 'STEP last PASS' 'RESULT pass=3 fail=0'"#;
    suite.script("programs/a/launch/client.sh", client);
    suite.run(&[&["conf-a-client-catalogue-stdio"], &REPORT[..]].concat()).exits(1);
    let probes = ["agent.raw.a=pass", "agent.raw.b=fail", "agent.raw.c=pass", "agent.raw.d=fail"];
    assert_eq!(
        statuses(&suite)[..7],
        [&probes[..], &["first=pass", "one=pass", "last=pass"]].concat()
    );
}

#[test]
fn a_workaround_gets_a_cell_without_it_in_which_its_fault_must_show() {
    let suite = suite();
    let step = json!({"id": "extra", "client": "", "pass": {"client": ""}, "forWorkaround": true});
    edit(&suite, "steps.json", |file| file["steps"].as_array_mut().unwrap().insert(1, step));
    let workaround = json!({"name": "lock", "cell": "x-a-b-stdio"});
    expect(&suite, "b", &[json!({"step": ["one", "extra"], "workaround": workaround})]);
    let client = suite.read("programs/a/launch/client.sh");
    suite.write(
        "programs/a/launch/client.sh",
        client.replace(" verdicts", " with$WITHOUT_WORKAROUND"),
    );
    suite.write("withlock", "STEP one FAIL -> busy\nSTEP extra FAIL -> busy");

    suite.run(&["x-a-b-stdio*"]).exits(0).says("2 scenarios, 0 failed");
    assert!(!suite.read("logs/x-a-b-stdio/client.log").contains("extra"));
    suite.run(&[&["x-a-b-stdio-without-lock"], &REPORT[..]].concat()).exits(0);
    assert_eq!(statuses(&suite)[..4], ["first=pass", "one=xfail", "extra=xfail", "last=pass"]);
    let run = &suite.json("report.json")["runs"][0];
    assert_eq!(run["cell"]["without"], "lock");
    assert_eq!(run["results"][1]["side"], "agent");
    assert_eq!(run["results"][1]["fault"]["language"], "b");

    suite.write("withlock", "");
    suite.run(&["x-a-b-stdio-without-lock"]).exits(1).says("out of date");
    let workaround = json!({"name": "lock", "cell": "x-a-b-stdoi"});
    expect(&suite, "b", &[json!({"step": "one", "workaround": workaround})]);
    suite.run(&["--list"]).exits(2).says("did you mean `x-a-b-stdio`");
}

#[test]
fn each_workaround_of_our_programs_has_a_cell() {
    let root = env!("CARGO_MANIFEST_DIR");
    let read = |file: &str| std::fs::read_to_string(format!("{root}/{file}")).unwrap_or_default();
    let matrix: Value = serde_json::from_str(&read("matrix.json")).unwrap();
    let mut found = 0;
    for (id, language) in matrix["languages"].as_object().unwrap() {
        let mut grep = std::process::Command::new("grep");
        grep.args(["-rhioIE", r#"works_?around\("[^"]+"#, language["dir"].as_str().unwrap()])
            .current_dir(root);
        let lines = String::from_utf8(grep.output().unwrap().stdout).unwrap();
        let in_code: BTreeSet<_> = lines.lines().filter_map(|it| it.split('"').nth(1)).collect();
        let file: Value =
            serde_json::from_str(&read(&format!("expectations/{id}.json"))).unwrap_or_default();
        let entries = file["expectations"].as_array().into_iter().flatten();
        let names = entries.filter_map(|entry| entry["workaround"]["name"].as_str());
        assert_eq!(in_code, names.collect(), "{id}");
        found += in_code.len();
    }
    assert!(found > 0);
}
