//! The exceptions that a client logs. Many SDKs catch one in a handler and go on, so that nothing on
//! the wire shows that a message was lost.

use std::sync::LazyLock;

use interop_report::without_particulars;
use regex::Regex;

/// How the runtimes and SDKs in common use begin one. None of our own texts fits.
static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"[a-z](Error|Exception)(:| \[)|^Traceback:|Error handling (notification|request)|panicked at|^panic:|\.lua:\d+: |error in process filter";
    Regex::new(signs).expect("the pattern is fixed")
});
/// More than a report could use.
const MAX_KEPT: usize = 64;

/// The lines that have not been looked at yet.
#[derive(Debug, Default)]
pub(super) struct Exceptions(Vec<String>);

impl Exceptions {
    /// Looks through more of the client's standard error.
    pub fn scan(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        let found = text.split(['\n', '\r']).filter(|line| EXCEPTION.is_match(line));
        let room = MAX_KEPT.saturating_sub(self.0.len());
        self.0.extend(found.take(room).map(|line| line.trim().to_owned()));
    }

    pub fn take(&mut self) -> Vec<String> {
        std::mem::take(&mut self.0)
    }
}

/// What stays the same when an exception recurs.
pub(super) fn gist(line: &str) -> String {
    without_particulars(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_is_told_from_a_report_of_the_agents_error() {
        let thrown = [
            "TypeError: Cannot read properties of null",
            "java.lang.NullPointerException: content",
            "Error handling notification {",
            "thread 'main' panicked at src/main.rs:3:5:",
            "lua/chat/acp.lua:42: attempt to index a userdata value",
        ];
        let shown = ["Error: A sample", "[error] A sample", r#"{"status":"failed","error":"x"}"#];
        let mut exceptions = Exceptions::default();
        exceptions.scan([&shown[..], &thrown].concat().join("\n").as_bytes());
        assert_eq!(exceptions.take(), thrown);
        assert!(exceptions.take().is_empty());
    }
}
