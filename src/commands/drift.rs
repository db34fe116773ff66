//! Compare each pinned SDK with its newest release.

use std::process::ExitCode;

use interop_matrix::{Drift, Upstream};
use interop_process::{block_on, until_interrupted};
use interop_report::Progress;
use interop_report::{print_lines, printable};

use super::suite::Root;

const EXAMPLES: &str = "\
It reads the tags of each repository in peers.json, and prints a Markdown table.

Examples:
  acp-run drift
  acp-run drift --check    exit 1 if a pin is behind";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Exit 1 if an SDK has a release newer than its pin
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    root: Root,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let suite = args.root.load()?;
    let asking = async {
        let _line = Progress::new("asking each SDK's repository for its releases");
        suite.drift().await
    };
    let drifts = match block_on(until_interrupted(asking)) {
        Ok(drifts) => drifts,
        Err(code) => return Ok(code.into()),
    };
    anyhow::ensure!(!drifts.is_empty(), "the suite names no SDK in peers.json");
    print_lines([
        "| SDK | Pinned | Newest release | Releases behind | Default branch |",
        "|---|---|---|---|---|",
    ])?;
    print_lines(drifts.iter().map(row))?;
    let mut code = 0;
    for Drift { name, upstream, .. } in &drifts {
        match upstream {
            Ok(upstream) => code = code.max(u8::from(args.check && upstream.newer > Some(0))),
            Err(cause) => {
                eprintln!("error: cannot list the tags of {name}: {}", printable(cause));
                code = 2;
            }
        }
    }
    Ok(code.into())
}

fn row(Drift { name, pin, upstream }: &Drift) -> String {
    let cells = match upstream {
        Ok(Upstream { newest, newer, head }) => {
            [newest.clone(), newer.map(|count| count.to_string()), head.clone()]
        }
        Err(_) => Default::default(),
    };
    let cells = cells.map(|cell| cell.unwrap_or_else(|| "unknown".to_owned())).join(" | ");
    printable(&format!("| {name} | {pin} | {cells} |")).into_owned()
}
