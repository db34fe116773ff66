//! The reference agent under many clients and under abuse: the last tables of docs/results.md.
//!
//! `cargo bench -p interop-load --bench limits [-- --prepared]`

mod support;

use std::time::Duration;

use anyhow::{Context, bail};
use interop_load::{Limit, Place};
use interop_process::Usage;
use interop_wire::{ClientOptions, Connection, Endpoint, Recorder};
use serde_json::{Value, json};
use tokio::time::timeout;

use self::support::{Agent, Way, build, measure, mib};

const REFERENCE: &str = "programs/rust";
const CROWDS: [(Way, &[u32]); 3] = [
    (Way::Http1, &[1000, 3000]),
    (Way::Http2, &[1000, 3000, 10_000]),
    (Way::WebSocket, &[1000, 3000, 10_000]),
];
/// Each abuse is measured this many times along its way.
const STAGES: u32 = 4;

fn main() -> anyhow::Result<()> {
    support::main(async {
        build(REFERENCE)?;
        println!(
            "| Transport | Clients | CPU µs/prompt | RSS MiB | KiB/client |\n|---|--:|--:|--:|--:|"
        );
        for (way, sizes) in CROWDS {
            for clients in sizes {
                crowd(way, *clients).await?;
            }
        }
        println!("\n| Work | Transport | RSS MiB after each quarter |\n|---|---|---|");
        many_prompts().await?;
        for way in [Way::Http1, Way::WebSocket] {
            dropped_connections(way).await?;
        }
        println!(
            "\n| Transport | RSS MiB before, with a client that does not read | \
             Others' CPU µs/prompt | Others' p50 ms |\n|---|--:|--:|--:|"
        );
        for way in [Way::Http1, Way::WebSocket] {
            deaf_client(way).await?;
        }
        Ok(())
    })
}

fn rss(agent: &Agent) -> f64 {
    mib(agent.target.access.pid.and_then(Usage::of).map(|usage| usage.rss_bytes))
}

async fn crowd(way: Way, clients: u32) -> anyhow::Result<()> {
    let agent = Agent::start(REFERENCE, way).await?;
    let idle = rss(&agent);
    let mut fleet = agent.fleet(clients).await?;
    let measured = measure(&mut fleet, Limit::Prompts(5)).await?;
    let (cpu, total) = (measured.cpu_us_per_prompt.unwrap_or(f64::NAN), mib(measured.rss_bytes));
    let each = (total - idle) * 1024.0 / f64::from(clients);
    println!("| {} | {clients} | {cpu:.1} | {total:.0} | {each:.0} |", way.title());
    Ok(())
}

async fn many_prompts() -> anyhow::Result<()> {
    let agent = Agent::start(REFERENCE, Way::WebSocket).await?;
    let mut fleet = agent.fleet(50).await?;
    stages("1,000,000 prompts", Way::WebSocket, &agent, async || {
        measure(&mut fleet, Limit::Prompts(1_000_000 / 50 / u64::from(STAGES))).await.map(drop)
    })
    .await
}

/// Each connection makes a session, and is then cut with no farewell.
async fn dropped_connections(way: Way) -> anyhow::Result<()> {
    let agent = Agent::start(REFERENCE, way).await?;
    stages("100,000 dropped connections", way, &agent, async || {
        for _ in 0..100_000 / 500 / STAGES {
            measure(&mut agent.fleet(500).await?, Limit::Prompts(0)).await?;
        }
        Ok(())
    })
    .await
}

async fn stages(
    work: &str,
    way: Way,
    agent: &Agent,
    mut stage: impl AsyncFnMut() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut sizes = Vec::new();
    for _ in 0..STAGES {
        stage().await?;
        sizes.push(format!("{:.0}", rss(agent)));
    }
    println!("| {work} | {} | {} |", way.title(), sizes.join(", "));
    Ok(())
}

async fn deaf_client(way: Way) -> anyhow::Result<()> {
    let agent = Agent::start(REFERENCE, way).await?;
    let mut fleet = agent.fleet(50).await?;
    let mut others = async || {
        let measured = measure(&mut fleet, Limit::Time(Duration::from_secs(2))).await?;
        let p50 = measured.turn.context("no turn")?.p50_us as f64 / 1e3;
        anyhow::Ok((measured.cpu_us_per_prompt.unwrap_or(f64::NAN), p50))
    };
    others().await?;
    let (cpu, p50) = others().await?;
    let before = rss(&agent);
    let _deaf = flood(&agent).await?;
    let (during, (cpu_during, p50_during)) = (rss(&agent), others().await?);
    println!(
        "| {} | {before:.0}, {during:.0} | {cpu:.1}, {cpu_during:.1} | {p50:.2}, {p50_during:.2} |",
        way.title()
    );
    Ok(())
}

/// A client that asks for large answers and reads none, until the agent takes no more.
async fn flood(agent: &Agent) -> anyhow::Result<Connection> {
    let Place::Url(url) = &agent.target.place else { bail!("no server") };
    let endpoint = Endpoint::new(url, ClientOptions::default())?;
    let mut wire = endpoint.connect(&Recorder::default()).await?;
    let request = |id: u32, method: &str, params: Value| {
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
    };
    wire.sender.send(request(0, "initialize", json!({"protocolVersion": 1}))).await?;
    wire.receiver.recv().await;
    wire.sender.send(request(1, "session/new", json!({"cwd": "/", "mcpServers": []}))).await?;
    let made: Value = serde_json::from_slice(&wire.receiver.recv().await.context("closed")?.bytes)?;
    let prompt = json!([{"type": "text", "text": "#big 10000"}]);
    let params = json!({"sessionId": made["result"]["sessionId"], "prompt": prompt});
    for id in 2..1_000_000 {
        let sending = wire.sender.send(request(id, "session/prompt", params.clone()));
        let Ok(sent) = timeout(Duration::from_secs(2), sending).await else { return Ok(wire) };
        sent?;
    }
    bail!("the agent never stopped taking prompts")
}
