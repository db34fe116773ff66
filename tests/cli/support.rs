//! A scratch folder, the binary, and what it printed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// The binary under test.
pub const ACP_RUN: &str = env!("CARGO_BIN_EXE_acp-run");

/// The repository, which is also a suite root.
pub const REPO: &str = env!("CARGO_MANIFEST_DIR");

/// An agent that takes its faults as arguments.
pub const QUIRKY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/quirky.py");

/// A folder that is removed when the test ends.
pub struct Scratch {
    path: PathBuf,
    _guard: tempfile::TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let guard = tempfile::tempdir().unwrap();
        Self { path: interop_process::files::real_path(guard.path()).unwrap(), _guard: guard }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file and its folders, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes an executable bash script.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let (path, script) = (self.path.join(name), format!("#!/usr/bin/env bash\n{body}\n"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let file = fs::File::create(&path).unwrap();
        interop_process::write_executable(file, &path, script.as_bytes()).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path.join(name)).expect(name)).into_owned()
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).expect(name)
    }

    /// `acp-run` in this folder, with its output piped and its cache kept inside.
    pub fn acp_run(&self, args: &[&str]) -> Command {
        let mut command = Command::new(ACP_RUN);
        command.args(args).current_dir(&self.path).env("XDG_CACHE_HOME", self.path.join("cache"));
        command.env_remove("GITHUB_STEP_SUMMARY").env_remove("CLICOLOR_FORCE");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs `acp-run` in this folder to its end.
    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.acp_run(args))
    }

    /// `check agent` on the quirky agent, with a report in `r.json`. Words are separated by spaces.
    pub fn checking(&self, flags: &str, quirks: &str) -> Command {
        let mut command = self.acp_run(&["check", "agent", "--report-json", "r.json"]);
        command
            .args(flags.split_whitespace())
            .args(["--", "python3", QUIRKY])
            .args(quirks.split_whitespace());
        command
    }

    /// Runs [`checking`](Self::checking) to its end.
    pub fn check(&self, flags: &str, quirks: &str) -> Ran {
        Ran::of(&mut self.checking(flags, quirks))
    }

    /// The ids of the results in `r.json` that have this status.
    pub fn with_status(&self, status: &str) -> Vec<String> {
        let report = self.json("r.json");
        let results = report["runs"][0]["results"].as_array().unwrap().iter();
        let results = results.filter(|result| result["status"] == status);
        results.map(|result| result["id"].as_str().unwrap().to_owned()).collect()
    }

    /// Runs the tap on this bash source as the agent, with `input` as all that the client says.
    pub fn tap(&self, flags: &[&str], input: &str, agent: &str) -> Ran {
        let mut tap = self.acp_run(&["tap"]);
        tap.args(flags).args(["--", "bash", "-c", agent]);
        Ran::of(tap.stdin(fs::File::open(self.write("input", format!("{input}\n"))).unwrap()))
    }
}

/// A command that has ended. Its checks chain, and show the whole output when they fail.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub fn wait(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        self.require(self.code == Some(code), &format!("exit code {code}, not {:?}", self.code))
    }

    /// Requires the text on stdout or stderr.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        self.require(self.printed(text), &format!("{text:?} in the output"))
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        self.require(!self.printed(text), &format!("no {text:?} in the output"))
    }

    fn printed(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    #[track_caller]
    fn require(&self, holds: bool, wanted: &str) -> &Self {
        assert!(holds, "wanted {wanted}\n--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr);
        self
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// Polls until `probe` gives a value. The limit is long, as it only ends a test that has failed.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        sleep(Duration::from_millis(20));
    }
}

#[cfg(unix)]
pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// Whether the process runs. A zombie does not.
pub fn is_alive(pid: u32) -> bool {
    interop_process::Usage::of(pid).is_some()
}
