//! Which scenarios a command line asks for, and their order.

use std::collections::BTreeSet;

use globset::Glob;
use interop_input::unknown;
use interop_runner::Error;

/// The scenarios to run, and how to vary them.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Names and globs.
    pub only: Vec<String>,
    /// Pieces of names. They add to `only`.
    pub tags: Vec<String>,
    /// Globs to take out.
    pub exclude: Vec<String>,
    /// Narrows each cell to these steps, and leaves out what has none of them.
    pub steps: Option<String>,
    /// Puts the tap between any pair that would not be judged otherwise.
    pub tap: bool,
    /// Takes the place of the catalogue's step timeout.
    pub step_timeout_ms: Option<u64>,
}

/// Scenarios that run only when a name, glob or tag spells out their prefix or suffix.
#[derive(Clone, Copy)]
enum OptIn {
    Begins(&'static str),
    Ends(&'static str),
}

impl OptIn {
    fn of(name: &str) -> Option<Self> {
        let classes = [Self::Begins("self-"), Self::Begins("smoke-"), Self::Ends("-unstable")];
        classes.into_iter().find(|class| class.covers(name))
    }

    fn covers(self, name_or_glob: &str) -> bool {
        match self {
            Self::Begins(prefix) => name_or_glob.starts_with(prefix),
            Self::Ends(suffix) => name_or_glob.ends_with(suffix),
        }
    }

    fn tag(self) -> &'static str {
        let (Self::Begins(affix) | Self::Ends(affix)) = self;
        affix.trim_matches('-')
    }
}

impl Selection {
    /// The chosen ones of `names` in run order, and a warning for each term that chose none.
    pub(super) fn choose<'a>(
        &self,
        names: Vec<&'a str>,
    ) -> Result<(Vec<&'a str>, Vec<String>), Error> {
        let mut chosen: Vec<&str> = Vec::new();
        let mut warnings = Vec::new();
        for term in &self.only {
            if !term.contains(['*', '?', '[']) {
                let found = names.iter().find(|name| *name == term);
                chosen.push(*found.ok_or_else(|| unknown_scenario(term, &names))?);
                continue;
            }
            let matching = matching(term, &names)?;
            let before = chosen.len();
            chosen.extend(
                matching.iter().filter(|name| OptIn::of(name).is_none_or(|c| c.covers(term))),
            );
            if chosen.len() == before {
                warnings.push(match matching.first() {
                    Some(name) => {
                        format!("`{term}` matches only opt-in scenarios, such as `{name}`")
                    }
                    None => format!("`{term}` matches no scenario"),
                });
            }
        }
        for tag in &self.tags {
            let before = chosen.len();
            chosen.extend(names.iter().filter(|name| match OptIn::of(name) {
                Some(class) => class.tag() == tag,
                None => has_tag(name, tag),
            }));
            if chosen.len() == before {
                let pieces = names.iter().flat_map(|name| name.split('-'));
                let others: BTreeSet<_> = pieces.filter(|piece| piece != tag).collect();
                warnings.push(unknown("tag", tag, others));
            }
        }
        if self.only.is_empty() && self.tags.is_empty() {
            chosen.extend(names.iter().filter(|name| OptIn::of(name).is_none()));
        }
        for term in &self.exclude {
            let excluded = matching(term, &names)?;
            if excluded.is_empty() {
                warnings.push(format!("--exclude `{term}` matches no scenario"));
            }
            for name in chosen.extract_if(.., |name| excluded.contains(name)) {
                tracing::debug!("{name}: skipped, because of --exclude `{term}`");
            }
        }
        chosen.sort_by_key(|name| (group(name), format!("{name}.json")));
        chosen.dedup();
        Ok((chosen, warnings))
    }
}

fn has_tag(name: &str, tag: &str) -> bool {
    name.split('-').any(|piece| piece == tag)
}

fn unknown_scenario(name: &str, names: &[&str]) -> Error {
    let message = if names.iter().any(|other| has_tag(other, name)) {
        format!("unknown scenario `{name}`; did you mean `--tag {name}`?")
    } else {
        unknown("scenario", name, names)
    };
    Error::UnknownScenario { name: name.to_owned(), message }
}

fn matching<'a>(glob: &str, names: &[&'a str]) -> Result<Vec<&'a str>, Error> {
    let glob = Glob::new(glob).map_err(|error| Error::Usage(error.to_string()))?.compile_matcher();
    Ok(names.iter().copied().filter(|name| glob.is_match(name)).collect())
}

/// The load runs go from light to heavy, so that the first to fail is the smallest.
fn group(name: &str) -> usize {
    const GROUPS: [&str; 8] =
        ["interop-", "x-", "conf-", "load-50", "load-300", "load-1000", "load-shared-300", "load-"];
    let fits =
        |group: &&str| if group.ends_with('-') { name.starts_with(group) } else { name == *group };
    GROUPS.iter().position(fits).unwrap_or(GROUPS.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: &str = "a conf-go-agent-ws load-1000 load-50 load-7 self-go-ws self-go-ws-unstable \
                         smoke-go x-go-rust-ws x-go-rust-ws-unstable";

    fn chosen(only: &str, tags: &str, exclude: &str) -> String {
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        let (only, tags, exclude) = (words(only), words(tags), words(exclude));
        let selection = Selection { only, tags, exclude, ..Selection::default() };
        selection.choose(NAMES.split(' ').collect()).unwrap().0.join(" ")
    }

    #[test]
    fn the_default_is_all_but_the_opt_in_classes_in_run_order() {
        let all = "x-go-rust-ws conf-go-agent-ws load-50 load-1000 load-7 a";
        assert_eq!([chosen("", "", ""), chosen("*", "", "")], [all, all]);
    }

    #[test]
    fn an_opt_in_scenario_must_be_asked_for_as_one() {
        assert_eq!(chosen("*-go-*", "", ""), "x-go-rust-ws conf-go-agent-ws");
        assert_eq!(chosen("", "go", ""), "x-go-rust-ws conf-go-agent-ws");
        assert_eq!(chosen("self-*", "", ""), "self-go-ws-unstable self-go-ws");
        assert_eq!(chosen("*-unstable", "", ""), "x-go-rust-ws-unstable");
        assert_eq!(chosen("", "unstable smoke", ""), "x-go-rust-ws-unstable smoke-go");
        assert_eq!(chosen("smoke-go", "", ""), "smoke-go");
    }

    #[test]
    fn terms_add_up_and_exclusion_comes_last() {
        assert_eq!(
            chosen("a load-7 load-*", "conf", "load-1* a"),
            "conf-go-agent-ws load-50 load-7"
        );
    }
}
