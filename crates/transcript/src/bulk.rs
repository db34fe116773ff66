//! Leaves out most of the data in a huge frame, whose parsed form could be thirty times its size.

use std::borrow::Cow;

use memchr::memchr2;
use serde::de::IgnoredAny;

/// A smaller frame stays as it is.
const LEAST_BYTES: usize = 1024 * 1024;
/// How many values are kept of each piece of bulk.
const KEPT_VALUES: usize = 10_000;

/// The frame with spaces in place of all but the first values of its bulk, so that no offset changes.
///
/// `is_bulk` is asked about each array and object, with its depth from 0 and with what stands
/// between it and the value before, such as `"rawOutput":`. The error is that of a huge frame that
/// is not JSON.
pub fn without_bulk(
    frame: &[u8],
    is_bulk: impl Fn(usize, &[u8]) -> bool,
) -> Result<Cow<'_, [u8]>, serde_json::Error> {
    let mut kept = Cow::Borrowed(frame);
    if frame.len() < LEAST_BYTES {
        return Ok(kept);
    }
    serde_json::from_slice::<IgnoredAny>(frame)?;
    // Where the bulk began, and the container whose rest is being left out.
    let (mut bulk_depth, mut blank) = (None, None);
    let (mut depth, mut values, mut lead, mut at) = (0, 0, 0, 0);
    while let Some(&byte) = frame.get(at) {
        match byte {
            b'"' => at = closing_quote(frame, at).unwrap_or(frame.len()),
            b'{' | b'[' => {
                if bulk_depth.is_none() && is_bulk(depth, frame[lead..at].trim_ascii()) {
                    (bulk_depth, values) = (Some(depth), 0);
                }
                (depth, lead) = (depth + 1, at + 1);
            }
            b'}' | b']' => {
                if let Some((start, _)) = blank.take_if(|(_, own)| *own == depth) {
                    kept.to_mut()[start..at].fill(b' ');
                }
                depth -= 1;
                bulk_depth.take_if(|own| *own == depth);
            }
            b',' => {
                (values, lead) = (values + 1, at + 1);
                if bulk_depth.is_some() && values >= KEPT_VALUES {
                    blank.get_or_insert((at, depth));
                }
            }
            _ => {}
        }
        at += 1;
    }
    Ok(kept)
}

/// Where the JSON string ends whose opening quote is at `at`.
#[inline]
pub fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += 1 + memchr2(b'"', b'\\', bytes.get(at + 1..)?)?;
        if bytes[at] == b'"' {
            return Some(at);
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn abridged(frame: &str) -> Value {
        let kept = without_bulk(frame.as_bytes(), |_, lead| lead.starts_with(b"\"bulk\"")).unwrap();
        assert_eq!(kept.len(), frame.len());
        serde_json::from_slice(&kept).unwrap()
    }

    #[test]
    fn a_huge_frame_that_is_not_json_stays_so() {
        let frame = format!("{{\"bulk\":[{}oops]}}", "0,".repeat(LEAST_BYTES));
        assert!(without_bulk(frame.as_bytes(), |_, _| true).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_the_end_of_the_bulk_is_lost(text in r#"[\[\]{},:"\\é]{0,6}"#, width in 0_usize..4) {
            let item = json!({"a": vec![&text; width], text.clone(): [{}]});
            let items = format!("{item},").repeat(KEPT_VALUES + 1) + "0";
            let padding = " ".repeat(LEAST_BYTES);
            let frame = abridged(&format!("{{\"bulk\" : [{items}], \"other\":[{items}]{padding}}}"));
            let length = |key| frame[key].as_array().unwrap().len();
            prop_assert!(length("bulk") <= KEPT_VALUES);
            prop_assert_eq!((&frame["bulk"][1000], length("other")), (&item, KEPT_VALUES + 2));
        }
    }
}
