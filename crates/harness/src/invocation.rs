//! The command line of a check, made safe to print.

use interop_transcript::{Masker, Recorder, is_key_like};

/// Stands in for a secret that the user has to fill in again.
pub const HIDDEN: &str = "***";

/// What a check was asked to do, in the words of the command line.
#[derive(Debug, Clone, Default)]
pub struct Invocation {
    /// The check's own flags, where they differ from the defaults.
    pub flags: Vec<String>,
    /// The peer's command line. Empty if it is reached by `url`.
    pub command: Vec<String>,
    /// The peer's endpoint.
    pub url: Option<String>,
}

impl Invocation {
    /// What was checked, as the name of the run.
    pub fn name(&self, recorder: &Recorder) -> String {
        match &self.url {
            Some(url) => masked(std::slice::from_ref(url), recorder).concat(),
            None if self.command.is_empty() => "a client started by hand".to_owned(),
            None => shell_words::join(masked(&self.command, recorder)),
        }
    }

    /// The shell command that repeats one case, or else the whole check.
    pub fn rerun(&self, subject: &str, case: Option<&str>, recorder: &Recorder) -> String {
        let mut words = ["acp-run", "check", subject].map(str::to_owned).to_vec();
        words.extend(case.into_iter().flat_map(|case| ["--only".to_owned(), case.to_owned()]));
        words.extend(self.flags.iter().map(|flag| recorder.masked(flag)));
        match &self.url {
            Some(_) => words.extend(["--url".to_owned(), self.name(recorder)]),
            None if self.command.is_empty() => {}
            None => {
                words.push("--".to_owned());
                words.extend(masked(&self.command, recorder));
            }
        }
        shell_words::join(words)
    }
}

/// The value of an `--env` flag, hidden if it may be a secret.
pub fn env_flag((name, value): &(String, String)) -> String {
    format!("{name}={}", if is_key_like(name) { HIDDEN } else { value })
}

fn masked(words: &[String], recorder: &Recorder) -> Vec<String> {
    let mut masker = Masker::default();
    masker.learn_arguments(words);
    let mut is_secret = false;
    let mask = |word: &String| {
        let is_flag = word.starts_with('-');
        let takes_secret = is_flag && !word.contains('=') && is_key_like(word);
        if std::mem::replace(&mut is_secret, takes_secret) && !is_flag {
            HIDDEN.to_owned()
        } else {
            recorder.masked(&masker.address(word))
        }
    };
    words.iter().map(mask).collect()
}
