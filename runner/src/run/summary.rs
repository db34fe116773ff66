//! A run's results as text: one scenario in full, what failed, and the final table.
//!
//! The text is coloured where the terminal allows it; [`plain`] undoes that for files.

use std::fmt::Write as _;
use std::path::Path;

use console::{Alignment, pad_str, style};
use interop_report::{Outcome, Run, Status, Verdict, counted, printable, shortened, write_outcome};

use super::Finished;
use super::changes::{FIXED, NEW};
use crate::UNTESTED;

/// How many failures of one scenario the end of a run shows. Its console log has them all.
const SHOWN_FAILURES: usize = 10;
/// How much of the detail of a step that passed is shown.
const PASS_CHARS: usize = 60;

pub fn plain(text: &str) -> String {
    console::strip_ansi_codes(text).into_owned()
}

/// The `first` of `count` things, and how many others there are.
pub fn first_of(first: &str, count: usize) -> String {
    if count > 1 { format!("{first} and {} more", count - 1) } else { first.to_owned() }
}

pub fn headline(run: &Run) -> String {
    let xfail =
        if run.status == Verdict::Pass && run.count(Status::Xfail) > 0 { " (xfail)" } else { "" };
    let (name, verdict) = (printable(&run.name), verdict(run.status));
    let logs = run.logs.as_deref().map(relative_path).unwrap_or_default();
    let untested = run.notes.iter().filter(|note| note.starts_with(UNTESTED));
    let untested: String = untested.map(|note| format!("; {}", printable(note))).collect();
    format!("SCENARIO {name} {verdict}{xfail} in {:.1} s{untested}; logs: {logs}", run.seconds)
}

/// Everything about one scenario but its failures: figures, then a line per step and assertion.
pub fn details(finished: &Finished) -> String {
    let mut text = String::new();
    let results = &finished.run.results;
    for result in
        results.iter().filter(|result| result.rule.is_none() && result.status == Status::Pass)
    {
        let (id, detail) = (printable(&result.id), printable(&result.detail));
        let detail = style(shortened(&detail, PASS_CHARS)).dim();
        let _ = writeln!(text, "{} {id}: {detail}", style("ok").green());
    }
    for line in finished.figures.iter().chain(&finished.run.notes) {
        let _ = writeln!(text, "{}", printable(line));
    }
    let rules = |status| results.iter().filter(|r| r.rule.is_some() && r.status == status).count();
    if !finished.run.transcripts.is_empty() {
        let [held, noted, idle] = [Status::Pass, Status::Note, Status::Unexercised].map(rules);
        let held = counted(held, "rule");
        let _ = writeln!(text, "on the wire: {held} held, {noted} noted, {idle} unexercised");
    }
    for result in results.iter().filter(|r| matches!(r.status, Status::Xfail | Status::Warn)) {
        text += &outcome(result);
    }
    text
}

/// The failures of one scenario, with the last lines of the processes concerned.
pub fn failures(finished: &Finished, is_brief: bool) -> String {
    let mut text = String::new();
    let run = &finished.run;
    let limit = if is_brief { SHOWN_FAILURES } else { usize::MAX };
    for result in run.results.iter().filter(|result| result.status == Status::Fail).take(limit) {
        text += &outcome(result);
        let failures = finished.failures.iter().filter(|failure| failure.id == result.id);
        for line in failures.flat_map(|failure| &failure.tail) {
            let _ = writeln!(text, "  {} {}", style("|").dim(), printable(&plain(line)));
        }
    }
    if let Some(more @ 1..) = run.count(Status::Fail).checked_sub(limit) {
        let _ = writeln!(text, "and {more} more, which result.txt lists");
    }
    if run.status == Verdict::Fail {
        let logs = run.logs.as_deref().map(relative_path).unwrap_or_default();
        let _ = writeln!(
            text,
            "logs:  {logs}\nrerun: {}",
            printable(run.rerun.as_deref().unwrap_or_default())
        );
    }
    text
}

/// The end of a run of several scenarios. A build that failed them all is shown once.
pub fn all_failures(finished: &[&Finished]) -> String {
    let mut text = String::new();
    let failed: Vec<_> = finished.iter().filter(|one| one.run.status == Verdict::Fail).collect();
    let same_cause =
        |a: &Finished, b: &Finished| a.failed_in_setup && a.run.results == b.run.results;
    for (index, one) in failed.iter().enumerate() {
        if failed[..index].iter().any(|earlier| same_cause(one, earlier)) {
            continue;
        }
        let others = failed[index + 1..].iter().filter(|later| same_cause(one, later)).count();
        let title =
            style(format!("--- {}", first_of(&printable(&one.run.name), others + 1))).bold();
        let _ = write!(text, "\n{title}\n{}", failures(one, true));
    }
    if text.is_empty() { text } else { text + "\n" }
}

/// A row for each scenario that is not blocked.
pub fn table(runs: &[Run]) -> String {
    let mut rows = vec![["Scenario", "Result", "Time (s)", "Notes"].map(str::to_owned)];
    rows.extend(runs.iter().filter(|run| run.status != Verdict::Blocked).map(|run| {
        let mut result = verdict(run.status);
        if let (Verdict::Pass, xfail @ 1..) = (run.status, run.count(Status::Xfail)) {
            let _ = write!(result, " ({xfail} xfail)");
        }
        [printable(&run.name).into_owned(), result, format!("{:.1}", run.seconds), remarks(run)]
    }));
    if rows.len() == 1 {
        return String::new();
    }
    let width =
        |column: usize| rows.iter().map(|row| console::measure_text_width(&row[column])).max();
    let [names, results] = [0, 1].map(|column| width(column).unwrap_or(0));
    let mut text = String::new();
    for [name, result, time, notes] in &rows {
        let name = pad_str(name, names, Alignment::Left, None);
        let result = pad_str(result, results, Alignment::Left, None);
        let _ = writeln!(text, "{}", format!("{name}  {result}  {time:>8}  {notes}").trim_end());
    }
    text
}

pub fn totals(runs: &[Run], seconds: f64, jobs: u32) -> String {
    let count = |verdict| runs.iter().filter(|run| run.status == verdict).count();
    let mut text =
        format!("{}, {} failed, ", counted(runs.len(), "scenario"), count(Verdict::Fail));
    if let blocked @ 1.. = count(Verdict::Blocked) {
        let _ = write!(text, "{blocked} blocked, ");
    }
    text + &format!("{seconds:.1} s total (--jobs {jobs})")
}

/// The table and the totals of a run that only builds.
pub fn prepared(unready: &[Run], scenarios: usize, seconds: f64) -> (String, String) {
    let failed = unready.iter().filter(|run| run.status == Verdict::Fail);
    let lines = failed
        .map(|run| format!("{} {}: {}\n", verdict(run.status), printable(&run.name), remarks(run)));
    let (ready, all) = (scenarios - unready.len(), counted(scenarios, "scenario"));
    (lines.collect(), format!("{ready} of {all} prepared in {seconds:.1} s"))
}

/// Each SDK that was tested, with its version and caveats.
pub fn peers(runs: &[Run]) -> String {
    let mut text = String::new();
    let mut listed = Vec::new();
    for peer in runs.iter().filter(|run| run.status != Verdict::Blocked).flat_map(|run| &run.peers)
    {
        if !listed.contains(&peer) {
            listed.push(peer);
            let _ = writeln!(
                text,
                "{} {}",
                style(printable(&peer.name)).bold(),
                printable(&peer.version)
            );
            for caveat in &peer.caveats {
                let _ = writeln!(text, "  caveat: {}", printable(caveat));
            }
        }
    }
    if text.is_empty() { text } else { text + "\n" }
}

/// The Notes column.
fn remarks(run: &Run) -> String {
    let with = |status| run.results.iter().filter(move |result| result.status == status);
    let failed: Vec<_> = with(Status::Fail).map(|result| result.id.as_str()).collect();
    let failed =
        (!failed.is_empty()).then(|| shortened(&failed.join(", "), PASS_CHARS).into_owned());
    let warned = with(Status::Warn).count();
    let notes =
        run.notes.iter().filter(|note| !note.ends_with(" x0") && !note.ends_with("failure(s)"));
    let notes = notes.filter(|note| !matches!(note.split_once(':'), Some((FIXED | NEW, _))));
    let remarks = (failed.into_iter())
        .chain((warned > 0).then(|| format!("{warned} warned")))
        .chain(notes.cloned());
    printable(&remarks.collect::<Vec<_>>().join("; ")).into_owned()
}

fn outcome(result: &Outcome) -> String {
    let mut text = Vec::new();
    // Writing to memory cannot fail.
    let _ = write_outcome(&mut text, result, console::colors_enabled());
    String::from_utf8_lossy(&text).trim_end().to_owned() + "\n"
}

fn verdict(verdict: Verdict) -> String {
    let word = style(verdict.to_string().to_uppercase()).bold();
    match verdict {
        Verdict::Pass => word.green(),
        Verdict::Fail => word.red(),
        Verdict::Blocked => word.yellow(),
    }
    .to_string()
}

/// A path from the current folder, if it lies below it.
fn relative_path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    printable(&path.strip_prefix(here).unwrap_or(path).to_string_lossy()).into_owned()
}
