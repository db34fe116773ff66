//! The live run. The agent answers by itself, so no model is called.

use super::{SECRET, run};
use crate::support::{Ran, Scratch};

const KEYS: [(&str, &str); 2] = [("OPENAI_API_KEY", SECRET), ("OTHER_TOKEN", "not-for-the-agent")];

fn live(scratch: &Scratch, auth: &str, fault: &str, env: &[(&str, &str)]) -> Ran {
    scratch.write("p.json", r#"{"credentials": {"keys": ["OPENAI_API_KEY"], "login": "login"}}"#);
    run(scratch, &["live", "--preset", "p.json", "--auth", auth], fault, env)
}

#[test]
#[ignore = "needs python3"]
fn each_mode_gives_the_agent_its_own_credentials_alone() {
    let in_ci = [KEYS[0], KEYS[1], ("CI", "1")];
    for (auth, env, has_key, has_home) in [
        ("key", &KEYS[..], true, false),
        ("login", &KEYS, false, true),
        ("auto", &KEYS, false, true),
        ("auto", &in_ci, true, false),
    ] {
        let scratch = Scratch::new();
        scratch.write("login", "");
        live(&scratch, auth, "own-model", env)
            .exits(0)
            .says("STEP prompt PASS")
            .says("RESULT fail=0 pass=4 skip=0 updates_total=2 protocol_version=1")
            .says("agent| my key is")
            .never_says(SECRET);
        let seen = scratch.json("env.json");
        assert_eq!(seen["OPENAI_API_KEY"] == SECRET, has_key, "{auth}");
        assert_eq!(seen["HOME"] == scratch.path().to_str().unwrap(), has_home, "{auth}");
        assert!(seen["OTHER_TOKEN"].is_null());
    }
}

#[test]
#[ignore = "needs python3"]
fn a_wish_for_a_login_passes_only_without_credentials() {
    let scratch = Scratch::new();
    let ran = live(&scratch, "none", "own-model", &KEYS);
    ran.exits(0).says("STEP prompt SKIP").says("session_new=auth_required");
    live(&scratch, "login", "own-model", &KEYS).exits(1).says("STEP session/new FAIL");
    live(&scratch, "key", "own-model", &[]).exits(2).says("needs OPENAI_API_KEY to be set");
}

#[test]
#[ignore = "needs python3"]
fn a_silent_agent_meets_the_limits() {
    let scratch = Scratch::new();
    let ran = live(&scratch, "key", "silent", &[KEYS[0], ("SMOKE_PROMPT_TIMEOUT", "0.1")]);
    ran.exits(1).says("STEP prompt FAIL").says("STEP close PASS");
    let ran = live(&scratch, "key", "silent", &[KEYS[0], ("SMOKE_TOTAL_TIMEOUT", "0.1")]);
    ran.exits(3).says("STEP total FAIL");
}
