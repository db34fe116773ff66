//! Suggests the name that was probably meant.

/// Beyond this many valid names, a list is more noise than help.
const LISTED: usize = 12;

/// The candidate that `name` most resembles, if one is close enough to be what was meant.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    // Comparing is quadratic, and no valid name is this long.
    let name = name.chars().take(200).collect::<String>().to_lowercase();
    let mut best = None;
    let mut best_score = 0.45;
    for candidate in candidates {
        let text = candidate.as_ref().to_lowercase();
        let mut score = strsim::normalized_damerau_levenshtein(&name, &text);
        if name.len() >= 3 && (text.contains(&name) || name.starts_with(&text)) {
            score = score.max(0.5 + score / 2.0);
        }
        if score > best_score {
            (best, best_score) = (Some(candidate), score);
        }
    }
    best
}

/// The message for a `name` that is none of the `valid` names of its `kind`, such as
/// ``unknown step `sesion.new`; did you mean `session.new`?``.
pub fn unknown<S: AsRef<str>>(
    kind: &str,
    name: &str,
    valid: impl IntoIterator<Item = S>,
) -> String {
    let valid: Vec<S> = valid.into_iter().collect();
    let hint = match nearest(name, &valid) {
        Some(meant) => format!("; did you mean `{}`?", meant.as_ref()),
        None if (1..=LISTED).contains(&valid.len()) => {
            let quoted: Vec<_> = valid.iter().map(|name| format!("`{}`", name.as_ref())).collect();
            format!("; expected one of {}", quoted.join(", "))
        }
        None => String::new(),
    };
    format!("unknown {kind} `{}`{hint}", name.escape_debug())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_case_and_fragments_find_their_name() {
        let fields = ["name", "timeoutSec", "processes", "assertions"];
        for (typed, meant) in [
            ("nmae", Some("name")),
            ("TIMEOUTSEC", Some("timeoutSec")),
            ("timeout", Some("timeoutSec")),
            ("timeout_seconds", Some("timeoutSec")),
            ("zzz", None),
            ("", None),
        ] {
            assert_eq!(nearest(typed, fields), meant, "{typed}");
        }
    }

    #[test]
    fn a_short_list_is_shown_when_nothing_is_near() {
        let message = unknown("transport", "grpc", ["stdio", "ws"]);
        assert_eq!(message, "unknown transport `grpc`; expected one of `stdio`, `ws`");
    }
}
