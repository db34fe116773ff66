//! The plugin check against sound and faulty plugins, as a plugin's own tests would run it.

use std::time::Duration;

use interop_animus::{
    Kind, Options, PluginCheck, Provider, Run, Status, Verdict, assert_plugin, check_plugin,
    plugin_cases,
};
use interop_measure::{BenchOptions, bench};
use interop_process::block_on;

const PLUGIN: &str = env!("CARGO_BIN_EXE_example-plugin");

fn plugin(role: &str, fault: &str) -> PluginCheck {
    let mut plugin = PluginCheck::command([PLUGIN, role, fault]);
    plugin.stimulus = (role == "trigger").then(|| r#"touch "$ANIMUS_PLUGIN_DIR/poke""#.to_owned());
    plugin
}

fn only(id: &str) -> Options {
    Options { only: vec![id.to_owned()], ..Options::default() }
}

fn check(plugin: &PluginCheck, options: &Options) -> Run {
    block_on(check_plugin(plugin, options)).unwrap()
}

fn ids(run: &Run, status: Status) -> Vec<&str> {
    run.results.iter().filter(|it| it.status == status).map(|it| &*it.id).collect()
}

#[track_caller]
fn each_fails_alone(role: &str, scenarios: &str) {
    for id in scenarios.split(' ') {
        let run = check(&plugin(role, id), &Options::default());
        assert_eq!((run.status, ids(&run, Status::Fail)), (Verdict::Fail, vec![id]), "{run:#?}");
    }
}

#[test]
fn the_page_names_every_scenario() {
    let page = include_str!("../../../docs/animus.md");
    assert_eq!(plugin_cases().len(), 38);
    for (id, _) in plugin_cases() {
        assert!(page.contains(&format!("`{id}`")), "{id}");
    }
}

#[test]
fn a_provider_passes_with_each_mock() {
    for role in ["claude", "codex", "gemini", "opencode", "acp", "oai"] {
        let run = assert_plugin(&plugin(role, ""), &Options::default());
        let other = if role == "oai" { "" } else { "-oai" };
        let gated = ["single", "parallel"].map(|it| format!("tool-call-{it}{other}"));
        assert_eq!(ids(&run, Status::Skip), gated);
        assert_eq!(run.count(Status::Pass), 17, "{run:#?}");
    }
}

#[test]
fn each_backend_passes_all_its_scenarios() {
    for (role, count) in [
        ("subject", 15),
        ("transport", 12),
        ("trigger", 12),
        ("log-storage", 12),
        ("queue", 10),
        ("memory", 10),
        ("durable", 10),
        ("notifier", 10),
    ] {
        let run = assert_plugin(&plugin(role, ""), &Options::default());
        assert_eq!((run.count(Status::Pass), run.results.len()), (count, count), "{run:#?}");
    }
}

#[test]
fn each_lifecycle_fault_fails_its_scenario() {
    each_fails_alone(
        "log-storage",
        "manifest handshake ping health bad-line shutdown-exit json-rpc",
    );
}

#[test]
fn each_provider_fault_fails_its_scenario() {
    each_fails_alone("claude", "streaming-short streaming-medium streaming-long error-recovery");
    each_fails_alone("claude", "tool-call-single tool-call-parallel resume-session cancellation");
    each_fails_alone("oai", "tool-call-single-oai tool-call-parallel-oai");
}

#[test]
fn each_backend_fault_fails_its_scenario() {
    each_fails_alone(
        "subject",
        "advertise-kinds subject-list subject-crud-round-trip subject-watch-stream",
    );
    each_fails_alone("subject", "subject-get subject-schema advertised-methods");
    each_fails_alone("queue", "queue-round-trip");
    each_fails_alone("memory", "memory-round-trip");
    each_fails_alone("durable", "step-runs-once");
    each_fails_alone("notifier", "notifier-schema");
    each_fails_alone("transport", "start-shutdown schema-health serve-and-accept");
    each_fails_alone("trigger", "trigger-schema watch-fires-event event-payload-shape");
    each_fails_alone("log-storage", "schema-health store-query-round-trip tail-replay");
}

/// Another server could get such a port, and would accept the connection in the plugin's place.
#[test]
fn a_transport_is_given_no_port_that_the_system_hands_out() {
    let run = check(&plugin("transport", "serve-and-accept"), &only("serve-and-accept"));
    let (_, rest) = run.results[0].detail.split_once("127.0.0.1:").unwrap();
    let port: u16 = rest.split(' ').next().unwrap().parse().unwrap();
    assert!(port < 32_768, "{run:#?}");
}

#[test]
fn no_wording_turns_a_failure_into_a_skip() {
    let run = check(&plugin("subject", "misconfigured"), &only("subject-*"));
    assert_eq!(run.count(Status::Fail), 4, "{run:#?}");
    let run = check(&plugin("trigger", "misconfigured"), &only("watch-fires-event"));
    assert_eq!(run.status, Verdict::Fail);
}

#[test]
#[should_panic(expected = "BLOCKED")]
fn a_run_of_skips_does_not_pass() {
    assert_plugin(&plugin("claude", ""), &only("*-oai"));
}

#[test]
fn a_flood_on_stderr_blocks_nothing() {
    assert_plugin(&plugin("claude", "flood"), &only("streaming-short"));
}

#[test]
fn an_early_call_may_be_held_back() {
    let run = assert_plugin(&plugin("subject", "hold-back"), &only("before-initialized"));
    assert!(run.results[0].detail.contains("held back"), "{run:#?}");
}

#[test]
fn an_early_answer_is_a_note() {
    let only = ["before-initialized", "ping"].map(str::to_owned).into();
    let options = Options { strict: true, only, ..Options::default() };
    let run = assert_plugin(&plugin("subject", "before-initialized"), &options);
    assert_eq!(ids(&run, Status::Note), ["before-initialized"]);
}

#[track_caller]
fn fails_with(role: &str, fault: &str, id: &str, words: &str) {
    let run = check(&plugin(role, fault), &only(id));
    assert_eq!(ids(&run, Status::Fail), [id], "{run:#?}");
    assert!(run.results[0].detail.contains(words), "{run:#?}");
}

#[test]
fn a_plugin_that_needs_params_gets_one_failure() {
    let run = check(&plugin("subject", "needs-params"), &Options::default());
    assert_eq!((ids(&run, Status::Fail), run.results.len()), (vec!["handshake"], 1), "{run:#?}");
}

#[test]
fn a_health_check_that_the_host_would_not_wait_for_fails() {
    fails_with("subject", "slow-health", "health", "the host gives up after 2s");
}

#[test]
fn a_run_that_goes_on_after_its_cancel_fails() {
    fails_with("claude", "late-cancel", "cancellation", "after agent/cancel");
}

#[test]
fn a_subject_that_the_host_cannot_read_fails() {
    fails_with("subject", "odd-status", "subject-list", "`result.subjects.0.status` to be ready");
}

#[test]
fn every_kind_of_a_plugin_is_checked_or_the_one_that_is_asked_for() {
    let run = check(&plugin("multi", "schema-health"), &Options::default());
    assert_eq!(ids(&run, Status::Fail), ["schema-health", "log_storage_backend/schema-health"]);
    let mut second = plugin("multi", "start-shutdown");
    second.kind = Some(Kind::LogStorage);
    assert_eq!(assert_plugin(&second, &Options::default()).count(Status::Pass), 12);
}

#[test]
fn a_nested_event_fails_with_the_reason() {
    let run = check(&plugin("trigger", "nested"), &only("*event*"));
    assert_eq!(ids(&run, Status::Fail), ["event-payload-shape"]);
    assert!(run.results[1].detail.contains("the host drops a nested event"), "{run:#?}");
}

#[test]
fn a_trigger_may_miss_the_first_stimulus() {
    assert_plugin(&plugin("trigger", "deaf"), &only("watch-fires-event"));
}

#[test]
fn a_trigger_gets_its_config_and_the_report_no_secret_of_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("trigger.yaml");
    std::fs::write(&file, "file: other\nslack: {bot_token: xoxb-12345678}").unwrap();
    let mut trigger = plugin("trigger", "");
    trigger.stimulus = Some(r#"touch "$ANIMUS_PLUGIN_DIR/other""#.to_owned());
    trigger.trigger_config = Some(file);
    let run = format!("{:?}", assert_plugin(&trigger, &only("watch-fires-event")));
    assert!(run.contains("bot_token") && !run.contains("xoxb"), "{run}");
}

#[test]
fn a_stray_line_and_an_ignored_exit_fail() {
    let run = check(&plugin("subject", "chatter"), &only("ping"));
    assert!(run.results[0].detail.contains("wanted only JSON on stdout, got pong!"), "{run:#?}");
    let options = Options { timeout: Duration::from_secs(1), ..only("shutdown-exit") };
    let run = check(&plugin("subject", "linger"), &options);
    assert!(run.results[0].detail.starts_with("TIMEOUT"), "{run:#?}");
}

#[test]
fn a_trigger_is_not_blamed_for_its_stimulus() {
    for (stimulus, status) in [(None, Status::Unexercised), (Some("exit 3"), Status::Blocked)] {
        let mut trigger = plugin("trigger", "");
        trigger.stimulus = stimulus.map(str::to_owned);
        let run = check(&trigger, &only("watch-fires-event"));
        assert_eq!((run.status, run.results[0].status), (Verdict::Blocked, status));
    }
}

#[test]
fn scenario_files_take_the_place_of_the_built_in_ones() {
    for (role, fault, status) in [
        ("claude", "", Status::Pass),
        ("claude", "tool-call-single", Status::Fail),
        ("oai", "", Status::Skip),
    ] {
        let mut provider = plugin(role, fault);
        provider.scenarios.push("tests/scenarios".into());
        let run = check(&provider, &Options::default());
        assert_eq!((ids(&run, status), run.status), (vec!["lookup"], status.verdict()), "{run:#?}");
    }
}

#[test]
fn a_baseline_accepts_a_failure_until_it_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let file = Some(folder.path().join("known.json"));
    check(&plugin("subject", "ping"), &Options { write_baseline: file.clone(), ..only("ping") });
    let options = Options { baseline: file, ..only("ping") };
    assert_eq!(ids(&assert_plugin(&plugin("subject", "ping"), &options), Status::Xfail), ["ping"]);
    assert_eq!(check(&plugin("subject", ""), &options).status, Verdict::Fail);
}

#[test]
fn the_bench_counts_each_stream() {
    let provider = |role: &str| Provider {
        label: None,
        command: vec![PLUGIN.to_owned(), role.to_owned()],
        env: Vec::new(),
        model: None,
        timeout: Duration::from_secs(60),
    };
    let options =
        BenchOptions { rounds: 1, prompts: Some(2), warmup: Some(0), ..interop_engine::defaults() };
    let runs = block_on(bench(&["claude", "oai", "subject"].map(provider), &options)).unwrap();
    for run in &runs[..2] {
        let counts: Vec<_> = run.measurements.iter().map(|it| (it.prompts, it.updates)).collect();
        // Each piece of the stream, and the final output.
        assert_eq!(counts, [(2, 2 * 4), (2, 2 * 41), (2, 2 * 301)], "{run:#?}");
        assert!(run.measurements.iter().all(|it| it.first_update.is_some()));
    }
    assert_eq!(runs[2].status, Verdict::Fail);
}
