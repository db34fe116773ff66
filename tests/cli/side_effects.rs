//! What a command leaves of the user's files, settings, sessions and processes.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{ACP_RUN, QUIRKY, REPO, Ran, Scratch, eventually, is_alive, signal};

fn sessions(scratch: &Scratch) -> usize {
    fs::read_dir(scratch.path().join("sessions")).unwrap().count()
}

#[test]
#[ignore = "needs python3"]
fn more_than_the_errand_is_rejected_though_it_names_the_errands_file() {
    let scratch = Scratch::new();
    scratch.check("--only tools/allowed", "pushes").says("which is not just its errand");
    assert_eq!(scratch.read("answers.log"), "reject_once\nreject_once\n");
}

#[test]
#[ignore = "needs python3"]
fn an_interrupted_check_cleans_up_and_reports_what_it_found() {
    let scratch = Scratch::new();
    scratch.check("--only settings/options --exclude config.4", "").exits(0);
    let check =
        scratch.checking("--only settings/options", "banner hangs-on-setting").spawn().unwrap();
    eventually("the setting to change", || (scratch.read("model") == "other").then_some(()));
    signal(&check, Signal::INT);
    Ran::wait(check).exits(130).says("FAIL stdio.1").says("interrupted");
    assert_eq!((scratch.read("model"), sessions(&scratch)), ("usual".to_owned(), 0));
    assert_eq!(scratch.json("r.json")["verdict"], "fail");
}

#[test]
#[ignore = "needs python3"]
fn a_setting_is_put_back_after_a_crash() {
    let scratch = Scratch::new();
    scratch.check("--only settings/options", "crashes-on-setting").exits(1);
    assert_eq!((scratch.read("model"), sessions(&scratch)), ("usual".to_owned(), 0));
}

#[test]
#[cfg(target_os = "linux")]
fn a_job_that_the_agent_left_running_outlives_the_tap() {
    let scratch = Scratch::new();
    let agent = "setsid nohup sh -c 'echo $$ >job; exec sleep 600' & until [[ -s job ]]; do sleep 0.05; done";
    scratch.tap(&["--transcript", "t.jsonl"], "", agent).exits(0);
    let job: u32 = scratch.read("job").trim().parse().unwrap();
    assert!(is_alive(job));
    kill_process(Pid::from_raw(job.cast_signed()).unwrap(), Signal::KILL).unwrap();
}

#[test]
#[ignore = "needs python3"]
fn load_and_bench_say_how_many_prompts_they_send_and_delete_their_sessions() {
    for (command, count) in
        [("load --clients 3 --prompts 2", 6), ("bench --rounds 2 --prompts 1 --prompt hi", 4)]
    {
        let scratch = Scratch::new();
        let words: Vec<_> = command.split(' ').chain(["--", "python3", QUIRKY]).collect();
        scratch.run(&words).exits(0).says(&format!("Sending {count} prompts"));
        assert_eq!(sessions(&scratch), 0, "{command}");
    }
    Scratch::new().run(&["load", "--", ACP_RUN, "agent"]).exits(0).never_says("Sending");
}

/// No signal is sent: the script is read into a shell whose `kill` only prints its arguments.
#[test]
fn a_plugin_finds_a_kill_that_reads_a_whole_process_group() {
    let scratch = Scratch::new();
    let (found, log) = (scratch.path().join("found"), scratch.path().join("log"));
    let plugin = scratch.script("plugin", &format!("cat \"$(type -P kill)\" >{}", found.display()));
    scratch.run(&["check", "plugin", "--", plugin.to_str().unwrap()]);
    assert_eq!(
        fs::read(&found).unwrap(),
        fs::read(format!("{REPO}/crates/animus/src/mocks/kill.sh")).unwrap()
    );
    for arguments in ["-9 -1234", "-TERM -- -1234", "-s SIGKILL 1234", "-9 -1", "-9 0", "-9 -01"] {
        let line = format!(
            "kill() {{ echo \"$*\" >>{}; }}; set -- {arguments}; . {}",
            log.display(),
            found.display()
        );
        Ran::of(std::process::Command::new("sh").args(["-c", &line]));
    }
    assert_eq!(scratch.read("log"), "-s 9 -- -1234\n-s TERM -- -1234\n-s KILL -- 1234\n");
}
