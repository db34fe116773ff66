//! A checkout laid out like the Java SDK's: its suite run in place, and its programs in ours.

use std::fs;

use super::peers::commit;
use super::*;
use crate::support::REPO;

const POM: &str = r#"<project xmlns="http://maven.apache.org/POM/4.0.0">
  <parent><artifactId>other</artifactId><version>1</version></parent>
  <artifactId>acp-java-sdk</artifactId>
  <version>0.90.0-SNAPSHOT</version>
</project>"#;

const FRAMEWORKS: [&str; 4] = ["spring", "spring-webflux", "micronaut", "quarkus"];

fn ours(file: &str) -> Value {
    serde_json::from_str(&fs::read_to_string(format!("{REPO}/{file}")).unwrap()).unwrap()
}

/// Programs that pass every step but `one`, and cannot be built before the SDK is installed.
fn checkout() -> Scratch {
    let (checkout, small) = (Scratch::new(), suite());
    let file = |name: &str| format!("integration-testing/{name}");
    checkout.write("pom.xml", POM);
    checkout.write(&file("steps.json"), small.read("steps.json"));
    checkout.write(&file("verdicts"), "STEP one FAIL (1 ms) -> not yet\n");
    checkout.script(&file("scripts/mvnw.sh"), r#"echo "$*" >>installs"#);
    for dir in ["java", "spring"] {
        let launch = |name| file(&format!("programs/{dir}/launch/{name}.sh"));
        let build =
            r#"[[ -f $IT_ROOT/../installs && -x $MVNW && $ACP_VERSION == 0.90.0-SNAPSHOT ]]"#;
        checkout.script(&launch("build"), build);
        checkout.script(&launch("agent"), AGENT);
        checkout.script(&launch("client"), CLIENT);
    }
    let entry = json!({
        "step": "one", "when": {"client": "java"}, "contains": "not yet", "see": "P3", "reason": "Planned.",
    });
    put(&checkout, &file("expectations/java.json"), &json!({"expectations": [entry]}));
    let java =
        json!({"enabled": true, "dir": "programs/java", "transports": ["stdio", "http", "ws"]});
    let matrix = json!({"languages": {"java": java}, "pairs": [["java", "java"]], "self": []});
    put(&checkout, &file("matrix.json"), &with(small.json("matrix.json"), &matrix));
    checkout
}

/// A suite whose `java` has only stdio, a caveat and a known fault, and our entry for the peer.
fn host(checkout: &Scratch) -> Scratch {
    let suite = suite();
    let peer = with(ours("peers.json")["java-sdk"].take(), &json!({"url": checkout.path()}));
    put(&suite, "peers.json", &json!({"java-sdk": peer}));
    edit(&suite, "matrix.json", |matrix| {
        matrix["transports"] = json!(["stdio", "http", "ws"]);
        matrix["languages"]["a"]["transports"] = matrix["transports"].clone();
        matrix["languages"]["java"] = json!({
            "enabled": true, "dir": "programs/java", "transports": ["stdio"], "tools": [],
            "peers": ["java-sdk"], "sdk": {"name": "java-sdk", "version": "0.14.0"}, "caveats": ["Ours."],
        });
    });
    edit(&suite, "steps.json", |catalogue| {
        catalogue["steps"][3] = with(catalogue["steps"][0].clone(), &json!({"id": "newer"}))
    });
    suite.script("programs/java/launch/build.sh", "");
    suite.script("programs/java/launch/client.sh", CLIENT);
    expect(&suite, "java", &[json!({"step": "two", "when": {"client": "java"}})]);
    suite
}

#[test]
fn in_place_the_sdk_is_installed_once_and_the_configs_run() {
    let checkout = checkout();
    edit(&checkout, "integration-testing/matrix.json", |it| {
        it["languages"]["java"]["tools"] = json!([])
    });
    let inside = |args: &[&str]| {
        Ran::of(
            checkout
                .acp_run(args)
                .current_dir(checkout.path().join("integration-testing/programs")),
        )
    };
    inside(&["gen", "--out", "../configs"]).exits(0);
    inside(&[]).exits(0).says("2 scenarios, 0 failed").says("1 xfail").never_says("took the place");
    checkout.run(&["--root", "integration-testing", "--skip-sdk-install"]).exits(0);
    assert_eq!(checkout.read("installs"), "-q -B -DskipTests install\n");

    checkout.script("integration-testing/scripts/mvnw.sh", "echo no such plugin; exit 3");
    inside(&[]).exits(2).says("no such plugin").says("run-all/sdk-install.log");
}

#[test]
fn its_programs_and_expectations_take_the_place_of_ours_on_every_transport() {
    let checkout = checkout();
    commit(&checkout);
    let suite = host(&checkout);
    assert_eq!(suite.run(&["--list", "x-java-a-*", "x-a-java-*"]).stdout.lines().count(), 2);
    let ran = suite.run(&["x-java-a-*", "x-a-java-*", "--peer", "java-sdk=main"]);
    ran.exits(0).says("6 scenarios, 0 failed").says("java-sdk main (").never_says("caveat");
    let console = suite.read("logs/run-all/x-java-a-ws.console.log");
    assert!(
        console.contains("Planned.") && console.contains("ok two") && !console.contains("newer")
    );

    // Its own expectations are about this very version.
    checkout.write("integration-testing/verdicts", "");
    let local = format!("java-sdk={}", checkout.path().display());
    suite.run(&["x-java-a-ws", "--peer", &local]).exits(1).says("out of date");
    suite.run(&["x-java-a-ws", "--peer", "java-sdk=absent"]).exits(2).says("peer-java-sdk.log");
}

#[test]
fn a_framework_from_a_checkout_is_blocked_without_one() {
    let checkout = checkout();
    commit(&checkout);
    let suite = host(&checkout);
    let spring = json!({
        "from": "java-sdk", "dir": "programs/spring", "language": "java", "clientTransports": ["http"],
    });
    let steps = json!({"agentSteps": ["two"], "clientSteps": ["two"]});
    put(
        &suite,
        "smoke.json",
        &with(steps, &json!({"peer": "a", "frameworks": {"spring": spring}})),
    );
    let needs = "needs a checkout of java-sdk that has integration-testing/";
    suite.run(&["--tag", "fw"]).exits(2).says("BLOCKED").says(needs);
    suite
        .run(&["--tag", "fw", "--peer", "java-sdk=main"])
        .exits(0)
        .says("fw-spring-client-http PASS");

    // An older checkout has no programs, and ours are built on it.
    fs::remove_dir_all(checkout.path().join("integration-testing")).unwrap();
    commit(&checkout);
    let ran = suite.run(&["--tag", "fw", "x-java-a-stdio", "--peer", "java-sdk=main"]);
    ran.exits(0).says(needs).says("Written for 0.14.0: Ours.").says("fixed: two");
}

#[test]
fn a_framework_of_ours_meets_each_peer_and_gives_way_to_a_checkouts() {
    let checkout = checkout();
    commit(&checkout);
    let suite = host(&checkout);
    for (name, source) in [("build", ""), ("agent", AGENT), ("client", CLIENT)] {
        suite.script(&format!("programs/spring/launch/{name}.sh"), source);
    }
    let spring = json!({
        "from": "java-sdk", "dir": "programs/spring", "language": "java", "otherPeers": ["b"],
        "clientTransports": ["http"], "caveats": ["Our mounting."],
    });
    let smoke = json!({
        "peer": "a", "agentSteps": ["two"], "clientSteps": ["two"], "frameworks": {"spring": spring},
    });
    put(&suite, "smoke.json", &smoke);
    let ran = suite.run(&["--tag", "fw", "--strict"]);
    ran.exits(0).says("fw-spring-client-http-b PASS").says("2 scenarios").says("Our mounting.");
    let ran = suite.run(&["fw-spring-client-http", "--peer", "java-sdk=main"]);
    ran.exits(0).never_says("Our mounting.");
    assert!(suite.read("logs/fw-spring-client-http/client.log").contains("integration-testing/"));
}

/// The Java SDK's `smoke.json` is ours, less the frameworks and the keys that we added.
fn smoke_suite() -> Scratch {
    let suite = Scratch::new();
    let mut smoke = ours("smoke.json");
    let frameworks = smoke["frameworks"].as_object_mut().unwrap();
    frameworks.retain(|name, _| FRAMEWORKS.contains(&name.as_str()));
    for framework in frameworks.values_mut().map(|it| it.as_object_mut().unwrap()) {
        let added = ["from", "language", "peer", "otherPeers", "moreSteps", "caveats"];
        framework.retain(|key, _| !added.contains(&key.as_str()));
        suite.script(&format!("{}/launch/agent.sh", framework["dir"].as_str().unwrap()), "");
    }
    smoke["load"].as_object_mut().unwrap().remove("generator");
    put(&suite, "smoke.json", &with(smoke, &json!({"peer": "typescript"})));
    put(&suite, "steps.json", &ours("steps.json"));
    let matrix = json!({"pairs": [], "stepSelection": "seed"});
    put(&suite, "matrix.json", &with(ours("matrix.json"), &matrix));
    suite
}

#[test]
fn its_smoke_values_give_its_eighteen_scenarios() {
    let mut wanted = FRAMEWORKS.map(|name| format!("load-10-fw-{name}")).to_vec();
    for name in FRAMEWORKS {
        let cells = ["agent-http", "agent-ws", "agent-stdio", "client-http"];
        let cells = &cells[..if name == "spring-webflux" { 2 } else { 4 }];
        wanted.extend(cells.iter().map(|cell| format!("fw-{name}-{cell}")));
    }
    let listed = smoke_suite().run(&["gen", "--list"]);
    let mut names: Vec<_> = listed.stdout.lines().filter_map(|it| it.split(' ').next()).collect();
    names.sort();
    wanted.sort();
    assert_eq!((names.len(), names), (18, wanted.iter().map(String::as_str).collect()));
    listed.says("typescript client -> quarkus-hosted java agent over ws, 13 smoke steps");
    listed.says("spring-built java client -> typescript agent over http, 10 smoke steps");
}

#[test]
fn its_smoke_files_are_written_and_checked_by_their_meaning() {
    let suite = smoke_suite();
    suite.run(&["gen", "--out", "configs"]).exits(0);
    let cell = suite.json("configs/fw-spring-webflux-agent-http.json");
    let run =
        "${ROOT}/programs/spring/launch/agent.sh --web reactive --transport http --port ${PORT}";
    assert_eq!((&cell["timeoutSec"], &cell["processes"][0]["run"]), (&json!(370), &json!(run)));
    assert_eq!(cell["assertions"]["forbiddenOutput"], json!({"agent": [" ERROR ", " WARN "]}));
    let greeting = r#"STEP init\.initialize PASS .*"name":"interop-spring-agent""#;
    assert_eq!(cell["assertions"]["requiredPatterns"], json!({"client": [greeting]}));
    let load = suite.json("configs/load-10-fw-quarkus.json");
    assert_eq!(load["processes"][0]["env"], json!({"JAVA_OPTS": "-Xmx512m"}));
    assert!(load["processes"][1]["run"].as_str().unwrap().ends_with("/acp 10 10 perclient"));

    let marked = json!({"comment": "GENERATED by GenConfigs.java from smoke.json"});
    suite.write("configs/load-10-fw-quarkus.json", with(load, &marked).to_string());
    suite.run(&["gen", "--check"]).exits(0);
    edit(&suite, "smoke.json", |smoke| smoke["frameworks"]["quarkus"]["agentArgs"] = json!("-x"));
    suite.run(&["gen", "--check"]).exits(1).says("configs/load-10-fw-quarkus.json");
}
