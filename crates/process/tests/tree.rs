//! Nothing that a tree started outlives it.

#![cfg(unix)]

use std::io::BufRead;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use interop_process::{Tree, Usage, exit_signal};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

/// Each prints the id of a descendant that shows only one of the signs of membership.
const DESCENDANTS: &str = r#"
    (env -i sleep 600 & echo $!)               # orphaned and with no environment: the group
    (set -m; sleep 600 & echo $!)              # orphaned and in its own group: the marker
    set -m; env -i sleep 600 & echo $!         # in its own group with no environment: the parent
    wait"#;

async fn start(script: &str, lines: usize) -> (Tree, Vec<u32>) {
    let mut command = Command::new("bash");
    command.args(["-c", script]).stdout(Stdio::piped());
    let mut tree = Tree::spawn(command).unwrap();
    let mut pids = vec![tree.pid()];
    let mut output = BufReader::new(tree.stdout.as_mut().unwrap()).lines();
    for _ in 0..lines {
        pids.push(output.next_line().await.unwrap().unwrap().parse().unwrap());
    }
    assert_eq!(living(&pids), pids);
    (tree, pids)
}

fn living(pids: &[u32]) -> Vec<u32> {
    pids.iter().copied().filter(|pid| Usage::of(*pid).is_some()).collect()
}

#[tokio::test]
async fn stopping_ends_every_descendant_and_no_other_tree() {
    let (_other, others) = start("echo $$; sleep 600", 1).await;
    let (mut tree, pids) = start(DESCENDANTS, 3).await;
    assert!(tree.usage().unwrap().rss_bytes > Usage::of(tree.pid()).unwrap().rss_bytes);
    tree.stop(Duration::from_secs(30)).await.unwrap();
    assert_eq!(living(&pids), [0; 0]);
    assert_eq!(living(&others), others);
}

#[tokio::test]
async fn dropping_ends_every_descendant() {
    let (tree, pids) = start(DESCENDANTS, 3).await;
    drop(tree);
    assert_eq!(living(&pids), [0; 0]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_orphan_is_found_while_it_loads_a_program() {
    let script = r#"again='exec sh -c "$0" "$0"'; set -m; sh -c "$again" "$again" & echo $!"#;
    let mut command = Command::new("bash");
    command.args(["-c", script]).env("LARGE", "x".repeat(40_000)).stdout(Stdio::piped());
    let mut tree = Tree::spawn(command).unwrap();
    let line = BufReader::new(tree.stdout.take().unwrap()).lines().next_line().await;
    let orphan: u32 = line.unwrap().unwrap().parse().unwrap();
    tree.wait().await.unwrap();
    let missed = (0..50).filter(|_| tree.usage().is_none()).count();
    kill_process_group(Pid::from_raw(orphan.cast_signed()).unwrap(), Signal::KILL).unwrap();
    assert_eq!(missed, 0);
}

#[tokio::test]
async fn a_process_that_ignores_sigterm_is_killed() {
    let (mut tree, pids) = start("trap '' TERM; sleep 600 & echo $!; wait", 1).await;
    let status = tree.stop(Duration::from_millis(100)).await.unwrap();
    assert_eq!(exit_signal(status), Some(9), "{status}");
    assert_eq!(living(&pids), [0; 0]);
}

#[tokio::test]
async fn no_script_lives_to_see_its_command_ended() {
    const SCRIPTS: usize = 40;
    let script = format!(
        "for _ in {{1..{SCRIPTS}}}; do (sleep 600 & echo $!; wait; echo went on) & done; wait"
    );
    for grace in [Duration::ZERO, Duration::from_secs(30)] {
        let (mut tree, _) = start(&script, SCRIPTS).await;
        tree.stop(grace).await.unwrap();
        let mut rest = String::new();
        tree.stdout.take().unwrap().read_to_string(&mut rest).await.unwrap();
        assert_eq!(rest, "", "with a grace of {grace:?}");
    }
}

/// The test starts itself as the program that is killed.
#[tokio::test]
async fn sigkill_of_the_owner_and_its_group_ends_every_descendant_and_no_other_tree() {
    if std::env::var_os("AS_OWNER").is_some() {
        let (mut ended, _) = start("sleep 600 & echo $$; wait", 1).await;
        let (_tree, mut pids) = start(DESCENDANTS, 3).await;
        ended.stop(Duration::ZERO).await.unwrap();
        let (_unmarked, more) = start("exec env -i sh -c 'echo $$; exec sleep 600'", 1).await;
        pids.extend(more);
        eprintln!("{}", pids.iter().map(u32::to_string).collect::<Vec<_>>().join(" "));
        std::future::pending::<()>().await;
    }
    let (_other, others) = start("echo $$; sleep 600", 1).await;
    let mut owner = Command::new(std::env::current_exe().unwrap());
    owner.args(["sigkill_of_the_owner", "--nocapture"]).env("AS_OWNER", "1").process_group(0);
    let mut owner = owner.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let line = std::io::BufReader::new(owner.stderr.take().unwrap()).lines().next();
    let pids: Vec<u32> = line.unwrap().unwrap().split(' ').map(|it| it.parse().unwrap()).collect();
    assert_eq!(living(&pids), pids);

    kill_process_group(Pid::from_child(&owner), Signal::KILL).unwrap();
    owner.wait().unwrap();
    for _ in (0..3000).take_while(|_| !living(&pids).is_empty()) {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert_eq!(living(&pids), [0; 0]);
    assert_eq!(living(&others), others);
}
