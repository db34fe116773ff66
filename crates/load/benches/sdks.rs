//! Every SDK's agent on every transport, side by side: the first tables of docs/results.md.
//!
//! `cargo bench -p interop-load --bench sdks [-- [--prepared] [--v2] LANGUAGE...]`

mod support;

use std::time::Duration;

use anyhow::Context;
use interop_load::{Fleet, Limit};
use interop_report::Measurement;
use serde_json::Value;

use self::support::{Agent, Way, build, in_suite, is_v2, measure, mib};

const WAYS: [Way; 4] = [Way::Stdio, Way::Http1, Way::Http2, Way::WebSocket];
const CLIENTS: u32 = 50;
const CROWD: u32 = 1000;
const ROUNDS: usize = 7;
const WARM_UP: Limit = Limit::Time(Duration::from_millis(2500));
const ROUND: Limit = Limit::Time(Duration::from_millis(400));

/// The languages that the targets compare on HTTP/2.
const ON_HTTP2: [&str; 2] = ["rust", "rustsdk"];

struct Row {
    language: String,
    way: Way,
    crowd_mib: f64,
    rounds: Vec<Measurement>,
    fleet: Fleet,
    _agent: Agent,
}

impl Row {
    async fn open(language: &str, dir: &str, way: Way) -> anyhow::Result<Self> {
        let agent = Agent::start(dir, way).await?;
        let mut crowd = agent.fleet(CROWD).await?;
        let crowd_mib = mib(measure(&mut crowd, Limit::Prompts(5)).await?.rss_bytes);
        crowd.close(CROWD).await;
        let mut fleet = agent.fleet(CLIENTS).await?;
        measure(&mut fleet, WARM_UP).await?;
        Ok(Self { language: language.into(), way, crowd_mib, rounds: vec![], fleet, _agent: agent })
    }

    fn median(&self, figure: fn(&Measurement) -> Option<f64>) -> f64 {
        let mut values: Vec<_> = self.rounds.iter().filter_map(figure).collect();
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
    }

    fn cpu(&self) -> f64 {
        self.median(|round| round.cpu_us_per_prompt)
    }

    fn generator_cpu(&self) -> f64 {
        self.median(|round| round.generator_cpu_us_per_prompt)
    }
}

fn main() -> anyhow::Result<()> {
    support::main(async {
        let mut rows = open_rows().await?;
        for round in 1..=ROUNDS {
            eprintln!("round {round} of {ROUNDS}");
            for row in &mut rows {
                let measured = measure(&mut row.fleet, ROUND).await;
                row.rounds.push(measured.context(format!("{} {:?}", row.language, row.way))?);
            }
        }
        print_table(&rows);
        print_ratios(&rows);
        Ok(())
    })
}

/// An agent that cannot be built or does not hold the load is named, and left out.
async fn open_rows() -> anyhow::Result<Vec<Row>> {
    let matrix: Value = interop_input::read_json(&in_suite("matrix.json"))?;
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let mut rows = Vec::new();
    for (id, language) in matrix["languages"].as_object().context("no languages")? {
        let dir = language["dir"].as_str().context("no dir")?;
        if !chosen.is_empty() && !chosen.contains(id)
            || is_v2() && language["versions"].get(1).is_none()
            || build(dir).inspect_err(|error| eprintln!("left out: {error}")).is_err()
        {
            continue;
        }
        let transports = language["transports"].get("agent").unwrap_or(&language["transports"]);
        for way in WAYS {
            let speaks =
                transports.as_array().is_some_and(|it| it.contains(&way.transport().into()));
            if speaks && (way != Way::Http2 || ON_HTTP2.contains(&&**id)) {
                eprintln!("warming up {id} on {}", way.title());
                let row = Row::open(id, dir, way).await;
                rows.extend(row.inspect_err(|error| eprintln!("left out: {error:#}")));
            }
        }
    }
    rows.sort_by_key(|row| row.way as usize);
    Ok(rows)
}

fn print_table(rows: &[Row]) {
    println!(
        "| Transport | Agent | CPU µs/prompt | Prompts/s | p50 ms | p99 ms | RSS MiB at 1,000 |\n\
         |---|---|--:|--:|--:|--:|--:|"
    );
    for row in rows {
        let rate = row.median(|round| Some(round.prompts_per_second));
        let p50 = row.median(|round| Some(round.turn.as_ref()?.p50_us as f64 / 1e3));
        let p99 = row.median(|round| Some(round.turn.as_ref()?.p99_us as f64 / 1e3));
        let (Row { language, crowd_mib, .. }, way, cpu) = (row, row.way.title(), row.cpu());
        println!(
            "| {way} | `{language}` | {cpu:.1} | {rate:.0} | {p50:.2} | {p99:.2} | {crowd_mib:.0} |"
        );
    }
}

fn print_ratios(rows: &[Row]) {
    let find = |id: &str, way| rows.iter().find(|row| row.language == id && row.way == way);
    let line = |what: &str, target: &str, ratio: &dyn Fn(&Row) -> Option<f64>| {
        let cells = WAYS.map(|way| {
            find("rust", way).and_then(ratio).map_or("-".to_owned(), |ratio| format!("{ratio:.2}"))
        });
        println!("| {what} | {} | {target} |", cells.join(" | "));
    };
    println!(
        "\n| Ratio | {} | Target |\n|---|--:|--:|--:|--:|---|",
        WAYS.map(Way::title).join(" | ")
    );
    line("CPU, reference agent to `typescript`", "0.33", &|ours| {
        Some(ours.cpu() / find("typescript", ours.way)?.cpu())
    });
    line("CPU, reference agent to the next best", "0.6 on HTTP, else 0.5", &|ours| {
        let others = rows.iter().filter(|row| row.way == ours.way && row.language != ours.language);
        Some(ours.cpu() / others.map(Row::cpu).min_by(f64::total_cmp)?)
    });
    line("RSS at 1,000, reference agent to `rustsdk`", "0.25 on WebSocket", &|ours| {
        Some(ours.crowd_mib / find("rustsdk", ours.way)?.crowd_mib)
    });
    line("CPU, generator to reference agent", "0.8", &|ours| {
        Some(ours.generator_cpu() / ours.cpu())
    });
}
