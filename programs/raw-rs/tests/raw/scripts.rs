//! Agents on stdio, as shell scripts that differ in a few branches of a `case`.

use crate::{Verdicts, driver};

async fn probe(cases: &str, start: &str, branches: &str, timeouts: &str) -> Verdicts {
    let script = format!(
        r#"say() {{ echo "{{\"jsonrpc\":\"2.0\",\"id\":$1,$2}}"; }}
        fail() {{ say "$1" "\"error\":{{\"code\":$2,\"message\":\"no\"}}"; }}
        {start}
        while read -r line; do
          id=${{line#*'"id":'}} id=${{id%%,*}}
          case $line in
            {branches}
            *'"id":1'???,*) say "$id" '"result":{{}}' ;;
          esac
        done"#
    );
    let mut command = driver(&["client", "--transport", "stdio", "--cases", cases]);
    command.env("AGENT_CMD", r#"bash -c "$SCRIPT""#).env("SCRIPT", script);
    Verdicts::of(command.env("STEP_TIMEOUTS", timeouts)).await
}

#[tokio::test]
async fn the_probe_that_kills_an_agent_fails_and_the_next_gets_a_new_one() {
    let cases =
        "raw.invalid-request.not-object,raw.invalid-request.null,raw.invalid-request.empty-object";
    let branches = "42) exit 7 ;; null) fail null -32600; exit ;; '{}') fail null -32600 ;;";
    probe(cases, "", branches, "")
        .await
        .has("raw.invalid-request.not-object", false, "the connection closed")
        .has("raw.invalid-request.null", false, r#"after {"jsonrpc":"2.0","id":null"#)
        .has("raw.invalid-request.empty-object", true, "-32600");
}

#[tokio::test]
async fn an_agent_that_hangs_is_replaced() {
    let (cases, timeouts) = ("raw.id.zero,raw.notification.unknown", "raw.id.zero=100");
    let verdicts = probe(cases, "", r#"*'"id":0,'*) exec sleep 600 ;;"#, timeouts).await;
    verdicts.has("raw.id.zero", false, "TIMEOUT after 100 ms");
    assert!(verdicts.0.ends_with("RESULT pass=1 fail=1 hangs=1\n"), "{}", verdicts.0);
}

#[tokio::test]
async fn the_handshake_has_a_limit_of_its_own() {
    let verdicts = probe("raw.id.zero", "exec sleep 600", "", "init.initialize=100").await;
    verdicts.has("raw.id.zero", false, "TIMEOUT after 100 ms");
}

#[tokio::test]
async fn an_error_needs_its_code_its_id_and_a_message() {
    let cases = "raw.parse-error,raw.invalid-request.null,raw.invalid-request.not-object,raw.batch";
    let branches = r#"*'"method":') fail null -32600 ;; null) fail 0 -32600 ;;
        42) say null '"error":{"code":-32600}' ;; '['*) say '"raw-b"' '"result":{}' ;;"#;
    let verdicts = probe(cases, "", branches, "").await;
    for id in cases.split(',') {
        verdicts.has(id, false, ", got {");
    }
}

#[tokio::test]
async fn a_late_answer_is_not_charged_to_the_next_probe() {
    let cases = "raw.invalid-request.method-type,raw.id.null,raw.notification.unknown";
    let branches = r#"*no_such_notification*) fail '"raw-m"' -32600; say null '"result":{}' ;;"#;
    probe(cases, "", branches, "")
        .await
        .has("raw.invalid-request.method-type", false, "got no answer")
        .has("raw.id.null", false, "got no answer")
        .has("raw.notification.unknown", true, "silence");
}

#[tokio::test]
async fn a_result_with_a_null_id_is_not_late_once_that_id_has_been_answered() {
    let branches = r#"*'"id":null,'*) say null '"result":{}' ;;"#;
    probe("raw.id.null,raw.stray-response.null-id", "", branches, "")
        .await
        .has("raw.id.null", true, "")
        .has("raw.stray-response.null-id", false, "wanted silence");
}

#[tokio::test]
async fn an_agent_that_stalls_and_then_answers_passes() {
    let branches = "null) sleep 1; fail null -32600 ;;";
    probe("raw.invalid-request.null", "", branches, "").await.has(
        "raw.invalid-request.null",
        true,
        "",
    );
}

#[tokio::test]
async fn the_probes_of_the_standard_streams_can_fail() {
    let cases = "raw.stdio.eof-answers,raw.stdio.stdout-clean,raw.parse-error.large";
    // A shell would take minutes to read the large line.
    let start = "echo Welcome; exec < <(perl -pe '$| = 1; $_ = qq(x\\n) if length > 999')";
    probe(cases, start, r#"*'"id":'[12],*) say "$id" '"result":{}' ;;"#, "")
        .await
        .has("raw.stdio.eof-answers", false, "answered 2 of 6")
        .has("raw.stdio.stdout-clean", false, "got Welcome")
        .has("raw.parse-error.large", false, "got no answer");
}

#[tokio::test]
async fn an_agent_that_cannot_start_fails_every_probe() {
    probe("raw.batch,raw.id.zero,raw.id.null,raw.nope", "exit 3", "", "")
        .await
        .has("raw.batch", false, "not run: the connection closed")
        .has("raw.id.null", false, "not run: the agent does not complete a handshake")
        .has("raw.nope", false, "unknown-step");
}
