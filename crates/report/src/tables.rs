//! Measurements as text for people, and as CSV.

use std::fmt::Write;
use std::io;

use console::{Alignment, measure_text_width, pad_str};

use crate::{Distribution, Measurement, Report, Run, printable};

const PLOT_ROWS: usize = 12;
const PLOT_WIDTH: u64 = 40;
const MIB: f64 = 1024.0 * 1024.0;

/// A line on a measurement's rates, and one on its costs.
pub(crate) fn headline(measured: &Measurement) -> [String; 2] {
    let Measurement { clients, prompts, seconds, .. } = measured;
    let rates = format!(
        "{clients} clients, {prompts} prompts in {seconds:.2} s: {} prompts/s, {} updates/s, {} MiB/s",
        number(measured.prompts_per_second),
        number(measured.updates_per_second),
        number(measured.bytes_per_second / MIB),
    );
    let costs = [
        measured.cpu_us_per_prompt.map(|us| format!("agent {} of CPU a prompt", time(us))),
        measured.rss_bytes.map(|bytes| format!("{} MiB resident", number(bytes as f64 / MIB))),
        measured
            .generator_cpu_us_per_prompt
            .map(|us| format!("generator {} of CPU a prompt", time(us))),
    ];
    [rates, costs.into_iter().flatten().collect::<Vec<_>>().join(", ")]
}

/// One measurement in full, with a plot of its turns' durations.
pub fn measurement_text(measured: &Measurement) -> String {
    let mut text = headline(measured).join("\n") + "\n";
    let mut rows = vec![["", "min", "p50", "p95", "p99", "max"].map(String::from).to_vec()];
    for (name, spread) in distributions(measured) {
        rows.extend(spread.map(|spread| {
            let times = percentiles(spread).map(|us| time(us as f64));
            [name.replace('_', " ")].into_iter().chain(times).collect()
        }));
    }
    if let Some(turn) = &measured.turn {
        let _ = write!(text, "\n{}\nturns of up to\n{}", table(&rows, 1), plot(turn));
    }
    text
}

/// The measurements of several runs side by side, grouped by workload.
pub fn comparison(runs: &[Run]) -> String {
    let spread = |spread: &Option<Distribution>| match spread {
        Some(it) => [it.min_us, it.p50_us, it.p95_us].map(|us| time(us as f64)).join(" / "),
        None => "-".to_owned(),
    };
    let header = |titles: &[&str]| vec![titles.iter().map(ToString::to_string).collect()];
    let mut starts: Vec<Vec<_>> = header(&["agent", "start-up (min / median / p95)"]);
    let mut times = header(&["stream", "agent", "prompts", "first update", "turn"]);
    let mut costs = header(&["stream", "agent", "updates/s", "MiB/s", "CPU/prompt", "RSS MiB"]);
    let workloads = runs.iter().map(|run| run.measurements.len()).max().unwrap_or(0);
    for (index, run) in (0..workloads).flat_map(|index| runs.iter().map(move |run| (index, run))) {
        let Some(measured) = run.measurements.get(index) else { continue };
        let names = [&measured.workload, &run.name].map(|name| printable(name).into_owned());
        starts.extend((index == 0).then(|| vec![names[1].clone(), spread(&measured.startup)]));
        let row =
            [measured.prompts.to_string(), spread(&measured.first_update), spread(&measured.turn)];
        times.push([&names[..], &row].concat());
        let row = [
            number(measured.updates_per_second),
            number(measured.bytes_per_second / MIB),
            measured.cpu_us_per_prompt.map_or("-".to_owned(), time),
            measured.rss_bytes.map_or("-".to_owned(), |bytes| number(bytes as f64 / MIB)),
        ];
        costs.push([&names[..], &row].concat());
    }
    if workloads == 0 {
        return String::new();
    }
    [table(&starts, 1), table(&times, 2), table(&costs, 2)].join("\n")
}

/// A row for each measurement of each run.
pub(crate) fn csv(report: &Report) -> io::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let titles = columns(&Run::default(), &Measurement::default());
    writer.write_record(titles.into_iter().map(|(title, _)| title))?;
    for run in &report.runs {
        for measured in &run.measurements {
            writer.write_record(columns(run, measured).into_iter().map(|(_, value)| value))?;
        }
    }
    let bytes = writer.into_inner().map_err(|error| error.into_error())?;
    String::from_utf8(bytes).map_err(io::Error::other)
}

fn columns(run: &Run, measured: &Measurement) -> Vec<(String, String)> {
    let decimal = |value: Option<f64>| value.map(|it| format!("{it:.3}")).unwrap_or_default();
    let whole = |value: Option<u64>| value.map(|it| it.to_string()).unwrap_or_default();
    let plain = [
        ("agent", inert(&run.name)),
        ("status", run.status.to_string()),
        ("workload", inert(&measured.workload)),
        ("clients", measured.clients.to_string()),
        ("seconds", decimal(Some(measured.seconds))),
        ("prompts", measured.prompts.to_string()),
        ("updates", measured.updates.to_string()),
        ("bytes", measured.bytes.to_string()),
        ("prompts_per_second", decimal(Some(measured.prompts_per_second))),
        ("updates_per_second", decimal(Some(measured.updates_per_second))),
        ("bytes_per_second", decimal(Some(measured.bytes_per_second))),
        ("cpu_us_per_prompt", decimal(measured.cpu_us_per_prompt)),
        ("rss_bytes", whole(measured.rss_bytes)),
        ("generator_cpu_us_per_prompt", decimal(measured.generator_cpu_us_per_prompt)),
    ];
    let mut columns = plain.map(|(title, value)| (title.to_owned(), value)).to_vec();
    for (name, spread) in distributions(measured) {
        for (index, point) in ["min", "p50", "p95", "p99", "max"].into_iter().enumerate() {
            let value = whole(spread.map(|spread| percentiles(spread)[index]));
            columns.push((format!("{name}_{point}_us"), value));
        }
    }
    columns
}

/// Text that a spreadsheet will not take for a formula.
fn inert(text: &str) -> String {
    let quote = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{quote}{}", printable(text))
}

pub(crate) fn distributions(measured: &Measurement) -> [(&str, Option<&Distribution>); 3] {
    [
        ("startup", measured.startup.as_ref()),
        ("first_update", measured.first_update.as_ref()),
        ("turn", measured.turn.as_ref()),
    ]
}

pub(crate) fn percentiles(spread: &Distribution) -> [u64; 5] {
    [spread.min_us, spread.p50_us, spread.p95_us, spread.p99_us, spread.max_us]
}

fn plot(spread: &Distribution) -> String {
    let groups = spread.buckets.chunks(spread.buckets.len().div_ceil(PLOT_ROWS).max(1));
    let bars: Vec<(u64, u64)> = groups
        .map(|group| (group[group.len() - 1].up_to_us, group.iter().map(|it| it.count).sum()))
        .collect();
    let highest = bars.iter().map(|(_, count)| *count).max().unwrap_or(0).max(1);
    let line = |&(limit, count): &(u64, u64)| {
        let bar = "#".repeat((count * PLOT_WIDTH).div_ceil(highest) as usize);
        format!("{:>10} |{bar} {count}\n", time(limit as f64))
    };
    bars.iter().map(line).collect()
}

/// The first `names` columns go left, and the figures right.
fn table(rows: &[Vec<String>], names: usize) -> String {
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max();
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| {
            let side = if column < names { Alignment::Left } else { Alignment::Right };
            pad_str(cell, width(column).unwrap_or(0), side, None)
        });
        cells.collect::<Vec<_>>().join("   ") + "\n"
    };
    rows.iter().map(line).collect()
}

pub(crate) fn time(microseconds: f64) -> String {
    match microseconds {
        ..1e3 => format!("{} µs", number(microseconds)),
        ..1e6 => format!("{} ms", number(microseconds / 1e3)),
        _ => format!("{} s", number(microseconds / 1e6)),
    }
}

/// About three digits, or all that come before the point.
pub(crate) fn number(value: f64) -> String {
    let decimals = match value {
        _ if value.fract() == 0.0 => 0,
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bucket;

    #[test]
    fn a_name_stays_one_cell_of_text() {
        let measurements = vec![Measurement { prompts: 7, ..Measurement::default() }];
        let run = Run { name: "=1+1,\"x\"\n".to_owned(), measurements, ..Run::default() };
        let text = csv(&Report::new(vec![run])).unwrap();
        let rows: Vec<_> = text.lines().collect();
        assert!(rows[0].starts_with("agent,status,workload,clients,seconds,prompts,"));
        assert!(rows[1].starts_with(r#""'=1+1,""x""\n",blocked,,0,0.000,7,"#), "{text}");
        assert_eq!(rows.len(), 2);
    }

    #[test]
    fn a_plot_shows_a_single_outlier() {
        let buckets = [(900, 1000), (1500, 0), (2_500_000, 1)];
        let buckets = buckets.map(|(up_to_us, count)| Bucket { up_to_us, count }).to_vec();
        let full = "#".repeat(40);
        assert_eq!(
            plot(&Distribution { buckets, ..Distribution::default() }),
            format!("    900 µs |{full} 1000\n   1.50 ms | 0\n    2.50 s |# 1\n")
        );
    }
}
