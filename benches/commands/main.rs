//! Times each command as users call it, on a small and a large input, beside an older release and acplint.
//!
//! `cargo bench --bench commands [WORD...]` runs the rows whose names have one of the words. It
//! measures the binary that it builds, or the one that `ACP_RUN` names. `ACP_RUN_OLD` names the older
//! binary, and `ACP_RUN_OLD_ROOT` its checkout, for the matrix. A row whose tools are missing is left out.

mod inputs;
mod rows;

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

/// A command is repeated until it has run so often, or for so long.
const ROUNDS: usize = 5;
const ENOUGH: Duration = Duration::from_secs(2);

const WRITE_FRAMES: &str = "--write-frames";

struct Cost {
    wall: Duration,
    /// With that of the programs that it started.
    cpu: Duration,
    /// Of the largest of those processes.
    peak_bytes: u64,
    /// How many rules a check judged.
    judged: Option<u64>,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (wall, cpu) = (self.wall.as_secs_f64(), self.cpu.as_secs_f64());
        write!(f, "{wall:.2} s, {cpu:.2} s CPU, {} MB", self.peak_bytes / 1_000_000)?;
        self.judged.map_or(Ok(()), |count| write!(f, ", {count} rules"))
    }
}

/// Runs a line of shell in `folder`, with `$A` for the binary and `$ROOT` for the suite.
fn run(line: &str, [binary, root]: [&str; 2], folder: &Path) -> Result<Cost, String> {
    let log = folder.join("output.txt");
    let output = File::create(&log).unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-c", line]).envs([("A", binary), ("ACP_RUN", binary), ("ROOT", root)]);
    shell
        .current_dir(folder)
        .stdin(Stdio::null())
        .stderr(output.try_clone().unwrap())
        .stdout(output);
    let began = Instant::now();
    let used = shell.spawn().unwrap().wait4().unwrap();
    let wall = began.elapsed();
    let (mut log, mut printed) = (File::open(log).unwrap(), Vec::new());
    log.seek(SeekFrom::Start(log.metadata().unwrap().len().saturating_sub(4096))).unwrap();
    log.read_to_end(&mut printed).unwrap();
    let end = String::from_utf8_lossy(&printed);
    // A verdict of FAIL is a verdict too.
    if !matches!(used.status.code(), Some(0 | 1)) {
        return Err(format!("{}: {}", used.status, end.lines().last().unwrap_or_default()));
    }
    let cpu = used.rusage.utime + used.rusage.stime;
    let judged = judged_in(&end).filter(|_| line.contains("check ") || line.contains("smoke"));
    Ok(Cost { wall, cpu, peak_bytes: used.rusage.maxrss, judged })
}

/// From a line such as `1 failed, 2 warned, 160 held, 20 skipped`.
fn judged_in(output: &str) -> Option<u64> {
    let counts = output.lines().rfind(|line| line.contains(" held"))?.split(", ");
    let judged = counts
        .filter_map(|count| count.split_once(' '))
        .filter(|(_, word)| ["failed", "warned", "noted", "held"].contains(word));
    judged.map(|(count, _)| count.parse::<u64>().ok()).sum()
}

fn median(line: &str, programs: [&str; 2], folder: &Path) -> String {
    let (began, mut costs) = (Instant::now(), Vec::new());
    while costs.len() < ROUNDS && began.elapsed() < ENOUGH {
        match run(line, programs, folder) {
            Ok(cost) => costs.push(cost),
            Err(why) => return why,
        }
    }
    costs.sort_by_key(|cost| cost.wall);
    costs[costs.len() / 2].to_string()
}

fn main() {
    if std::env::args().any(|word| word == WRITE_FRAMES) {
        return inputs::write_huge_frames(Path::new("."));
    }
    let variable = |name| std::env::var(name).ok();
    let binary = variable("ACP_RUN").unwrap_or(env!("CARGO_BIN_EXE_acp-run").to_owned());
    let new = [&*binary, env!("CARGO_MANIFEST_DIR")];
    let (old_binary, old_root) =
        (variable("ACP_RUN_OLD"), variable("ACP_RUN_OLD_ROOT").unwrap_or_default());
    let words: Vec<_> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for line in inputs::RECORDED {
        run(line, new, folder).unwrap();
    }
    // A child's peak memory starts at that of its parent, so this process has to stay small.
    let itself = std::env::current_exe().unwrap();
    assert!(Command::new(itself).arg(WRITE_FRAMES).current_dir(folder).status().unwrap().success());

    println!("| Command | Now | The older release |\n|---|---|---|");
    for row in rows::all() {
        let is_wanted = words.is_empty() || words.iter().any(|word| row.name.contains(word));
        if !is_wanted || run(&format!("{} || exit 2", row.needs), new, folder).is_err() {
            continue;
        }
        let before = old_binary
            .as_deref()
            .zip(row.old_line)
            .map(|(old, line)| median(&line, [old, &old_root], folder));
        println!(
            "| {} | {} | {} |",
            row.name,
            median(&row.line, new, folder),
            before.unwrap_or_default()
        );
    }
}
