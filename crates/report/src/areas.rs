//! Several checked programs side by side: how each did in each area of the protocol.

use indexmap::{IndexMap, IndexSet};

use crate::matrix::{Grid, Shares, Square};
use crate::{Outcome, Report, Run, Status};

const MAX_LABEL_CHARS: usize = 32;

pub(crate) struct Areas<'a> {
    /// Each run that judged rules, with its place in the report and its label.
    runs: Vec<(usize, &'a Run, String)>,
}

impl<'a> Areas<'a> {
    /// There is no table unless several programs were checked.
    pub fn of(report: &'a Report) -> Option<Self> {
        let runs = report.runs.iter().enumerate();
        let runs = runs.filter(|(_, run)| run.cell.is_none() && judged(run).next().is_some());
        let programs: IndexSet<_> = runs.clone().map(|(_, run)| program(run)).collect();
        let labelled = runs.map(|(at, run)| {
            let version = run.protocol.map(|it| format!(" v{it}")).unwrap_or_default();
            (at, run, program(run) + &version)
        });
        (programs.len() > 1).then(|| Self { runs: labelled.collect() })
    }

    pub fn grid(&self) -> Grid<'_> {
        let areas = self.runs.iter().flat_map(|(_, run, _)| judged(run)).map(|(area, _)| area);
        let row =
            |area| (area, self.runs.iter().map(|(at, run, _)| square(*at, run, area)).collect());
        Grid {
            title: "By area".to_owned(),
            corner: "Area",
            columns: self.runs.iter().map(|(.., label)| label.as_str()).collect(),
            rows: areas.collect::<IndexSet<_>>().into_iter().map(row).collect(),
            is_probing: false,
        }
    }

    /// How to read the table.
    pub fn key() -> String {
        let signs = [Status::Pass, Status::Warn, Status::Xfail, Status::Fail];
        let signs = signs.map(|status| format!("{} {}", status.sign(), status.word()));
        format!("Rules that held, of those judged, and the worst result: {}.", signs.join(", "))
    }
}

fn judged(run: &Run) -> impl Iterator<Item = (&str, &Outcome)> {
    let results = run.results.iter().filter(|result| result.weight().is_some());
    results.filter_map(|result| Some((result.area.as_deref()?, result)))
}

/// A rule with several findings counts once.
fn square(at: usize, run: &Run, area: &str) -> Option<Square> {
    let mut results: Vec<_> = judged(run).filter(|it| it.0 == area).map(|it| it.1).collect();
    results.sort_by_key(|result| result.weight());
    let status = results.last()?.seen_status();
    let rules = results.into_iter().map(|it| (it.rule.as_ref().unwrap_or(&it.id), it.is_breach()));
    let rules: IndexMap<_, _> = rules.collect();
    let passed = rules.values().filter(|is_breach| !**is_breach).count();
    Some(Square {
        run: at,
        status,
        shares: Shares { passed, steps: rules.len(), ..Shares::default() },
    })
}

/// The name that a program gives itself, or else its command, less any folders. It is a peer's text
/// in a table, so only plain characters stay.
fn program(run: &Run) -> String {
    let name = run.peers.first().map(|peer| &peer.name).filter(|name| !name.is_empty());
    let words = name.unwrap_or(&run.name).split_whitespace().filter_map(|it| it.rsplit('/').next());
    let name = words.collect::<Vec<_>>().join(" ");
    let plain = name.chars().map(|c| if c.is_alphanumeric() || "-_".contains(c) { c } else { ' ' });
    plain.take(MAX_LABEL_CHARS).collect::<String>().trim().to_owned()
}
