//! The world that a plugin starts in: mock model programs, the mock server and empty folders.
//!
//! A mock program is a shell script with its stream written into it. So it needs no binary of ours,
//! which a library does not have, and no environment, which a plugin may clear.

mod acp;
mod streams;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs, io};

use interop_engine::Stop;
use interop_mock_model::{Preset, Sandbox, Scripts};
use interop_process::Ports;
use tempfile::TempDir;

use self::streams::{Line, Program};

/// The mocks of one plugin process. Dropping them removes their files.
pub(crate) struct Mocks {
    sandbox: Sandbox,
    script: String,
    root: TempDir,
    ports: OnceLock<Result<Ports, String>>,
}

impl Mocks {
    /// Sets them up to play the built-in script of this name.
    pub fn start(script: &str) -> Result<Self, Stop> {
        let preset = serde_json::from_str(include_str!("../../data/preset.json"));
        let preset =
            Preset { unmarked: Some(known(script).to_owned()), ..preset.expect("a valid preset") };
        let mocks = Self {
            sandbox: Sandbox::start(&preset).map_err(Stop::blocked)?,
            script: script.to_owned(),
            root: TempDir::with_prefix("acp-plugin-").map_err(unwritable)?,
            ports: OnceLock::new(),
        };
        for folder in [mocks.folder(), mocks.programs()] {
            fs::create_dir(folder).map_err(unwritable)?;
        }
        mocks.install("kill", include_str!("kill.sh"))?;
        mocks.load(script)?;
        Ok(mocks)
    }

    /// The plugin's working folder.
    pub fn folder(&self) -> PathBuf {
        self.root.path().join("work")
    }

    /// Where the plugin may listen. No other server is given that port while it runs.
    pub fn free_address(&self) -> Result<SocketAddr, Stop> {
        let ports =
            self.ports.get_or_init(|| Ports::claim(None)).as_ref().map_err(Stop::blocked)?;
        Ok((Ipv4Addr::LOCALHOST, ports.free[0]).into())
    }

    /// Makes the programs play another script. None of them may be running.
    pub fn load(&self, name: &str) -> Result<(), Stop> {
        let scripts = Scripts::default();
        let script = scripts.get(known(name)).map_err(Stop::blocked)?;
        let mark = self.mark().display().to_string();
        let head =
            format!("#!/bin/sh\nPATH=\"$PATH:/usr/bin:/bin\"\n: >{}\n", shell_words::quote(&mark));
        let session = format!("mock-session-{name}");
        let agent = self.root.path().join("acp.sh");
        fs::write(&agent, acp::source(script, &session, self.root.path())).map_err(unwritable)?;
        let serve = format!("exec sh {}", shell_words::quote(&agent.to_string_lossy()));
        for name in acp::ADAPTERS {
            self.install(name, &format!("{head}{serve}\n"))?;
        }
        for program in Program::ALL {
            let choice = format!("case $word in {}) {serve} ;; esac", acp::ARGUMENTS);
            let mut text = format!("{head}for word; do {choice}; done\n");
            for line in program.stream(script, &session) {
                text += &match line {
                    Line::Print(line) => {
                        format!("printf '%s\\n' {} || exit\n", shell_words::quote(&line))
                    }
                    Line::Pause(time) => format!("sleep {}\n", time.as_secs_f64()),
                };
            }
            self.install(program.name(), &text)?;
        }
        Ok(())
    }

    /// The command for these words, with the mocks and `variables` as its whole environment.
    pub fn command(&self, words: &[String], variables: &[(String, String)]) -> Command {
        let mut words = words.iter().enumerate().map(|(index, word)| anchored(word, index == 0));
        let mut command = Command::new(words.next().unwrap_or_default());
        self.sandbox.home.confine(&mut command);
        command.args(words).current_dir(self.folder()).env("MOCK_SCENARIO", &self.script);
        for name in Program::ALL.map(Program::name) {
            command.env(name.to_uppercase() + "_BIN", self.programs().join(name));
        }
        let given =
            variables.iter().rfind(|(name, _)| name == "PATH").map(|it| it.1.clone().into());
        let mut search = self.programs().into_os_string();
        search.push(":");
        search.push(given.or(env::var_os("PATH")).unwrap_or("/usr/bin:/bin".into()));
        command.envs(variables.iter().cloned()).env("PATH", search);
        command
    }

    /// Whether the plugin has started a program or called the server.
    pub fn were_used(&self) -> bool {
        self.mark().exists() || self.sandbox.model.has_played()
    }

    fn install(&self, name: &str, script: &str) -> Result<(), Stop> {
        let path = self.programs().join(name);
        let file = fs::File::create(&path).map_err(unwritable)?;
        interop_process::write_executable(file, &path, script.as_bytes()).map_err(unwritable)
    }

    fn programs(&self) -> PathBuf {
        self.root.path().join("bin")
    }

    fn mark(&self) -> PathBuf {
        self.root.path().join("started")
    }
}

/// A name that no script has means the usual one: by default it is just that of the scenario.
pub(crate) fn known(script: &str) -> &str {
    if Scripts::default().get(script).is_ok() { script } else { Scripts::USUAL }
}

/// A word of a command, made absolute if it names a file here: the plugin runs somewhere else.
fn anchored(word: &str, is_program: bool) -> PathBuf {
    let path = Path::new(word);
    let is_local = if word.contains('/') { path.exists() } else { !is_program && path.is_file() };
    std::path::absolute(path).ok().filter(|_| is_local).unwrap_or_else(|| path.to_owned())
}

fn unwritable(error: io::Error) -> Stop {
    Stop::blocked(format!("cannot write the mock programs: {error}"))
}
