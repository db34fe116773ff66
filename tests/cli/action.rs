//! The steps of the GitHub Action that download and check, in the environment that a job gives them.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use crate::support::{ACP_RUN, REPO, Ran, Scratch};

fn act(scratch: &Scratch, subject: &str, args: &str, command: &str) -> Ran {
    let folder = Path::new(ACP_RUN).parent().unwrap().display();
    let mut step = Command::new("bash");
    step.arg(format!("{REPO}/.github/check.sh")).current_dir(scratch.path());
    step.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    step.envs([("SUBJECT", subject), ("ARGS", args), ("COMMAND", command)]);
    step.envs([("RUNNER_TEMP", "."), ("GITHUB_OUTPUT", "out"), ("GITHUB_STEP_SUMMARY", "summary")]);
    Ran::of(&mut step)
}

#[test]
fn a_failed_check_fails_the_step_and_leaves_its_reports_and_a_summary() {
    let scratch = Scratch::new();
    let command = "acp-run agent --fault cancel-is-end-turn";
    let ran = act(&scratch, "agent", "--only\n'cancel/*'\n", command);
    ran.exits(1).says("FAIL cancel.1");
    let lines: Vec<_> = ran.stdout.lines().collect();
    let token = lines[0].strip_prefix("::stop-commands::").unwrap();
    assert_eq!(lines[lines.len() - 1], format!("::{token}::"));

    assert!(scratch.read("summary").contains("`cancel.1`"));
    let output = scratch.read("out");
    let reports = output.trim().strip_prefix("reports=").unwrap();
    for name in ["report.json", "junit.xml", "report.html"] {
        assert!(scratch.read(&format!("{reports}/{name}")).contains("cancel.1"), "{name}");
    }
}

#[test]
fn each_subject_gets_its_words_unexpanded() {
    for subject in ["agent", "client", "plugin"] {
        let scratch = Scratch::new();
        let words = scratch.path().join("words");
        let program = scratch.script("a b", &format!(r#"echo "$1|$2|$3" >{words:?}; exit 1"#));
        act(&scratch, subject, "", &format!("{program:?} '$HOME' * $(id) {{agent}}"));
        assert_eq!(scratch.read("words"), "$HOME|*|$(id)\n", "{subject}");
        assert!(scratch.read("summary").contains("## acp-run: "), "{subject}");
    }
    act(&Scratch::new(), "editor", "", "true").exits(2).says("subject must be");
}

const VERSION: &str = env!("CARGO_PKG_VERSION");
const TAGGED: &str = "1111111111111111111111111111111111111111";

/// A release in `site/`, of a program that says it is this version. Returns its archive's name.
fn release(scratch: &Scratch, version: &str) -> String {
    let name = format!("acp-run-{VERSION}-aarch64-unknown-linux-musl");
    let folder = format!("site/o/r/releases/download/v{VERSION}");
    scratch.write("site/o/r/info/refs", format!("{TAGGED}\trefs/tags/v{VERSION}\n"));
    scratch.script(&format!("{folder}/{name}/acp-run"), &format!("echo acp-run {version}"));
    let pack = "tar -czf $0.tar.gz $0; { sha256sum $0.tar.gz || shasum -a 256 $0.tar.gz; } >$0.tar.gz.sha256";
    Ran::of(
        Command::new("bash").args(["-c", pack, &name]).current_dir(scratch.path().join(&folder)),
    )
    .exits(0);
    format!("{folder}/{name}.tar.gz")
}

/// Runs the download step against a server of the files in `site/`.
fn download(scratch: &Scratch, reference: &str) -> Ran {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, site) = (listener.local_addr().unwrap(), scratch.path().join("site"));
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let head = BufReader::new(&socket).lines().map_while(Result::ok);
            let head: Vec<_> = head.take_while(|line| !line.is_empty()).collect();
            let file = std::fs::read(site.join(&head[0].split([' ', '?']).nth(1).unwrap()[1..]));
            let status = if file.is_ok() { "200 OK" } else { "404 Not Found" };
            let head = format!("HTTP/1.0 {status}\r\n\r\n").into_bytes();
            socket.write_all(&[head, file.unwrap_or_default()].concat()).unwrap();
        }
    });
    let mut step = Command::new("bash");
    step.arg(format!("{REPO}/.github/download.sh")).current_dir(scratch.path());
    step.envs([("REPOSITORY", "o/r"), ("REF", reference), ("no_proxy", "*")]);
    step.envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "ARM64")])
        .env("RUNNER_TEMP", scratch.path());
    step.env("GITHUB_SERVER_URL", format!("http://{address}"));
    Ran::of(step.env("GITHUB_OUTPUT", scratch.write("out", "")))
}

#[test]
#[ignore = "needs curl"]
fn a_release_is_taken_only_for_its_own_commit_and_with_its_checksum() {
    let (scratch, tag) = (Scratch::new(), format!("v{VERSION}"));
    let is_installed = || scratch.path().join("acp-run/bin/acp-run").exists();
    let finds = |reference: &str, found: bool| {
        download(&scratch, reference).exits(0);
        assert_eq!((scratch.read("out"), is_installed()), (format!("found={found}\n"), found));
    };
    finds(&tag, false);

    let archive = release(&scratch, VERSION);
    finds("main", false);
    finds(&"2".repeat(40), false);
    scratch.write(&archive, "changed");
    download(&scratch, &tag).exits(2).says("checksum");
    std::fs::remove_file(scratch.path().join(archive + ".sha256")).unwrap();
    download(&scratch, &tag).exits(2).says("status 404");
    assert!(!is_installed());

    release(&scratch, VERSION);
    finds(&tag, true);
    finds(TAGGED, true);
    release(&scratch, "0.0.1");
    download(&scratch, &tag).exits(2).says("does not hold");
}
