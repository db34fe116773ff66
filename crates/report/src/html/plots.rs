//! Measurements as tables and as the coordinates of plots.

use indexmap::IndexMap;
use serde::Serialize;

use crate::tables::{distributions, headline, number, percentiles, time};
use crate::{Distribution, Measurement, Run, Second};

/// The size of a plot's drawing area, which the template's `viewBox` leaves margins around.
const WIDTH: f64 = 400.0;
const HEIGHT: f64 = 120.0;
/// A long run's seconds are taken together, to about this many points.
const MAX_POINTS: usize = 200;

#[derive(Serialize)]
pub(super) struct Figures<'a> {
    workload: &'a str,
    headline: [String; 2],
    times: Vec<(String, [String; 5])>,
    plots: Vec<Plot>,
}

#[derive(Serialize)]
struct Plot {
    title: String,
    /// The labels of the top of the vertical axis, and of the ends of the horizontal one.
    top: String,
    ends: [String; 2],
    bars: Vec<Bar>,
    /// SVG points. The second line is dashed.
    lines: Vec<String>,
}

#[derive(Serialize)]
struct Bar {
    x: String,
    y: String,
    width: String,
    height: String,
    label: String,
}

/// The programs that ran one workload, with each figure's share of the largest in percent.
#[derive(Serialize)]
pub(super) struct Comparison<'a> {
    workload: &'a str,
    rows: Vec<(usize, [(String, u32); 4])>,
}

impl<'a> Figures<'a> {
    pub fn of(measured: &'a Measurement) -> Self {
        let times = distributions(measured).into_iter().filter_map(|(name, spread)| {
            Some((name.replace('_', " "), percentiles(spread?).map(|us| time(us as f64))))
        });
        let spreads = [("Turn", &measured.turn), ("First update", &measured.first_update)];
        let spreads = spreads.into_iter().filter_map(|(name, it)| histogram(name, it.as_ref()?));
        let plots = spreads.chain(throughput(&measured.series)).chain(latency(&measured.series));
        Self {
            workload: &measured.workload,
            headline: headline(measured),
            times: times.collect(),
            plots: plots.collect(),
        }
    }
}

fn histogram(name: &str, spread: &Distribution) -> Option<Plot> {
    let ends = [spread.min_us, spread.buckets.last()?.up_to_us].map(|us| time(us as f64));
    let bars = spread.buckets.iter().take(MAX_POINTS).map(|bucket| {
        (bucket.count as f64, format!("{} up to {}", bucket.count, time(bucket.up_to_us as f64)))
    });
    Some(Plot::of_bars(format!("{name} latency: prompts by time, log scale"), ends, bars.collect()))
}

fn throughput(series: &[Second]) -> Option<Plot> {
    // A run ends in a sliver of a second, whose rate would dwarf the real ones.
    let longest = series.iter().map(|second| second.seconds).fold(0.0, f64::max);
    let whole: Vec<_> = series.iter().filter(|it| it.seconds >= longest / 4.0).copied().collect();
    let bars = groups(&whole).map(|group| {
        let prompts: f64 = group.iter().map(|second| second.prompts as f64).sum();
        let rate = if length(group) > 0.0 { prompts / length(group) } else { 0.0 };
        (rate, format!("{} prompts/s", number(rate)))
    });
    let title = "Throughput: prompts a second".to_owned();
    (!whole.is_empty()).then(|| Plot::of_bars(title, span(series), bars.collect()))
}

fn latency(series: &[Second]) -> Option<Plot> {
    let top = series.iter().filter_map(|it| it.p99_us.max(it.p50_us)).max()?.max(1) as f64;
    let step = WIDTH / groups(series).count() as f64;
    let line = |figure: fn(&Second) -> Option<u64>| {
        let points = groups(series).enumerate().filter_map(|(at, group)| {
            let y = HEIGHT * (1.0 - group.iter().filter_map(figure).max()? as f64 / top);
            let x = at as f64 * step;
            Some(format!("{x:.1},{y:.1} {:.1},{y:.1}", x + step))
        });
        points.collect::<Vec<_>>().join(" ")
    };
    Some(Plot {
        title: "Turn latency over the run: median (solid), p99 (dashed)".to_owned(),
        top: time(top),
        ends: span(series),
        bars: Vec::new(),
        lines: vec![line(|second| second.p50_us), line(|second| second.p99_us)],
    })
}

fn groups(series: &[Second]) -> impl Iterator<Item = &[Second]> {
    series.chunks(series.len().div_ceil(MAX_POINTS).max(1))
}

fn length(series: &[Second]) -> f64 {
    series.iter().map(|second| second.seconds).sum()
}

fn span(series: &[Second]) -> [String; 2] {
    ["0".to_owned(), time(length(series) * 1e6)]
}

impl Plot {
    fn of_bars(title: String, ends: [String; 2], values: Vec<(f64, String)>) -> Self {
        let top = values.iter().map(|(value, _)| *value).fold(0.0, f64::max);
        let step = WIDTH / values.len() as f64;
        let bar = |(at, (value, label)): (usize, (f64, String))| {
            // A lone outlier must stay visible.
            let height = if value > 0.0 { (HEIGHT * value / top).max(1.5) } else { 0.0 };
            let [x, y, width, height] =
                [step * (at as f64 + 0.05), HEIGHT - height, step * 0.9, height]
                    .map(|length| format!("{length:.1}"));
            Bar { x, y, width, height, label }
        };
        let bars = values.into_iter().enumerate().map(bar).collect();
        Self { title, top: number(top), ends, bars, lines: Vec::new() }
    }
}

/// For each workload that several runs measured: median and p99 turn, prompts and updates a second.
pub(super) fn comparisons(runs: &[Run]) -> Vec<Comparison<'_>> {
    let mut workloads: IndexMap<&str, Vec<_>> = IndexMap::new();
    for (index, run) in runs.iter().enumerate() {
        for measured in &run.measurements {
            let Some(turn) = &measured.turn else { continue };
            let (prompts, updates) = (measured.prompts_per_second, measured.updates_per_second);
            let figures = [turn.p50_us as f64, turn.p99_us as f64, prompts, updates];
            workloads.entry(&measured.workload).or_default().push((index, figures));
        }
    }
    let compare = |(workload, rows): (_, Vec<(usize, [f64; 4])>)| {
        let shown = |figures: [f64; 4]| {
            std::array::from_fn(|column| {
                let top = rows.iter().map(|(_, all)| all[column]).fold(0.0, f64::max);
                let value = figures[column];
                (if column < 2 { time(value) } else { number(value) }, (100.0 * value / top) as u32)
            })
        };
        Comparison { workload, rows: rows.iter().map(|&(run, all)| (run, shown(all))).collect() }
    };
    workloads.into_iter().filter(|(_, rows)| rows.len() > 1).map(compare).collect()
}
