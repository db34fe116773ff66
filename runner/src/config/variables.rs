//! The `${NAME}` variables of a scenario.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use interop_input::Place;
use regex::{Captures, Regex};

use crate::problems::Problems;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([A-Za-z0-9_.:-]+)\}").expect("the pattern is valid"));

/// The value of each variable, by name.
#[derive(Debug, Clone, Default)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    /// The variables that every scenario has. A run sets `PORT`, `LOG_DIR` and `TMP` again.
    pub fn new(root: &Path) -> Self {
        let mut variables = Self::default();
        variables.set("PORT", 0);
        variables.set("ROOT", root.display());
        variables.set("REPO", root.parent().unwrap_or(root).display());
        variables.set("CACHE", root.join(".cache").display());
        variables.with_logs(&root.join("logs"))
    }

    pub(crate) fn with_logs(mut self, folder: &Path) -> Self {
        self.set("LOG_DIR", folder.display());
        self.set("TMP", folder.join("tmp").display());
        self
    }

    /// Adds or replaces a variable.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(name.to_owned(), value.to_string());
    }

    /// Replaces each variable once: a value that looks like a variable stays as it is.
    pub fn expand(&self, text: &str) -> String {
        self.replace(text, |value| value.into())
    }

    /// Like [`expand`](Self::expand), but to a shell each value is one word.
    pub fn expand_quoted(&self, text: &str) -> String {
        self.replace(text, shell_words::quote)
    }

    /// Adds a problem for each unknown variable in `text`.
    pub fn validate(&self, text: &str, place: &Place, problems: &mut Problems) {
        let names: Vec<_> = self.0.keys().collect();
        for reference in REFERENCE.captures_iter(text) {
            problems.require_known(place, "variable", &reference[1], &names);
        }
    }

    fn replace(&self, text: &str, write: fn(&str) -> Cow<'_, str>) -> String {
        let value = |reference: &Captures<'_>| match self.0.get(&reference[1]) {
            Some(value) => write(value).into_owned(),
            None => reference[0].to_owned(),
        };
        REFERENCE.replace_all(text, value).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn with(value: &str) -> Variables {
        let mut variables = Variables::new(Path::new("/suite"));
        variables.set("TMP", value);
        variables
    }

    #[test]
    fn the_shell_keeps_its_own_forms() {
        let text = "$ROOT $(pwd) ${#list[@]} ${ROOT}/a ${REPO}";
        assert_eq!(with("").expand(text), "$ROOT $(pwd) ${#list[@]} /suite/a /");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_value_is_never_read_again(value in r"(\$\{ROOT\}|\$1|\\|.){0,6}", around in "[^$]{0,4}") {
            let expanded = with(&value).expand(&format!("{around}${{TMP}}{around}"));
            prop_assert_eq!(expanded, format!("{around}{value}{around}"));
        }

        #[test]
        fn a_quoted_value_is_one_word(value in r#"[a '"$`\\;*\n]{0,8}"#) {
            let words = shell_words::split(&with(&value).expand_quoted("${TMP}/run x")).unwrap();
            prop_assert_eq!(words, [format!("{value}/run"), "x".to_owned()]);
        }
    }
}
