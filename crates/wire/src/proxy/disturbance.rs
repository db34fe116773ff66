//! What `--disturb` asks for.

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;
use std::time::Duration;

use interop_transcript::Side;

/// A longer delay or stall is a cut in all but name.
const MAX_WAIT: Duration = Duration::from_hours(1);
const KINDS: &str = "delay=MS, split, split=BYTES, stall=MS, half-close, cut or seed=N";

/// The faults of a network, to be done to every connection. The default is none.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Disturbance {
    pub(super) faults: Vec<Fault>,
    pub(super) seed: u64,
    /// As it was written, with the seed.
    text: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Fault {
    pub kind: Kind,
    /// Whose output it hits. `None` for either's.
    pub from: Option<Side>,
    pub moment: Moment,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Delay(Duration),
    /// Into pieces of this size, or else at a few seeded places.
    Split(Option<NonZeroUsize>),
    Stall(Duration),
    HalfClose,
    Cut,
}

/// The message at which a fault happens, or begins.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Moment {
    Start,
    Nth(NonZeroUsize),
    Holding(String),
    Seeded,
}

impl Disturbance {
    /// The help for a flag that takes one.
    pub const HELP: &str = "Act as a bad network: delay=MS, split[=BYTES], stall=MS, half-close or cut, \
        comma-separated. Each may add :client or :agent, and then @N, @TEXT or @random for the message that it hits. \
        seed=N repeats the random choices";
}

impl FromStr for Disturbance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut faults, mut seed) = (Vec::new(), None);
        for item in text.split(',').map(str::trim) {
            let named = |why: &str| format!("{item:?}: expected {why}");
            match item.strip_prefix("seed=") {
                Some(number) => seed = Some(number.parse().map_err(|_| named("a whole number"))?),
                None => faults.push(Fault::parse(item).map_err(named)?),
            }
        }
        if faults.is_empty() {
            return Err("a seed alone disturbs nothing".to_owned());
        }
        let chosen = seed.unwrap_or_else(|| fastrand::u32(..).into());
        let text = if seed.is_some() { text.to_owned() } else { format!("{text},seed={chosen}") };
        Ok(Self { faults, seed: chosen, text })
    }
}

/// The form that gives the same choices again.
impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Fault {
    /// The error is what was expected.
    fn parse(item: &str) -> Result<Self, &'static str> {
        let (rest, moment) = parted(item, '@');
        let (rest, from) = parted(rest, ':');
        let wait = |text: &str| {
            let wait = text.trim_end_matches("ms").parse().ok().map(Duration::from_millis);
            wait.filter(|it| *it <= MAX_WAIT).ok_or("milliseconds, up to an hour's")
        };
        let kind = match parted(rest, '=') {
            ("delay", Some(time)) => Kind::Delay(wait(time)?),
            ("stall", Some(time)) => Kind::Stall(wait(time)?),
            ("split", size) => {
                Kind::Split(size.map(str::parse).transpose().or(Err("a size of 1 or more"))?)
            }
            ("half-close", None) => Kind::HalfClose,
            ("cut", None) => Kind::Cut,
            _ => return Err(KINDS),
        };
        let from = match from {
            None => None,
            Some("client") => Some(Side::Client),
            Some("agent") => Some(Side::Agent),
            Some(_) => return Err("client or agent after the colon"),
        };
        let moment = match moment {
            None if matches!(kind, Kind::Delay(_) | Kind::Split(_)) => Moment::Start,
            None | Some("random") => Moment::Seeded,
            Some(text) if text.bytes().all(|it| it.is_ascii_digit()) => Moment::Nth(
                text.parse().or(Err("a message's number from 1, a text or random after the @"))?,
            ),
            Some(text) => Moment::Holding(text.to_owned()),
        };
        Ok(Self { kind, from, moment })
    }
}

fn parted(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn each_part_of_a_fault_is_read_and_a_wrong_one_is_named() {
        let read: Disturbance = "stall=20ms:agent@a:b=c, cut,seed=7".parse().unwrap();
        let stall = Fault {
            kind: Kind::Stall(Duration::from_millis(20)),
            from: Some(Side::Agent),
            moment: Moment::Holding("a:b=c".to_owned()),
        };
        assert_eq!(
            read.faults,
            [stall, Fault { kind: Kind::Cut, from: None, moment: Moment::Seeded }]
        );
        for wrong in
            ["", "delay", "delay=2s", "split=0", "cut=1", "cut:both", "cut@0", "cut@", "seed=x"]
        {
            let error = format!("split,{wrong}").parse::<Disturbance>().unwrap_err();
            assert!(error.starts_with(&format!("{wrong:?}: expected ")), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_read_is_shown_in_a_form_that_reads_the_same(
            text in "((cut|split|delay|seed)(=[0-9é]{0,2})?(:agent)?(@[0-9a=]{0,2})?,?){1,3}",
        ) {
            if let Ok(read) = text.parse::<Disturbance>() {
                prop_assert_eq!(read.to_string().parse(), Ok(read));
            }
        }
    }
}
