//! Run scenarios.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, thread};

use anyhow::{Context, ensure};
use clap::CommandFactory;
use interop_check::Auth;
use interop_input::nearest;
use interop_judge::{Monitor, Requirement, Schema, View};
use interop_matrix::{Selection, Suite};
use interop_process::{block_on, until_interrupted};
use interop_report::{Outcome, Outputs, Report, Shard, notice, print_lines};
use interop_runner::{Blocked, Error, Scenario, Settings, Stage, last_failures, save_last_run};
use interop_transcript::{Declaration, read_as_one};

const EXAMPLES: &str = "\
Examples:
  acp-run 'self-rust-*'                      the reference pair, on every transport
  acp-run --tag python --exclude 'conf-*'    the Python SDK against each other SDK, and under load
  acp-run x-rust-go-stdio --steps fs.read    one step of one cell
  acp-run --tag go --peer go-sdk=../my-sdk   that SDK as it is in a folder, against the others
  acp-run --write-baseline                   in a folder with acp-run.json: record what differs
  acp-run --tag fw                           the SDKs inside web frameworks
  acp-run --shard 2/3 --report-json 2.json   a third of the work, to merge with `acp-run report`
  acp-run --rerun-failed --repeat 5          whether the last run's failures are flaky
  acp-run --list                             what a run with no arguments would do";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Scenarios to run [default: all but self-*, smoke-* and *-unstable]
    #[arg(value_name = "NAME or GLOB", value_delimiter = ',')]
    names: Vec<String>,
    /// More names or globs
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Selection")]
    only: Vec<String>,
    /// Also run the scenarios that have one of these between the dashes of their name
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Selection")]
    tag: Vec<String>,
    /// Leave out the scenarios that match one of these globs
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Selection")]
    exclude: Vec<String>,
    /// Play only these steps or probes of each cell; also `seed` or `all`
    #[arg(long, value_name = "A,B", help_heading = "Selection")]
    steps: Vec<String>,
    /// Keep only part I of N of the selection
    #[arg(long, value_name = "I/N", help_heading = "Selection")]
    shard: Option<Shard>,
    /// Keep only the scenarios that did not pass in this suite's last run
    #[arg(long, help_heading = "Selection")]
    rerun_failed: bool,
    /// Print the selected names, mark those that are blocked, and run nothing
    #[arg(long, help_heading = "Selection")]
    list: bool,
    /// Exit 0 when nothing is selected
    #[arg(long, help_heading = "Selection")]
    allow_empty: bool,
    #[command(flatten)]
    root: Root,
    /// Test this SDK at a published version, a git ref, a path, or URL#REF; may be repeated
    #[arg(long, value_name = "NAME=REF", value_parser = name_and_ref, help_heading = "Peers")]
    peer: Vec<(String, String)>,
    /// Test every other SDK at this ref
    #[arg(long, value_name = "REF", help_heading = "Peers")]
    peers_ref: Option<String>,
    #[command(flatten)]
    own: super::setup::Args,
    /// Inside a checkout of the Java SDK, do not install it first
    #[arg(long, help_heading = "Peers")]
    skip_sdk_install: bool,
    /// How many scenarios run at once; a JVM counts as one more [default: twice the CPUs, at most 16, and more while those are idle]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    jobs: Option<u32>,
    /// Play each scenario N times, and report the steps that both passed and failed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=100))]
    #[arg(conflicts_with_all = ["prepare_only", "prepare"])]
    repeat: Option<u8>,
    /// How long a step may take; raise it on a slow machine [default: 15000, from steps.json]
    #[arg(long, value_name = "MS", env = "STEP_TIMEOUT_MS")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3_600_000))]
    step_timeout_ms: Option<u64>,
    /// Judge the wire of every pair, by putting the tap between those that do not record
    #[arg(long)]
    tap: bool,
    /// Give smoke-* scenarios a real model and these credentials, in place of the mock and isolation
    #[arg(long, value_name = "MODE", env = "SMOKE_AUTH_MODE")]
    auth: Option<Auth>,
    /// Exit 2 if a scenario is blocked, such as by a missing tool
    #[arg(long)]
    strict: bool,
    /// Do not exit 2 when all the scenarios of a selected language are blocked
    #[arg(long, conflicts_with = "strict")]
    allow_blocked: bool,
    /// Build what the selection needs, and run nothing
    #[arg(long, group = "stage")]
    prepare_only: bool,
    /// Like --prepare-only, but a failed build gives exit code 2
    #[arg(long, group = "stage", hide_short_help = true)]
    prepare: bool,
    /// Build nothing: an earlier --prepare-only did
    #[arg(long, group = "stage")]
    prepared: bool,
    /// Look for free ports from here up [default: 20000]
    #[arg(long, value_name = "PORT", env = "IT_PORT_BASE", value_parser = clap::value_parser!(u16).range(1024..))]
    port_base: Option<u16>,
    #[command(flatten)]
    outputs: Outputs,
}

#[derive(Debug, clap::Args)]
pub struct Root {
    /// The suite's folder [default: the nearest with steps.json and matrix.json, else the built-in suite]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl Root {
    pub fn load(&self) -> anyhow::Result<Suite> {
        let root = match &self.root {
            Some(root) => root.clone(),
            None => match Suite::find(&env::current_dir()?) {
                Some(root) => root.to_owned(),
                None => crate::embedded::root()?,
            },
        };
        Ok(Suite::load(&root, &rule_ids())?)
    }
}

fn rule_ids() -> Vec<&'static str> {
    Requirement::all().iter().map(|rule| rule.id).collect()
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    super::needs_unix("the suite")?;
    let stage = match (args.prepare_only || args.prepare, args.prepared) {
        (true, _) => Stage::Prepare,
        (_, true) => Stage::Prepared,
        _ => Stage::Both,
    };
    let mut suite = args.root.load()?;
    if args.skip_sdk_install {
        suite.skip_sdk_install();
    }
    let here = env::current_dir()?;
    suite.choose_peers(&args.peer, args.peers_ref.as_deref(), &here)?;
    let mut named: Vec<_> = args.peer.iter().map(|(name, _)| name.as_str()).collect();
    let setup = args.own.setup(&here)?;
    let own_peer = setup.as_ref().map(|setup| suite.choose_setup(setup)).transpose()?;
    if let Some(name) = own_peer.as_deref() {
        ensure!(
            !named.contains(&name),
            "acp-run.json makes its folder the {name} under test; for another version add --no-setup"
        );
        named.push(name);
    }
    let baseline = args.own.baseline(setup.as_ref())?;
    baseline.iter().for_each(|baseline| suite.never_build(&baseline.path));
    match block_on(suite.use_own_programs(stage, &named)) {
        Err(Error::Interrupted(code)) => return Ok(code.into()),
        outcome => outcome?,
    }
    setup.iter().try_for_each(|setup| suite.use_expectations_of(setup, &rule_ids()))?;
    let steps = (!args.steps.is_empty()).then(|| args.steps.join(","));
    let terms = |terms: &[String]| -> Vec<String> {
        terms.iter().map(|term| term.trim().to_owned()).collect()
    };
    let failed = if args.rerun_failed { last_failures(suite.root())? } else { Vec::new() };
    let mut only = [terms(&args.names), terms(&args.only)].concat();
    // The default selection would leave out the opt-in scenarios among them.
    if only.is_empty() && args.tag.is_empty() && args.shard.is_none() {
        only.extend(failed.iter().map(|run| run.name.clone()));
    }
    if only.is_empty() && args.tag.is_empty() {
        only.extend(setup.iter().flat_map(|setup| suite.usual_selection(setup)));
    }
    let selection = Selection {
        only,
        tags: terms(&args.tag),
        exclude: terms(&args.exclude),
        steps: steps.clone(),
        tap: args.tap,
        step_timeout_ms: args.step_timeout_ms,
    };
    let mut plan = suite.plan(&selection).map_err(|error| or_command(error, &args.names))?;
    let unused = named.iter().filter(|name| !plan.scenarios.iter().any(|it| it.uses(name)));
    let unused: Vec<_> = unused.map(|name| format!("no selected scenario uses {name}")).collect();
    let overlooked = suite.overlooked_checkout(&here);
    let overlooked = overlooked.filter(|(name, _)| plan.scenarios.iter().any(|it| it.uses(name)));
    let overlooked = overlooked.map(|(_, warning)| warning);
    for warning in plan.warnings.iter().chain(&unused).chain(&overlooked) {
        notice(&format!("warning: {warning}"));
    }
    let is_empty = plan.scenarios.is_empty();
    ensure!(
        !is_empty || args.allow_empty || args.list,
        "no scenario is selected; see `acp-run --list`"
    );
    if let Some(shard) = args.shard {
        plan.keep_shard(shard);
    }
    if args.rerun_failed {
        plan.scenarios.retain(|scenario| failed.iter().any(|run| run.name == scenario.name));
    }

    let mut command = vec![env::args().next().unwrap_or_else(|| "acp-run".to_owned())];
    if args.root.root.is_some() {
        command.extend(["--root".to_owned(), suite.root().display().to_string()]);
    }
    command.extend(args.tap.then(|| "--tap".to_owned()));
    command
        .extend(args.peer.iter().flat_map(|(name, at)| ["--peer".into(), format!("{name}={at}")]));
    command.extend(args.peers_ref.iter().flat_map(|at| ["--peers-ref".into(), at.clone()]));
    command.extend(args.own.rerun_flags());
    let auth = args.auth.map(Auth::name);
    command.extend(auth.map(|mode| format!("--auth={mode}")));
    let step_timeout = args.step_timeout_ms.map(|ms| ms.to_string());
    command.extend(step_timeout.iter().map(|ms| format!("--step-timeout-ms={ms}")));
    let env = [("SMOKE_AUTH_MODE", auth.map(str::to_owned)), ("STEP_TIMEOUT_MS", step_timeout)];
    let settings = Settings {
        jobs: args.jobs.unwrap_or_else(default_jobs),
        spare_jobs: args.jobs.map_or_else(|| 3 * default_jobs(), |_| 0),
        rounds: args.repeat.unwrap_or(1),
        stage,
        strict: args.strict,
        allow_blocked: args.allow_blocked,
        port_base: args.port_base,
        acp_run: env::current_exe().context("cannot find this program's own path")?,
        judge,
        command,
        env: env.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect(),
        steps,
        baseline: baseline.as_ref().map(|it| it.used.clone()),
    };
    if let Some(run) = failed.first()
        && let Some(earlier) =
            run.rerun.as_ref().filter(|it| **it != settings.rerun(&run.name, None))
    {
        notice(&format!("warning: the last run had other flags: {earlier}"));
    }
    if args.list {
        return list(&suite, &plan.scenarios, &settings);
    }

    args.outputs.check()?;
    let shards = args.shard.into_iter().collect();
    if plan.scenarios.is_empty() {
        notice("nothing to run");
        args.outputs.write(&Report { shards, ..Report::new(Vec::new()) })?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut result = block_on(interop_runner::run(suite.root(), &plan.scenarios, &settings))?;
    result.report.shards = shards;
    args.outputs.write(&result.report)?;
    if let Some((file, used)) = baseline.zip(settings.baseline).filter(|(_, used)| used.updates) {
        used.baseline.borrow().write(&file.path)?;
        notice(&format!("wrote the baseline {}", file.path.display()));
    }
    // Again, since the first one has scrolled away by now.
    overlooked.iter().for_each(|warning| notice(&format!("warning: {warning}")));
    if stage != Stage::Prepare
        && let Err(error) = save_last_run(suite.root(), result.report, failed)
    {
        notice(&format!("warning: {error}"));
    }
    Ok(if args.prepare && result.code == 1 { 2 } else { result.code }.into())
}

/// A pipe gets every name and nothing else, so the blocked ones are then marked on standard error.
fn list(suite: &Suite, scenarios: &[Scenario], settings: &Settings) -> anyhow::Result<ExitCode> {
    let blocked =
        match block_on(until_interrupted(Blocked::find(suite.root(), scenarios, settings))) {
            Ok(blocked) => blocked,
            Err(code) => return Ok(code.into()),
        };
    let names = scenarios.iter().map(|scenario| scenario.name.as_str());
    let listing = blocked.listing();
    if io::stdout().is_terminal() {
        print_lines(names.filter(|name| blocked.reasons(name).is_none()).chain(listing.lines()))?;
    } else {
        print_lines(names)?;
        listing.lines().for_each(notice);
    }
    Ok(ExitCode::SUCCESS)
}

/// A command that is mistyped, or comes after a flag, is read as the first scenario's name.
fn or_command(error: Error, names: &[String]) -> Error {
    let Error::UnknownScenario { name, .. } = &error else { return error };
    let cli = crate::Cli::command();
    let commands = cli.get_subcommands().map(clap::Command::get_name);
    // Scenarios have dashes in their names, and few commands do.
    let commands = commands.filter(|it| it.matches('-').count() == name.matches('-').count());
    match nearest(name, commands).filter(|_| names.first() == Some(name)) {
        Some(command) if command == name => {
            Error::Usage(format!("a command comes first, before any flag: `acp-run {command} ...`"))
        }
        Some(command) => {
            Error::Usage(format!("{error}\n       for the command, write `acp-run {command}`"))
        }
        None => error,
    }
}

fn name_and_ref(text: &str) -> Result<(String, String), &'static str> {
    let (name, at) = text.split_once('=').ok_or("write NAME=REF, such as typescript-sdk=main")?;
    Ok((name.to_owned(), at.to_owned()))
}

/// A catalogue cell of the reference, TypeScript or Python programs was measured at 1.6 to 3.3 s of
/// CPU and 1.5 to 4.5 s of waiting. So two cells fill a core, and more would only slow timed steps.
fn default_jobs() -> u32 {
    thread::available_parallelism().map_or(2, |cpus| 2 * cpus.get().min(8) as u32)
}

/// Judges the files of one cell as one transcript.
fn judge(files: &[PathBuf], breaks: &[Declaration]) -> Result<Vec<Outcome>, String> {
    let mut monitor = Monitor::new(Schema::default(), breaks.iter().cloned());
    read_as_one(files, |event, _| monitor.observe(event))?;
    let judgement = monitor.finish();
    if judgement.frames == 0 {
        return Err("no frame was recorded, so the wire could not be judged".to_owned());
    }
    Ok(judgement.outcomes(View::default()))
}
