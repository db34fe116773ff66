//! The lines of a load run that programs read. A time that was never measured is -1.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use interop_contract::Figures;
use interop_report::{Distribution, Measurement, printable};

use super::Progress;
use crate::acp::Totals;
use crate::{Faults, Limit};

/// A reader that has left is no reason to stop.
pub(super) fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}

pub(super) fn result(progress: &Progress<'_>, measured: &Measurement, faults: &Faults) {
    let (turn, first) = (&measured.turn, &measured.first_update);
    let each = if let Limit::Prompts(each) = progress.options.limit() { each } else { 0 };
    let wall = progress.wall.unwrap_or_else(|| progress.began.elapsed());
    let figures = [
        ("clients", Some(measured.clients)),
        ("prompts", Some(each)),
        ("ok", Some(measured.prompts)),
        ("expected", Some(progress.expected())),
        ("updates", Some(measured.updates)),
        ("errors", Some(faults.count())),
        ("wall_ms", Some(wall.as_millis() as u64)),
        ("p50_ms", point(turn, |it| it.p50_us / 1000)),
        ("p99_ms", point(turn, |it| it.p99_us / 1000)),
        ("prompts_per_s", Some(measured.prompts_per_second.round() as u64)),
        ("p50_us", point(turn, |it| it.p50_us)),
        ("p95_us", point(turn, |it| it.p95_us)),
        ("p99_us", point(turn, |it| it.p99_us)),
        ("max_us", point(turn, |it| it.max_us)),
        ("first_update_p50_us", point(first, |it| it.p50_us)),
        ("first_update_p99_us", point(first, |it| it.p99_us)),
    ];
    let kinds = faults.by_kind().map(|(kind, count)| (format!("errors_{kind}"), Some(count)));
    result_line(figures.map(|(key, value)| (key.to_owned(), value)).into_iter().chain(kinds));
    quote("ERROR", faults);
}

pub(super) fn closed(totals: &Totals, took: Duration) {
    let closes = totals.closes.distribution();
    quote("CLOSE_ERROR", &totals.faults);
    result_line([
        ("close_total_ms", Some(took.as_millis() as u64)),
        ("close_p50_ms", point(&closes, |it| it.p50_us / 1000)),
        ("close_max_ms", point(&closes, |it| it.max_us / 1000)),
        ("close_errors", Some(totals.faults.count())),
    ]);
    say("CLOSED");
}

fn point(spread: &Option<Distribution>, pick: fn(&Distribution) -> u64) -> Option<u64> {
    spread.as_ref().map(pick)
}

fn result_line(figures: impl IntoIterator<Item = (impl Display, Option<u64>)>) {
    let figures = figures.into_iter().map(|(key, value)| (key, value.map_or(-1, i128::from)));
    say(Figures::result_line(figures));
}

fn quote(marker: &str, faults: &Faults) {
    for fault in faults.examples() {
        say(format_args!("{marker} {}", printable(&fault.to_string())));
    }
}
