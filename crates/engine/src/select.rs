//! Picks cases by `--only` and `--exclude`.

use globset::Glob;

/// Names or globs that pick cases.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Run only what one of these matches. Empty for everything.
    pub only: Vec<String>,
    /// Leave out what one of these matches.
    pub exclude: Vec<String>,
}

/// A pattern is malformed, or matches nothing and so is probably a typo.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SelectionError(String);

impl Selection {
    /// The items that are picked. An item goes by all the names that `names` gives it, such as a
    /// case's own id and the ids of the rules that it tests.
    pub fn apply<T>(
        &self,
        items: Vec<T>,
        names: impl Fn(&T) -> Vec<String>,
    ) -> Result<Vec<T>, SelectionError> {
        let names: Vec<Vec<String>> = items.iter().map(names).collect();
        let mut picked = vec![self.only.is_empty(); items.len()];
        for (patterns, pick) in [(&self.only, true), (&self.exclude, false)] {
            for pattern in patterns {
                let glob = Glob::new(pattern).map_err(|error| SelectionError(error.to_string()))?;
                let glob = glob.compile_matcher();
                let fits = |index: &usize| names[*index].iter().any(|name| glob.is_match(name));
                let matched: Vec<usize> = (0..items.len()).filter(fits).collect();
                if matched.is_empty() {
                    let known = names.iter().flatten();
                    return Err(SelectionError(interop_input::unknown("case", pattern, known)));
                }
                matched.into_iter().for_each(|index| picked[index] = pick);
            }
        }
        Ok(items
            .into_iter()
            .zip(picked)
            .filter_map(|(item, picked)| picked.then_some(item))
            .collect())
    }
}
