//! One self-contained page, with no script: links and `:target` choose what is shown.
//!
//! The modules here prepare what the templates lay out. Every string goes through
//! [`printable`] and HTML escaping on its way into the page.

mod anchors;
mod faults;
mod overview;
mod plots;
mod run;
mod sequence;

use std::collections::BTreeMap;
use std::io;

use minijinja::{Environment, Value, context, escape_formatter};

use self::anchors::Anchors;
use self::run::RunView;
use crate::matrix::{MISSING, Matrix};
use crate::{Changes, Report, Status, printable};

const MAX_BYTES: usize = 10_000_000;

const TEMPLATES: [(&str, &str); 4] = [
    ("page.html", include_str!("page.jinja")),
    ("parts.html", include_str!("parts.jinja")),
    ("overview.html", include_str!("overview.jinja")),
    ("run.html", include_str!("run.jinja")),
];

/// How much a page shows besides the breaches. It takes the most that fits.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Detail {
    /// Only the frames that results quote.
    Quotes,
    /// The conversation around them, with short frames.
    Context,
    /// Also what each passing step saw.
    Full,
}

/// What every part of the page is made from.
struct Page<'a> {
    matrix: Matrix<'a>,
    anchors: Anchors,
}

pub(crate) fn render(report: &Report, changes: Option<&Changes>) -> io::Result<String> {
    fill(report, changes).map_err(io::Error::other)
}

fn fill(report: &Report, changes: Option<&Changes>) -> Result<String, minijinja::Error> {
    let environment = environment()?;
    let page = Page { matrix: Matrix::of(report), anchors: Anchors::of(&report.runs) };
    let shared = context! {
        style => Value::from_safe_string(include_str!("style.css").to_owned()),
        verdict => report.verdict,
        tally => report.tally(),
        changes => changes.map(|changes| overview::changes(&page, changes)),
        overview => overview::of(&page),
        comparisons => plots::comparisons(&report.runs),
    };
    let mut html = String::new();
    for detail in [Detail::Full, Detail::Context, Detail::Quotes] {
        let runs: Vec<_> =
            (0..report.runs.len()).map(|at| RunView::of(&page, at, detail)).collect();
        let is_cut = detail < Detail::Full;
        html = environment.get_template("page.html")?.render(context!(
            runs,
            is_cut,
            ..shared.clone()
        ))?;
        if html.len() < MAX_BYTES {
            break;
        }
    }
    Ok(html)
}

fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => escape_formatter(out, state, &printable(text).into()),
        _ => escape_formatter(out, state, value),
    });
    let by_status = |text: fn(Status) -> &'static str, of_missing: &'static str| {
        let mut all = BTreeMap::from(Status::ALL.map(|status| (status.to_string(), text(status))));
        all.insert(MISSING.to_owned(), of_missing);
        Value::from(all)
    };
    environment.add_global("signs", by_status(Status::sign, "◇"));
    environment.add_global("words", by_status(Status::word, "not in this release"));
    for (name, source) in TEMPLATES {
        environment.add_template(name, source)?;
    }
    Ok(environment)
}
