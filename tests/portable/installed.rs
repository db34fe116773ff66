//! A copy of the binary, whose processes and temporary files can be told from all others.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use interop_process::{is_on_a_command_line, split_line, write_executable};

use crate::support::{ACP_RUN, Ran, Scratch, eventually};

/// Generous limits, for a machine that is busy or emulated.
pub const PATIENT: &str = "--timeout 120 --startup-timeout 120";

pub struct Installed {
    pub scratch: Scratch,
    pub program: PathBuf,
}

impl Installed {
    pub fn new() -> Self {
        let scratch = Scratch::new();
        let program = scratch.path().join("my tools").join("acp-run");
        let program = program.with_extension(std::env::consts::EXE_EXTENSION);
        for folder in ["my tools", "temp"] {
            fs::create_dir(scratch.path().join(folder)).unwrap();
        }
        let file = File::create(&program).unwrap();
        write_executable(file, &program, &fs::read(ACP_RUN).unwrap()).unwrap();
        Self { scratch, program }
    }

    /// The copy with these arguments, in which `ACP_RUN` stands for the copy too.
    pub fn command(&self, line: &str) -> Command {
        let (words, program) = (split_line(line).unwrap(), self.program.to_str().unwrap());
        let mut command = Command::new(program);
        command.args(words.iter().map(|word| word.replace("ACP_RUN", program)));
        command
            .envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, self.scratch.path().join("temp"))));
        command.env_remove("GITHUB_STEP_SUMMARY").env_remove("CLICOLOR_FORCE");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.current_dir(self.scratch.path());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// Starts a server, and gives the first line that it prints.
    pub fn serve(&self, line: &str) -> (Running, String) {
        let mut child = Running(self.command(line).stderr(Stdio::null()).spawn().unwrap());
        let first = BufReader::new(child.0.stdout.as_mut().unwrap()).lines().next();
        (child, first.unwrap().unwrap())
    }

    /// Whether the copy runs, or anything from its temporary folder.
    pub fn has_processes(&self) -> bool {
        is_on_a_command_line(self.scratch.path().file_name().unwrap().to_str().unwrap())
    }

    #[track_caller]
    pub fn has_left_nothing(&self) {
        assert!(!self.has_processes(), "a process is left");
        let left = self.scratch.path().join("temp").read_dir().unwrap();
        let left = left.map(|it| it.unwrap().file_name().into_string().unwrap());
        // On Windows, a reference client that is stopped has no time to remove its own folder.
        let left = left.filter(|name| !(cfg!(windows) && name.starts_with("interop-")));
        assert_eq!(left.collect::<Vec<_>>(), [""; 0]);
    }

    #[track_caller]
    pub fn loses_its_processes(&self) {
        eventually("every process to end", || (!self.has_processes()).then_some(()));
    }
}

/// A process that is killed outright when this is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
