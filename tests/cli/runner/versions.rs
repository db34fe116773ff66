//! The cells of ACP v2, and those in which two versions meet.

use super::*;

/// Has every profile. The step `two` serves both versions, and `later` is new in v2.
fn suite_with(versions_of_b: &Value) -> Scratch {
    let suite = suite();
    edit(&suite, "steps.json", |catalogue| {
        let steps = catalogue["steps"].as_array_mut().unwrap();
        for index in [0, 2, 4] {
            steps[index]["versions"] = json!([1, 2]);
        }
        steps[2]["v2"] = json!({"pass": "it works anew"});
        steps[3] = with(steps[3].clone(), &json!({"profile": "stable", "versions": [2]}));
        steps.push(with(
            steps[1].clone(),
            &json!({"id": "no", "profile": "v1-to-v2", "seed": false}),
        ));
    });
    edit(&suite, "matrix.json", |matrix| {
        matrix["profiles"]["v2"] = json!({"suffix": "-v2"});
        for name in ["v1-to-dual", "dual-to-v1", "v1-to-v2"] {
            matrix["profiles"][name] =
                json!({"suffix": format!("-{name}"), "transports": ["stdio"]});
        }
        matrix["languages"]["a"]["versions"] = json!([1, 2]);
        matrix["languages"]["b"]["versions"] = versions_of_b.clone();
    });
    suite
}

#[test]
fn only_languages_that_opt_in_get_the_cells() {
    let listed = |versions| suite_with(&versions).run(&["gen", "--list", "--self"]);
    let only_a = listed(json!([1]));
    only_a.exits(0).says("self-a-http-v2").never_says("x-a-b-stdio-v").never_says("x-b-a-stdio-");
    listed(json!([1, 2])).says("x-a-b-stdio-dual-to-v1").never_says("x-a-b-http-dual-to-v1");
    listed(json!([2])).exits(2).says("languages.b.versions: write [1] or [1, 2]");
}

#[test]
fn a_dual_client_meets_every_v1_agent_as_it_is() {
    let suite = suite_with(&json!([1]));
    suite.run(&["gen", "--out", "out"]).exits(0);
    let client = &suite.json("out/x-a-b-stdio-dual-to-v1.json")["processes"][0];
    assert_eq!(client["env"]["AGENT_CMD"], "${ROOT}/programs/b/launch/agent.sh --transport stdio");
}

#[test]
fn each_profile_has_its_steps_and_tells_each_side_what_to_speak() {
    let suite = suite_with(&json!([1, 2]));
    suite.run(&["gen", "--out", "out"]).exits(0);
    for (suffix, steps, [client, agent]) in [
        ("", "first,one,two,last", ["", ""]),
        ("-v2", "first,two,later,last", [" --protocol 2", " --protocol all"]),
        ("-v1-to-dual", "first,one,last", [" --protocol 1", " --protocol all"]),
        ("-dual-to-v1", "first,one,last", [" --protocol all", " --protocol 1"]),
        ("-v1-to-v2", "no", [" --protocol 1", " --protocol 2"]),
    ] {
        let process = &suite.json(&format!("out/x-a-b-stdio{suffix}.json"))["processes"][0];
        let run = |id, role, flag| {
            format!("${{ROOT}}/programs/{id}/launch/{role}.sh --transport stdio{flag}")
        };
        assert_eq!(process["env"]["STEPS"], steps);
        assert_eq!(process["run"], run("a", "client", client));
        assert_eq!(process["env"]["AGENT_CMD"], run("b", "agent", agent));
    }
}

#[test]
fn a_failure_in_v2_has_that_wording_and_the_page_names_the_versions() {
    let suite = suite_with(&json!([1, 2]));
    edit(&suite, "matrix.json", |matrix| {
        matrix["languages"]["a"]["sdk"] = json!({"name": "reference", "version": "1"})
    });
    suite.write("verdicts", "STEP two FAIL (1 ms) -> no\n");
    let ran = suite.run(&["x-a-b-stdio", "x-a-b-stdio-v2", "--html", "page.html"]);
    ran.exits(1).says("two works").says("it works anew");
    let page = suite.read("page.html");
    assert!(page.contains(r#"b-sdk <span class="soft">1.2, ACP v1 and v2"#), "{page}");
    assert!(page.contains(">Step</th>") && page.contains(">Step, v2</th>"), "{page}");
}
