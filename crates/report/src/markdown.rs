//! A summary in GitHub's Markdown, for a job's page or a pull request.
//!
//! A peer's text goes only into code spans, and never into a table, where a `|` would end one.

use crate::areas::Areas;
use crate::matrix::{Grid, Matrix, Square};
use crate::{
    Change, Changes, Outcome, Report, Run, Status, measurement_text, printable, shortened,
};

/// GitHub drops a summary over 1 MiB, so lists and quotes are cut.
const MAX_ITEMS: usize = 100;
const QUOTED_CHARS: usize = 300;

/// The summary of a report, and of how it differs from an older one.
pub fn markdown(report: &Report, changes: Option<&Changes>) -> String {
    let matrix = Matrix::of(report);
    let mut blocks = vec![format!("## acp-run: {}", report.verdict), report.tally() + "."];
    let happened = report.runs.iter().filter(|run| !run.happened.is_empty()).map(|run| {
        let lines = run.happened.iter().map(|line| format!("\n  - {}", code(line)));
        code(&run.name) + &lines.collect::<String>()
    });
    blocks.extend(list("What happened", happened.collect()));
    let areas = Areas::of(report);
    blocks.extend(areas.iter().flat_map(|areas| [grid(&areas.grid()), Areas::key()]));
    if let Some(changes) = changes {
        let lines = |all: &[Change]| all.iter().map(|it| change(&matrix, it)).collect();
        blocks.push(format!(
            "Against the older report: {} regressed, {} fixed.",
            changes.regressions.len(),
            changes.fixes.len()
        ));
        blocks.extend(list("Regressions", lines(&changes.regressions)));
        blocks.extend(list("Fixes", lines(&changes.fixes)));
        blocks.extend(list("No longer judged", changes.lost.iter().map(|it| code(it)).collect()));
    }
    let all = |status| {
        let results =
            report.runs.iter().flat_map(|run| run.results.iter().map(move |it| (run, it)));
        results
            .filter(|(_, it)| it.status == status)
            .map(|(run, it)| item(&matrix, run, it))
            .collect::<Vec<_>>()
    };
    let failures = all(Status::Fail);
    if failures.len() <= MAX_ITEMS {
        blocks.extend(list("Failures", failures));
    } else {
        let first = report
            .runs
            .iter()
            .flat_map(|run| run.first_failures().map(|at| item(&matrix, run, &run.results[at])));
        blocks.extend(list("The first failures of each failed run", first.collect()));
    }
    let reruns = report.runs.iter().filter(|run| run.passed_on_rerun());
    blocks.extend(list("Passed only on a rerun", reruns.map(|run| code(&run.name)).collect()));
    let grids = matrix.grids();
    blocks.extend(grids.iter().map(grid));
    if !grids.is_empty() {
        let key = [Status::Pass, Status::Xfail, Status::Fail, Status::Blocked];
        let key = key.map(|status| format!("{} {}", status.sign(), status.word()));
        blocks.push(format!("Steps passed, of those played. {}.", key.join(", ")));
    }
    let others = report.runs.iter().enumerate().filter(|(index, _)| !matrix.has_square(*index));
    let line = |run: &Run| {
        let machine = run.machine.as_ref().filter(|_| report.spans_machines());
        let machine = machine.map(|it| format!(" on {}", code(it))).unwrap_or_default();
        let gaps = run.not_shown.as_ref().map(|it| format!(". Not shown to work: {}", code(it)));
        let (name, tally) = (code(&run.name), run.tally());
        format!("{} {name}{machine}: {tally}{}", run.status, gaps.unwrap_or_default())
    };
    blocks.extend(list("Runs", others.map(|(_, run)| line(run)).collect()));
    blocks.extend(list("Warnings", all(Status::Warn)));
    blocks.extend(list("Measurements", report.runs.iter().flat_map(figures).collect()));
    let peers = matrix.peers.iter().map(|peer| {
        let caveats = peer.caveats.iter().map(|caveat| format!("\n  - {}", plain(caveat)));
        format!("{} {}{}", code(&peer.name), code(&peer.version), caveats.collect::<String>())
    });
    blocks.extend(list("SDKs and caveats", peers.collect()));
    blocks.join("\n\n") + "\n"
}

fn list(title: &str, items: Vec<String>) -> Option<String> {
    let shown: String = items.iter().take(MAX_ITEMS).map(|item| format!("\n- {item}")).collect();
    let more = match items.len().saturating_sub(MAX_ITEMS) {
        0 => String::new(),
        more => format!("\n- and {more} more"),
    };
    (!items.is_empty()).then(|| format!("### {title}\n{shown}{more}"))
}

fn item(matrix: &Matrix<'_>, run: &Run, result: &Outcome) -> String {
    let blame = run.cell.as_ref().and_then(|cell| matrix.blame(cell, result));
    let side = result.side.filter(|_| result.is_breach()).map(|side| format!("the {side}"));
    let blame = blame.map(|blame| plain(&matrix.words(&blame))).or(side);
    let blame = blame.map(|words| format!(" (at fault: {words})")).unwrap_or_default();
    let detail = (!result.detail.is_empty()).then(|| format!(": {}", code(&result.detail)));
    format!("{} in {}{blame}{}", code(&result.id), code(&run.name), detail.unwrap_or_default())
}

fn change(matrix: &Matrix<'_>, change: &Change) -> String {
    let run = &matrix.runs[change.run];
    let was = change.was.map_or("absent".to_owned(), |status| status.to_string());
    match change.result.map(|index| &run.results[index]) {
        Some(result) => format!("{was} → {}: {}", result.seen_status(), item(matrix, run, result)),
        None => format!("{was} → {}: {}", run.status, code(&run.name)),
    }
}

fn grid(grid: &Grid<'_>) -> String {
    let row = |head: &str, cells: Vec<String>| format!("| {head} | {} |", cells.join(" | "));
    let square = |square: &Option<Square>| match square {
        Some(Square { status, shares: it, .. }) => {
            let missing = (it.missing > 0).then(|| format!(" ({} missing)", it.missing));
            format!("{} {}/{}{}", status.sign(), it.passed, it.steps, missing.unwrap_or_default())
        }
        None => String::new(),
    };
    let mut lines = vec![
        format!("### {}\n", plain(&grid.title)),
        row(grid.corner, grid.columns.iter().map(|id| plain(id)).collect()),
        row("---", vec![":-:".to_owned(); grid.columns.len()]),
    ];
    lines.extend(
        grid.rows.iter().map(|(id, all)| row(&plain(id), all.iter().map(square).collect())),
    );
    lines.join("\n")
}

fn figures(run: &Run) -> impl Iterator<Item = String> {
    run.measurements.iter().map(|measured| {
        let text = measurement_text(measured);
        let block: String = text.lines().map(|line| format!("\n  {line}")).collect();
        format!("{} of {}\n  ```{block}\n  ```", code(&measured.workload), code(&run.name))
    })
}

/// Text in a code span whose fence is longer than any run of backticks in it.
fn code(text: &str) -> String {
    let text = shortened(text, QUOTED_CHARS);
    let text = printable(&text);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let pad = if longest > 0 || text.is_empty() { " " } else { "" };
    format!("{0}{pad}{text}{pad}{0}", "`".repeat(longest + 1))
}

/// A suite's own words, with a backslash before all that could be markup.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        let is_harmless =
            ",;'\"/?%".contains(c) || "-.)".contains(c) && escaped.contains(char::is_alphabetic);
        escaped.extend((c.is_ascii_punctuation() && !is_harmless).then_some('\\'));
        escaped.push(c);
    }
    escaped
}
