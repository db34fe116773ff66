//! Nothing that a tree started outlives it.

use std::process::{Command, Stdio};
use std::time::Duration;

use interop_process::{Tree, Usage, exit_signal};
use tokio::io::{AsyncBufReadExt, BufReader};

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
    let mut output = BufReader::new(tree.stdout.take().unwrap()).lines();
    let mut pids = vec![tree.pid()];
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

#[tokio::test]
async fn a_process_that_ignores_sigterm_is_killed() {
    let (mut tree, pids) = start("trap '' TERM; sleep 600 & echo $!; wait", 1).await;
    let status = tree.stop(Duration::from_millis(100)).await.unwrap();
    assert!(exit_signal(status) == Some(9) || status.success(), "{status}");
    assert_eq!(living(&pids), [0; 0]);
}
