//! What the `REF` of `--peer NAME=REF` means.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fmt};

use regex::Regex;

/// As npm, Cargo, Maven, Go or pip write one. `1.x` and `2.0.x` are names of branches.
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[0-9]+(\.[0-9]+)+((-|a|b|rc|\.dev|\.post)[0-9A-Za-z.+-]+)?$")
        .expect("the pattern is valid")
});

/// A config may put `${peerRef.NAME}` into a command, so a ref has nothing that a shell acts on.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\w[\w./+@~^#-]*$").expect("the pattern is valid"));

static CREDENTIALS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^https?://[^/]*@").expect("the pattern is valid"));

#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    /// A published package.
    Release(String),
    Git {
        url: String,
        reference: String,
    },
    /// Files as they are now, committed or not.
    Folder(PathBuf),
}

impl Source {
    /// `url` is the peer's usual repository. A peer that `has_releases` has programs that can be
    /// built on a published package; for any other, a version number is the name of a tag.
    pub fn parse(text: &str, url: &str, has_releases: bool, here: &Path) -> Result<Self, String> {
        if has_releases && VERSION.is_match(text) {
            return Ok(Self::Release(text.to_owned()));
        }
        if let Some(whole) = local(text, here).filter(|path| path.is_dir() || !text.contains('#')) {
            return folder(&whole).map(Self::Folder);
        }
        let is_remote = |text: &str| text.contains("://") || text.starts_with("git@");
        let (location, reference) = text.split_once('#').unwrap_or((text, "HEAD"));
        let (url, reference) = match local(location, here) {
            Some(path) => (folder(&path)?.display().to_string(), reference),
            None if is_remote(location) => (location.to_owned(), reference),
            None => (url.to_owned(), text.strip_prefix('#').unwrap_or(text)),
        };
        if CREDENTIALS.is_match(&url) {
            return Err(
                "reports would show the login in this URL; use a git credential helper".into()
            );
        }
        if !REFERENCE.is_match(reference) {
            return Err(format!(
                "{reference:?} is no version, git ref or path; a path begins with `/`, `.` or `~/`"
            ));
        }
        Ok(Self::Git { url, reference: reference.to_owned() })
    }

    /// A part of a file name. It tells apart the same ref in `usual_url` and in a fork.
    pub fn key(&self, usual_url: &str) -> String {
        match self {
            Self::Release(version) => version.clone(),
            Self::Folder(_) => format!("local-{}", self.origin_key()),
            Self::Git { url, reference } => {
                let is_odd = |c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c);
                let plain = reference.replace(is_odd, "_");
                if url == usual_url { plain } else { format!("{plain}-{}", self.origin_key()) }
            }
        }
    }

    /// The same for all the refs of one repository.
    pub fn origin_key(&self) -> String {
        let mut hasher = DefaultHasher::new();
        match self {
            Self::Release(_) => {}
            Self::Git { url, .. } => url.hash(&mut hasher),
            Self::Folder(path) => path.hash(&mut hasher),
        }
        format!("{:08x}", hasher.finish() as u32)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Release(name) | Self::Git { reference: name, .. } => f.write_str(name),
            Self::Folder(path) => path.display().fmt(f),
        }
    }
}

/// The path that `text` is, if it is written as one. No shell expands the `~` of `NAME-sdk=~/x`.
fn local(text: &str, here: &Path) -> Option<PathBuf> {
    match text.strip_prefix("~/") {
        Some(rest) => Some(env::home_dir()?.join(rest)),
        None => text.starts_with(['/', '.']).then(|| here.join(text)),
    }
}

fn folder(path: &Path) -> Result<PathBuf, String> {
    let found = path.canonicalize().ok().filter(|found| found.is_dir());
    found.ok_or_else(|| format!("there is no folder {}", path.display()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(text: &str) -> Result<Source, String> {
        Source::parse(text, "usual", true, Path::new("/"))
    }

    fn git(url: &str, reference: &str) -> Result<Source, String> {
        Ok(Source::Git { url: url.to_owned(), reference: reference.to_owned() })
    }

    #[test]
    fn a_bare_version_is_a_release() {
        for version in ["2.13.0", "1.2", "1.0.0-rc.1", "1.2.0rc1", "0.9.0-SNAPSHOT"] {
            assert_eq!(parse(version), Ok(Source::Release(version.to_owned())));
        }
        for reference in ["v2.13.0", "2.0.x", "1234567", "fix/a#1", "main~2"] {
            assert_eq!(parse(reference), git("usual", reference));
        }
        assert_eq!(parse("#2.13.0"), git("usual", "2.13.0"));
        assert_eq!(Source::parse("1.2", "usual", false, Path::new("/")), git("usual", "1.2"));
    }

    #[test]
    fn a_location_is_a_folder_or_another_repository() {
        assert_eq!(parse("."), Ok(Source::Folder("/".into())));
        assert_eq!(parse("./#main"), git("/", "main"));
        assert_eq!(parse("git@example.invalid:a.git"), git("git@example.invalid:a.git", "HEAD"));
        assert_eq!(parse("https://example.invalid/a#b"), git("https://example.invalid/a", "b"));
        assert!(!parse("https://me:secret@example.invalid/a").unwrap_err().contains("secret"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_accepted_ref_is_one_inert_word(text in r#"[ab1./#~ $`;'"(|*\n-]{0,5}"#) {
            if let Ok(source @ Source::Git { reference, .. }) = &parse(&text) {
                prop_assert!(!reference.starts_with(['-', '#', '~']));
                prop_assert!(!reference.contains([' ', '$', '`', ';', '\'', '"', '(', '|', '*', '\n']));
                prop_assert!(!source.key("usual").contains('/'));
            }
        }
    }
}
