//! The command line of a check, made safe to print.

use interop_transcript::{Masker, Recorder, is_credential, shell_line};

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
            None => shell_line(masked(&self.command, recorder)),
        }
    }

    /// The shell command that repeats one case, or else the whole check.
    pub fn rerun(&self, subject: &str, case: Option<&str>, recorder: &Recorder) -> String {
        let only = case.into_iter().flat_map(|case| ["--only", case]);
        self.line(
            &["check", subject].into_iter().chain(only).map(str::to_owned).collect::<Vec<_>>(),
            recorder,
        )
    }

    /// The shell command that begins with these words, and has these flags and this peer.
    pub fn line(&self, start: &[String], recorder: &Recorder) -> String {
        let mut words = [&["acp-run".to_owned()], start].concat();
        words.extend(self.flags.iter().map(|flag| hidden(&recorder.masked(flag))));
        match &self.url {
            Some(_) => words.extend(["--url".to_owned(), self.name(recorder)]),
            None if self.command.is_empty() => {}
            None => {
                words.push("--".to_owned());
                words.extend(masked(&self.command, recorder));
            }
        }
        shell_line(words)
    }
}

/// The value of an `--env` flag, hidden if it may be a secret.
pub fn env_flag((name, value): &(String, String)) -> String {
    format!("{name}={}", if Masker::is_private_variable(name, value) { HIDDEN } else { value })
}

fn masked(words: &[String], recorder: &Recorder) -> Vec<String> {
    let mut masker = Masker::default();
    masker.learn_arguments(words);
    let flags = std::iter::once("").chain(words.iter().map(String::as_str));
    let mask = |(flag, word): (&str, &String)| {
        let is_value = flag.starts_with('-') && !flag.contains('=') && !word.starts_with('-');
        match is_value && is_credential(flag, word.as_bytes()) {
            true => HIDDEN.to_owned(),
            false => hidden(&recorder.masked(&masker.address(word))),
        }
    };
    flags.zip(words).map(mask).collect()
}

/// Masks differ from process to process, and the name of a run must not.
fn hidden(text: &str) -> String {
    let masks = text
        .match_indices(Masker::PREFIX)
        .filter_map(|(at, _)| text.get(at..at + Masker::MASK_BYTES));
    let is_mask =
        |mask: &&str| mask[Masker::PREFIX.len()..].bytes().all(|it| it.is_ascii_hexdigit());
    masks.filter(is_mask).fold(text.to_owned(), |text, mask| text.replace(mask, HIDDEN))
}
