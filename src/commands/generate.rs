//! List the matrix cells, write them as config files, or check written ones.

use std::path::PathBuf;
use std::process::ExitCode;

use interop_matrix::{Difference, Generator};
use interop_report::counted;
use interop_report::print_lines;

use super::suite::Root;

const EXAMPLES: &str = "\
A run derives its cells from the suite's data files, so none of this is needed first.

Examples:
  acp-run gen --list --self       every cell, with its steps and expected failures counted
  acp-run gen --out cells         a config file for each
  acp-run gen --out cells --check";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where the files go [default: configs/, if the suite already keeps generated files there]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write nothing; list the files that are missing, stale or extra, and exit 1 if there are any
    #[arg(long, conflicts_with_all = ["list", "enable", "selves", "steps"])]
    check: bool,
    /// Write nothing; list the cells
    #[arg(long)]
    list: bool,
    /// Treat these languages as enabled
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    enable: Vec<String>,
    /// Include the self-* cells
    #[arg(long = "self")]
    selves: bool,
    /// Use these steps in place of the matrix's stepSelection; also `seed` or `all`
    #[arg(long, value_name = "A,B")]
    steps: Option<String>,
    #[command(flatten)]
    root: Root,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let suite = args.root.load()?;
    let generator = Generator::new(&suite, &args.enable, args.selves, args.steps.as_deref())?;
    let configs = suite.root().join("configs");
    match args.out.or(Generator::has_files_in(&configs)?.then_some(configs)) {
        Some(folder) if args.check => {
            let differences = generator.check(&folder)?;
            if !differences.is_empty() {
                print_lines(differences)?;
                return Ok(ExitCode::FAILURE);
            }
            print_lines([format!("{} is up to date", folder.display())])?;
        }
        None if args.check => print_lines(["the suite is valid, and keeps no generated files"])?,
        Some(folder) if !args.list => {
            let differences = generator.write(&folder)?;
            let removed =
                differences.iter().filter(|was| matches!(was, Difference::Extra(_))).count();
            let (written, folder) =
                (counted(differences.len() - removed, "file"), folder.display());
            print_lines([format!("{written} written and {removed} removed in {folder}")])?;
        }
        _ => print_lines(generator.list())?,
    }
    Ok(ExitCode::SUCCESS)
}
