//! What counts as evidence that a client has taken a message, or has not.

use super::{PATIENT, check, status_of};
use crate::support::{ACP_RUN, Ran, Scratch};

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/check_client/client.py");

fn with_habit(scratch: &Scratch, flags: &[&str], habit: &str) -> Ran {
    let flags = [flags, &["--report-json", "report.json"]].concat();
    check(scratch, &flags, &["python3", CLIENT, "{agent}", habit])
}

fn with_fault(only: &str, fault: &str) -> Ran {
    let client =
        [ACP_RUN, "raw", "client", "--transport", "ws", "--url", "{ws-url}", "--fault", fault];
    check(&Scratch::new(), &[&PATIENT[..], &["--only", only]].concat(), &client)
}

#[test]
#[ignore = "needs Python"]
fn a_client_that_serves_nothing_is_blocked_and_one_that_shows_nothing_gets_no_credit() {
    let scratch = Scratch::new();
    let flags = [&PATIENT[..], &["--only", "prompt.12,config.6,schema.3,perm.4,flow.5"]].concat();
    with_habit(&scratch, &flags, "deaf")
        .exits(2)
        .says("served no request")
        .says("TypeError: cannot draw");
    for (habit, status) in [("mute", "unexercised"), ("none", "pass")] {
        with_habit(&scratch, &flags, habit).exits(0);
        for rule in ["prompt.12", "config.6", "flow.5"] {
            assert_eq!(status_of(&scratch, rule), status, "{habit} {rule}");
        }
    }
}

#[test]
#[ignore = "needs Python"]
fn text_that_stops_is_traced_to_the_frame_before() {
    let flags = [&PATIENT[..], &["--only", "shape.1"]].concat();
    with_habit(&Scratch::new(), &flags, "hides-text-after-null-cost")
        .says("the update `usage_update` with `cost` null: it printed no more")
        .says("1 warned");
}

#[test]
#[ignore = "needs Python"]
fn a_request_is_ignored_once_a_later_one_is_answered_unless_a_limit_was_given() {
    let scratch = Scratch::new();
    with_habit(&scratch, &["--only", "rpc/ids"], "ignores-id-0")
        .exits(1)
        .says("5s after a later one had got its own")
        .never_says("again, alone");
    with_habit(&scratch, &["--only", "rpc/ids", "--timeout", "30"], "slow-on-id-0").exits(0);
}

#[test]
fn a_failure_names_the_one_shape_and_the_report_says_how_much_was_sent() {
    with_fault("shape.3", "rejects-grouped-choices")
        .says("`configOptions[].options[]` as SessionConfigSelectGroup")
        .says("1 warned")
        .says("the sweeps sent");
    with_fault("prompt.12", "refuses-two-kinds-of-update")
        .says("failed on the update `config_option_update`")
        .says("failed on the update `usage_update`");
}

#[test]
fn a_fault_of_the_transport_is_named_and_the_check_goes_on() {
    for (fault, url, rule) in
        [("only-binary-frames", "{ws-url}", "ws.4"), ("names-no-connection", "{url}", "http.20")]
    {
        let scratch = Scratch::new();
        let transport = if url == "{url}" { "http" } else { "ws" };
        let client =
            [ACP_RUN, "raw", "client", "--transport", transport, "--url", url, "--fault", fault];
        let flags = [&PATIENT[..], &["--only", "fs/read", "--report-json", "report.json"]].concat();
        check(&scratch, &flags, &client).exits(0).says(&format!("WARN {rule}"));
        assert_eq!(status_of(&scratch, "fs.2"), "pass");
    }
}
