use interop_transcript::{Frame, Headers, HttpRequest, Masker, Side, What, is_key_like};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::recorded;

fn masked_frames<const N: usize>(frames: [&str; N]) -> [String; N] {
    let frames = frames.map(|text| What::Frame(Frame::new(Side::Client, text.to_owned())));
    let text = |what| match what {
        What::Frame(frame) => frame.text.lossy().into_owned(),
        _ => unreachable!(),
    };
    recorded(frames).into_iter().map(text).collect::<Vec<_>>().try_into().unwrap()
}

/// The text with each mask as `#`.
fn outline(text: &str) -> String {
    let mut parts = text.split(Masker::PREFIX);
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |all, part| all + "#" + &part[12..])
}

fn with_env(value: &str) -> String {
    json!({"params": {"mcpServers": [{"env": [{"name": "A", "value": value}]}]}}).to_string()
}

#[test]
fn only_the_secrets_of_a_frame_change() {
    for (frame, wanted) in [
        (
            r#"{"id": 9007199254740993,"mcpServers":[{"name":"m","env":[{"value":"x","name":"A"}]}]}"#,
            r##"{"id": 9007199254740993,"mcpServers":[{"name":"m","env":[{"value":"#","name":"A"}]}]}"##,
        ),
        (
            r#"{"mcpServers":[{"headers":{"X":"Bearer a\"b"},"url":"u"}],"cwd":"/w"}"#,
            r##"{"mcpServers":[{"headers":{"X":"Bearer #"},"url":"u"}],"cwd":"/w"}"##,
        ),
        (
            r#"{"env":[{"name":"LANG","value":"C"},{"name":"API_KEY","value":"k"}]}"#,
            r##"{"env":[{"name":"LANG","value":"C"},{"name":"API_KEY","value":"#"}]}"##,
        ),
        (
            r#"{"mcpServers":[{"args":["--api-key","k","-v","--token=t","db://me:pw@h"]}]}"#,
            r##"{"mcpServers":[{"args":["--api-key","#","-v","--token=#","db://me:#@h"]}]}"##,
        ),
        (
            r#"{"mcpServers":[{"args":["-H","Authorization: Token t","--pw","a \"b\"","x"]}]}"#,
            r##"{"mcpServers":[{"args":["-H","Authorization: #","--pw","#","x"]}]}"##,
        ),
        (
            r#"{"jsonrpc":"2.0","mcpServers":[{"name":"key=n","url":"https://h/mcp?api_key=k&v=1"}]}"#,
            r#"{"jsonrpc":"2.0","mcpServers":[{"name":"key=n","url":"https://h/mcp?api_key=#&v=1"}]}"#,
        ),
        (
            r#"{"method":"authenticate","params":{"_meta":{"api-key":"k","region":"eu"}}}"#,
            r##"{"method":"authenticate","params":{"_meta":{"api-key":"#","region":"eu"}}}"##,
        ),
        (r#"{"mcpServers":[{"env":[{"value":"cut of"#, r##"{"mcpServers":[{"env":[{"value":"#"##),
    ] {
        assert_eq!(outline(&masked_frames([frame])[0]), wanted);
    }
}

#[test]
fn an_echo_gets_the_mask_of_its_secret() {
    let [setup, other, echo] =
        masked_frames([&with_env("marker-1"), &with_env("marker-2"), "it is marker-1!"]);
    assert_eq!(outline(&echo), "it is #!");
    let mask = &echo["it is ".len()..echo.len() - 1];
    assert!(setup.contains(mask) && !other.contains(mask));
}

#[test]
fn folders_words_and_numbers_stay_what_they_are_elsewhere() {
    let later = r#"{"cwd":"/home/me/work","stopReason":"end_turn","id":12345678}"#;
    for value in ["/home/me/work", "end_turn", "12345678"] {
        assert_eq!(masked_frames([&with_env(value), later])[1], later);
    }
}

#[test]
fn credentials_in_a_request_are_masked() {
    let headers = [
        ("authorization", "Basic YTpi", "Basic #"),
        ("x-api-key", "k", "#"),
        ("cookie", "a=1; b=2", "a=#; b=#"),
        ("acp-session-id", "s", "s"),
    ];
    let request = HttpRequest {
        exchange: 1,
        method: "GET".into(),
        path: "/acp?v=1&access_token=t0k".into(),
        version: "HTTP/1.1".into(),
        headers: Headers(headers.iter().map(|h| (h.0.into(), h.1.into())).collect()),
    };
    let What::HttpRequest(request) = &recorded([What::HttpRequest(request)])[0] else { panic!() };
    assert_eq!(outline(&request.path), "/acp?v=1&access_token=#");
    for (name, _, wanted) in headers {
        assert_eq!(outline(request.headers.get(name).unwrap()), wanted);
    }
}

#[test]
fn credentials_in_a_command_line_are_masked() {
    for (line, wanted) in [
        ("env MY_TOKEN=t agent --api-key k -m m", "env MY_TOKEN=# agent --api-key # -m m"),
        ("--to https://me:acp@host/acp", "--to https://me:#@host/acp"),
        (
            "-H Authorization: Bearer t -H X-Api-Key: k",
            "-H Authorization: Bearer # -H X-Api-Key: #",
        ),
        ("--header=Authorization:Basic YTpi== run", "--header=Authorization:Basic # run"),
        ("--api-key=id:k X-Api-Key:k", "--api-key=# X-Api-Key:#"),
        ("-api-key k --token  t --password p&w?x run", "-api-key # --token  # --password # run"),
        ("--password 'a b' --secret=\"c d\" run", "--password '#' --secret=\"#\" run"),
        ("-H 'Authorization: Token t' run", "-H 'Authorization: #' run"),
        ("--header='X-Api-Key: k' run", "--header='X-Api-Key: #' run"),
        ("sh -c 'agent --token t' run", "sh -c 'agent --token #' run"),
        ("--url=ws://me:pw@h/?token=t&v=1", "--url=ws://me:#@h/?token=#&v=1"),
        ("ws://h/?db=pg://me:pw@d/&h=Authorization:t", "ws://h/?db=pg://me:#@d/&h=Authorization:#"),
        (r"--url='ws://h/'?token=t --pw 'it'\''s' run", "--url='ws://h/'?token=# --pw '# run"),
        ("bad token: it's expired", "bad token: it's expired"),
    ] {
        assert_eq!(outline(&Masker::default().address(line)), wanted);
    }
}

#[test]
fn a_value_that_runs_into_the_next_command_is_masked_when_it_comes_back_alone() {
    let mut masker = Masker::default();
    masker.address("sh -c export API_KEY=sk-123456&&agent");
    assert_eq!(outline(&masker.text("bad key sk-123456")), "bad key #");
}

#[test]
fn a_secret_is_found_however_json_spells_it() {
    let mut masker = Masker::default();
    masker.learn_variable("DB_PASSWORD", r#"a"b/é-1234"#);
    for spelling in [r#"a\"b/é-1234"#, r#"a\"b\/é-1234"#, r#"a\"b/\u00e9-1234"#] {
        assert_eq!(outline(&masker.text(spelling)), "#");
    }
}

#[test]
fn a_folder_of_keys_is_no_secret() {
    let folder = env!("CARGO_MANIFEST_DIR");
    let mut masker = Masker::default();
    masker.learn_variable("KEY_DIR", folder);
    assert_eq!(masker.text(folder), folder);
}

#[test]
fn the_words_of_the_protocol_are_no_secret_but_any_other_word_is() {
    let text = "terminal/create required session/request_permission cancelled sessionId";
    for word in ["terminal", "required", "permission", "cancelled", "sessionId"] {
        let mut masker = Masker::default();
        assert_eq!(outline(&masker.address(&format!("--key {word}"))), "--key #");
        masker.learn_variable("API_KEY", word);
        assert_eq!(masker.text(text), text);
    }
    for secret in ["correcthorse", "terminal1", "password"] {
        let mut masker = Masker::default();
        masker.address(&format!("--auth {secret}"));
        assert_eq!(outline(&masker.text(secret)), "#");
    }
}

#[test]
fn key_like_names_are_told_from_others() {
    for name in ["OPENAI_API_KEY", "apiKey", "GH_PAT", "x-auth", "DB_PASSWORD", "AWS_SECRET_ID"] {
        assert!(is_key_like(name), "{name}");
    }
    for name in ["PATH", "PWD", "GIT_AUTHOR_NAME", "SSH_AUTH_SOCK", "--auth-method", "MAX_TOKENS"] {
        assert!(!is_key_like(name), "{name}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_mask_keeps_the_shape_and_hides_the_value(
        secret in r#"[0-9n"\\\n,:{é]{8,12}"#, before in r#"[\\"\n\x01a]{0,3}"#,
    ) {
        let echo = json!({"n": 12345678, "text": format!("{before}{secret}")}).to_string();
        let [setup, echo] = masked_frames([&with_env(&secret), &echo]);
        let setup: Value = serde_json::from_str(&setup).unwrap();
        let mask = setup["params"]["mcpServers"][0]["env"][0]["value"].as_str().unwrap();
        prop_assert_eq!(outline(mask), "#");
        let echo: Value = serde_json::from_str(&echo).unwrap();
        prop_assert_eq!(&echo["n"], 12345678);
        prop_assert!(!echo["text"].as_str().unwrap().contains(&secret));
    }

    #[test]
    fn any_arguments_of_a_server_leave_the_frame_valid(
        args in prop::collection::vec(r#"(--pw|token|Authorization|://|[ =:'"\\?&@é]){0,8}"#, 0..4),
    ) {
        Masker::default().address(&args.join(" "));
        let [frame] = masked_frames([&json!({"mcpServers": [{"args": args}]}).to_string()]);
        let frame: Value = serde_json::from_str(&frame).unwrap();
        prop_assert_eq!(frame["mcpServers"][0]["args"].as_array().unwrap().len(), args.len());
    }

    #[test]
    fn a_frame_with_no_secret_is_never_changed(
        frame in r#"(\{|\}|\[|\]|"env"|"name"|"|:|,|\\|x){0,40}"#,
    ) {
        prop_assert_eq!(&masked_frames([&frame])[0], &frame);
    }
}
