//! Which of the user's credentials a live run lets the agent have.

use std::path::Path;
use std::process::Command;
use std::{env, io};

use interop_mock_model::Credentials;
use interop_process::{JVM_OPTIONS, home_environment};
use interop_transcript::is_key_like;

use crate::CheckError;

/// Where agents look for a login in place of the home folder.
const OTHER_HOMES: [&str; 7] = [
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];

/// The credentials of a live run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Auth {
    /// A stored login unless CI is set, else a key, else none
    Auto,
    /// The agent's stored login, and no key
    Login,
    /// The agent's key from the environment, and a temporary HOME
    Key,
    /// No key, and a temporary HOME
    None,
}

impl Auth {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Login => "login",
            Self::Key => "key",
            Self::None => "none",
        }
    }

    /// What it comes to on this machine: never `Auto`.
    pub(super) fn settled(self, known: &Credentials) -> Result<Self, CheckError> {
        let has_key =
            known.keys.iter().any(|key| env::var_os(key).is_some_and(|it| !it.is_empty()));
        let login = known.login.as_ref().zip(dirs::home_dir()).map(|(file, home)| home.join(file));
        let has_login = env::var_os("CI").is_none() && login.is_some_and(|file| file.is_file());
        Ok(match self {
            Self::Key if known.keys.is_empty() => {
                let usage = "--auth key needs a preset that names its `credentials.keys`";
                return Err(CheckError::Usage(usage.to_owned()));
            }
            Self::Key if !has_key => {
                let keys = known.keys.join(" or ");
                return Err(CheckError::Usage(format!("--auth key needs {keys} to be set")));
            }
            Self::Auto if has_key && (known.key_first || !has_login) => Self::Key,
            Self::Auto if has_login => Self::Login,
            Self::Auto => Self::None,
            chosen => chosen,
        })
    }

    /// Takes all other credentials out of the command's reach.
    pub(super) fn restrict(
        self,
        command: &mut Command,
        known: &Credentials,
        empty_home: &Path,
    ) -> io::Result<()> {
        for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            let is_own = known.keys.contains(&name);
            if if is_own { self != Self::Key } else { is_key_like(&name) } {
                command.env_remove(name);
            }
        }
        if self != Self::Login {
            command.envs(home_environment(empty_home, env::var_os(JVM_OPTIONS))?);
            for name in OTHER_HOMES {
                command.env_remove(name);
            }
        }
        Ok(())
    }
}
