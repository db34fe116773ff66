//! The grammar of `assertions.checks`, such as `clients RESULT updates == 2*ok`.

use std::cmp::Ordering;
use std::fmt;

use interop_contract::Figures;
use interop_input::unknown;
use serde::{Deserialize, Serialize};

/// Each operator, with the orderings that satisfy it.
const OPERATORS: [(&str, &[Ordering]); 6] = {
    use Ordering::{Equal, Greater, Less};
    [
        ("==", &[Equal]),
        ("!=", &[Less, Greater]),
        ("<=", &[Less, Equal]),
        (">=", &[Greater, Equal]),
        ("<", &[Less]),
        (">", &[Greater]),
    ]
};

/// A comparison of the values that one process printed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Check {
    /// The process that printed them.
    pub process: String,
    /// The label of the SAMPLE line that has the keys. Without one, they are RESULT keys.
    pub sample: Option<String>,
    left: String,
    operator: (&'static str, &'static [Ordering]),
    right: String,
}

impl Check {
    /// The comparison with the values filled in: `Ok` if it holds.
    pub fn evaluate(&self, figures: &Figures) -> Result<String, String> {
        let (left, right) = (value(&self.left, figures)?, value(&self.right, figures)?);
        let (symbol, satisfying) = self.operator;
        let ordering = match number(&left).zip(number(&right)) {
            Some((left, right)) => left.partial_cmp(&right),
            None if matches!(symbol, "==" | "!=") => Some(left.cmp(&right)),
            None => return Err(format!("{left} {symbol} {right} needs two numbers")),
        };
        if ordering.is_some_and(|ordering| satisfying.contains(&ordering)) {
            Ok(format!("{left} {symbol} {right}"))
        } else {
            Err(format!("{left} {symbol} {right} is false"))
        }
    }
}

fn value(term: &str, figures: &Figures) -> Result<String, String> {
    let factor = |text: &str| match figures.0.get(text) {
        _ if number(text).is_some() => Ok(text.to_owned()),
        Some(value) => Ok(value.clone()),
        None => Err(unknown("key", text, figures.0.keys())),
    };
    let Some((left, right)) = term.split_once('*') else { return factor(term) };
    let (left, right) = (factor(left)?, factor(right)?);
    let factors = number(&left).zip(number(&right));
    let (a, b) = factors.ok_or_else(|| format!("{left}*{right} needs two numbers"))?;
    Ok((a * b).to_string())
}

/// Plain decimals only: Rust's own parser would also take a key named `inf` or `nan`.
fn number(text: &str) -> Option<f64> {
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    unsigned.splitn(2, '.').all(digits).then(|| text.parse().ok())?
}

impl TryFrom<String> for Check {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let (process, sample, left, symbol, right) = match words[..] {
            [process, "RESULT", left, symbol, right] => (process, None, left, symbol, right),
            [process, "SAMPLE", label, left, symbol, right] => {
                (process, Some(label.to_owned()), left, symbol, right)
            }
            [_, line, _, _, _, ..] if !matches!(line, "RESULT" | "SAMPLE") => {
                let hint = unknown("line", line, ["RESULT", "SAMPLE"]);
                return Err(format!("malformed check: {hint}"));
            }
            _ => {
                return Err(format!(
                    "malformed check {text:?}: write `PROCESS RESULT a == b` or \
                     `PROCESS SAMPLE LABEL a <= b`, with spaces around the operator"
                ));
            }
        };
        let operator =
            OPERATORS.into_iter().find(|(known, _)| *known == symbol).ok_or_else(|| {
                format!(
                    "malformed check: {}",
                    unknown("operator", symbol, OPERATORS.map(|op| op.0))
                )
            })?;
        for term in [left, right] {
            if term.split('*').count() > 2 || term.split('*').any(str::is_empty) {
                return Err(format!("malformed check: {term:?} is not a number, a key or `a*b`"));
            }
        }
        let [process, left, right] = [process, left, right].map(str::to_owned);
        Ok(Self { process, sample, left, operator, right })
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.sample.as_ref().map_or("RESULT".into(), |label| format!("SAMPLE {label}"));
        write!(f, "{} {line} {} {} {}", self.process, self.left, self.operator.0, self.right)
    }
}

impl From<Check> for String {
    fn from(check: Check) -> Self {
        check.to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn evaluate(comparison: &str, pairs: &str) -> Result<String, String> {
        let figures = Figures::parse_result(&format!("RESULT {pairs}")).unwrap();
        Check::try_from(format!("p RESULT {comparison}")).unwrap().evaluate(&figures)
    }

    #[test]
    fn numbers_compare_by_value_and_words_only_for_equality() {
        assert!(evaluate("a == 1.0", "a=01").is_ok());
        assert!(evaluate("a > 9", "a=10").is_ok());
        assert!(evaluate("a == b", "a=ok b=ok").is_ok());
        assert!(evaluate("a != 0", "a=nan").is_ok());
        assert_eq!(evaluate("a < 1", "a=-inf").unwrap_err(), "-inf < 1 needs two numbers");
        assert_eq!(evaluate("a == 2*a", "a=x").unwrap_err(), "2*x needs two numbers");
    }

    #[test]
    fn a_missing_key_fails_whatever_the_operator() {
        let error = evaluate("eror != 1", "errors=0").unwrap_err();
        assert_eq!(error, "unknown key `eror`; did you mean `errors`?");
    }

    #[test]
    fn malformed_checks_are_refused() {
        for text in ["", "p RESULT a==1", "p RESULT a = 1", "p SAMPLE a == 1", "p RESULT a == 2*"] {
            assert!(Check::try_from(text.to_owned()).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn operators_agree_with_arithmetic(a in -9..9, b in -3..3, c in -3..3) {
            let product = b * c;
            let truths = [a == product, a != product, a <= product, a >= product, a < product, a > product];
            for ((symbol, _), truth) in OPERATORS.into_iter().zip(truths) {
                let outcome = evaluate(&format!("a {symbol} {b}*c"), &format!("a={a} c={c}"));
                prop_assert_eq!(outcome.is_ok(), truth, "{:?}", outcome);
            }
        }

        #[test]
        fn whatever_parses_is_written_back_as_itself(
            text in r"\s?\w\s(RESULT|SAMPLE \w)\s{1,2}[a1.*é-]{1,4} [=!<>]{1,2} [a1.*-]{0,4}"
        ) {
            if let Ok(check) = Check::try_from(text) {
                let _ = check.evaluate(&Figures::default());
                prop_assert_eq!(Check::try_from(check.to_string()), Ok(check));
            }
        }
    }
}
