//! Counts turns and updates as they come, in memory that does not grow with their number.

use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use interop_report::{Bucket, Distribution, Measurement, Second};

use crate::meter::{Cost, Meter};

const SECOND: Duration = Duration::from_secs(1);

/// Any number of durations.
#[derive(Debug, Clone)]
pub struct Timings(Histogram<u64>);

impl Default for Timings {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three digits are within the limit"))
    }
}

impl Timings {
    /// Adds one.
    pub fn record(&mut self, time: Duration) {
        let _ = self.0.record(time.as_micros() as u64);
    }

    /// `None` if there are none.
    pub fn distribution(&self) -> Option<Distribution> {
        Some(Distribution {
            count: self.0.len(),
            min_us: self.0.min(),
            p50_us: self.quantile(0.5)?,
            p95_us: self.quantile(0.95)?,
            p99_us: self.quantile(0.99)?,
            max_us: self.0.max(),
            buckets: self.buckets(),
        })
    }

    fn quantile(&self, quantile: f64) -> Option<u64> {
        (!self.0.is_empty()).then(|| self.0.value_at_quantile(quantile))
    }

    fn buckets(&self) -> Vec<Bucket> {
        let mut limits = (0..).map(|step| 2_f64.powf(f64::from(step) / 4.0) as u64);
        let mut buckets = Vec::<Bucket>::new();
        for seen in self.0.iter_recorded() {
            while buckets.last().is_none_or(|last| last.up_to_us < seen.value_iterated_to()) {
                let above = buckets.last().map_or(seen.value_iterated_to(), |it| it.up_to_us + 1);
                let limit = limits.find(|limit| *limit >= above);
                buckets.extend(limit.map(|up_to_us| Bucket { up_to_us, count: 0 }));
            }
            if let Some(last) = buckets.last_mut() {
                last.count += seen.count_at_value();
            }
        }
        buckets
    }

    fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("the histogram grows as needed");
    }
}

/// The figures of one or more stretches of prompting. Whatever comes outside a stretch is counted,
/// but takes no time and is in no second.
#[derive(Debug, Default)]
pub struct Tally {
    turns: Timings,
    first_updates: Timings,
    updates: u64,
    bytes: u64,
    series: Vec<Second>,
    cost: Cost,
    stretch: Option<Stretch>,
}

#[derive(Debug)]
struct Stretch {
    meter: Meter,
    second_began: Instant,
    second: Second,
    /// Those of this second.
    turns: Timings,
}

impl Tally {
    /// Begins a stretch. With a `pid`, it measures that process and its descendants too.
    pub fn start(&mut self, pid: Option<u32>) {
        let (meter, second, turns) = (Meter::start(pid), Second::default(), Timings::default());
        self.stretch = Some(Stretch { meter, second_began: Instant::now(), second, turns });
    }

    /// Ends the stretch, if there is one.
    pub fn stop(&mut self) {
        let now = Instant::now();
        self.stretch_at(now);
        if let Some(mut stretch) = self.stretch.take() {
            self.series.push(stretch.end_second(now - stretch.second_began));
            self.cost = self.cost.and(stretch.meter.read());
        }
    }

    /// Counts an update of this size.
    pub fn update(&mut self, bytes: usize, now: Instant) {
        self.updates += 1;
        self.bytes += bytes as u64;
        if let Some(stretch) = self.stretch_at(now) {
            stretch.second.updates += 1;
        }
    }

    /// Counts a turn that has just ended well.
    pub fn turn(&mut self, began: Instant, first_update: Option<Instant>, now: Instant) {
        self.turns.record(now - began);
        if let Some(first_update) = first_update {
            self.first_updates.record(first_update - began);
        }
        if let Some(stretch) = self.stretch_at(now) {
            stretch.turns.record(now - began);
        }
    }

    /// Counts a client that has just stopped on an error.
    pub fn error(&mut self, now: Instant) {
        if let Some(stretch) = self.stretch_at(now) {
            stretch.second.errors += 1;
        }
    }

    /// Adds the stretches of another tally.
    pub fn add(&mut self, other: Self) {
        self.turns.add(&other.turns);
        self.first_updates.add(&other.first_updates);
        self.updates += other.updates;
        self.bytes += other.bytes;
        self.series.extend(other.series);
        self.cost = self.cost.and(other.cost);
    }

    /// How many turns have ended well.
    pub fn prompts(&self) -> u64 {
        self.turns.0.len()
    }

    /// The figures of the stretches that have ended.
    pub fn measurement(&self, workload: &str, clients: u32) -> Measurement {
        let (prompts, Self { updates, bytes, cost, .. }) = (self.prompts(), self);
        let seconds = self.series.iter().fold(0.0, |sum, second| sum + second.seconds);
        let rate = |count: u64| if seconds > 0.0 { count as f64 / seconds } else { 0.0 };
        let per_prompt = |cpu: Option<Duration>| {
            cpu.filter(|_| prompts > 0).map(|cpu| cpu.as_secs_f64() * 1e6 / prompts as f64)
        };
        Measurement {
            workload: workload.to_owned(),
            clients: clients.into(),
            seconds,
            prompts,
            updates: *updates,
            bytes: *bytes,
            prompts_per_second: rate(prompts),
            updates_per_second: rate(*updates),
            bytes_per_second: rate(*bytes),
            startup: None,
            first_update: self.first_updates.distribution(),
            turn: self.turns.distribution(),
            cpu_us_per_prompt: per_prompt(cost.cpu),
            rss_bytes: cost.rss_bytes,
            generator_cpu_us_per_prompt: per_prompt(cost.own_cpu),
            series: self.series.clone(),
        }
    }

    /// The stretch, with the seconds that are over moved to the series.
    fn stretch_at(&mut self, now: Instant) -> Option<&mut Stretch> {
        let stretch = self.stretch.as_mut()?;
        while now >= stretch.second_began + SECOND {
            self.series.push(stretch.end_second(SECOND));
        }
        Some(stretch)
    }
}

impl Stretch {
    fn end_second(&mut self, length: Duration) -> Second {
        let second = Second {
            seconds: length.as_secs_f64(),
            prompts: self.turns.0.len(),
            p50_us: self.turns.quantile(0.5),
            p99_us: self.turns.quantile(0.99),
            ..std::mem::take(&mut self.second)
        };
        self.turns.0.reset();
        self.second_began += length;
        second
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_silent_second_is_in_the_series() {
        let mut tally = Tally::default();
        tally.start(None);
        let began = tally.stretch.as_ref().unwrap().second_began;
        tally.turn(began, None, began + Duration::from_micros(700));
        tally.error(began + 2 * SECOND);
        tally.update(10, began + 3 * SECOND);
        let seconds: Vec<_> =
            tally.series.iter().map(|s| (s.prompts, s.p50_us, s.errors)).collect();
        assert_eq!(seconds, [(1, Some(700), 0), (0, None, 0), (0, None, 1)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..Default::default() })]

        #[test]
        fn a_distribution_agrees_with_the_sorted_values(
            mut values in prop::collection::vec(prop_oneof![0..50_u64, 0..90_000_000_u64], 1..200)
        ) {
            let mut timings = Timings::default();
            values.iter().for_each(|us| timings.record(Duration::from_micros(*us)));
            values.sort_unstable();
            let spread = timings.distribution().unwrap();
            let is_near = |got: u64, index: usize| got.abs_diff(values[index]) <= values[index] / 1000;
            prop_assert!(is_near(spread.min_us, 0) && is_near(spread.max_us, values.len() - 1));
            prop_assert!(is_near(spread.p50_us, (values.len() - 1) / 2));
            prop_assert_eq!(spread.buckets.iter().map(|it| it.count).sum::<u64>(), spread.count);
            prop_assert!(spread.buckets.is_sorted_by(|a, b| a.up_to_us < b.up_to_us));
            prop_assert!(spread.buckets[0].count > 0);
        }
    }
}
