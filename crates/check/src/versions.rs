//! Which versions of the protocol a check speaks, with one run for each.

use std::path::Path;

use interop_protocol::{Version, Versions};
use interop_report::{Run, Verdict};

use crate::{CheckError, Options};

/// The run for one version, and what it showed of the peer's versions.
pub(crate) struct Attempt {
    pub run: Run,
    /// The peer does not speak this version.
    pub is_refused: bool,
    /// It speaks a later one.
    pub speaks_later: bool,
}

/// The runs that the options ask for. `check` is told whether nobody asked for its version. With
/// `adds_unasked`, a dual peer gets such a run.
pub(crate) async fn each(
    options: &Options,
    adds_unasked: bool,
    check: impl AsyncFn(Version, &Options, bool) -> Result<Attempt, CheckError>,
) -> Result<Vec<Run>, CheckError> {
    let only = |version| Options { protocol: Some(Versions::Only(version)), ..options.clone() };
    let first = match options.protocol {
        Some(Versions::Only(version)) => {
            return Ok(vec![check(version, options, false).await?.run]);
        }
        Some(Versions::All) => check(Version::V1, &only(Version::V1), false).await?,
        None => check(Version::V1, options, false).await?,
    };
    let is_asked = options.protocol.is_some();
    if options.interrupt.code().is_some() {
        return Ok(vec![first.run]);
    } else if first.is_refused && first.speaks_later {
        tracing::debug!("the peer speaks only version 2");
        return Ok(vec![check(Version::V2, &only(Version::V2), false).await?.run]);
    } else if !(is_asked || adds_unasked && first.speaks_later && options.only.is_empty()) {
        return Ok(vec![first.run]);
    }
    let transcript = options.transcript.as_deref().filter(|it| it.is_file()).map(second_transcript);
    let second =
        check(Version::V2, &Options { transcript, ..only(Version::V2) }, !is_asked).await?;
    let run = Run { advisory: !is_asked, ..second.run };
    Ok([first.run].into_iter().chain((!second.is_refused).then_some(run)).collect())
}

/// The one run that stands for them all: the first that did not pass, or else the first.
pub(crate) fn decisive(runs: Vec<Run>) -> Run {
    let rank = |run: &Run| {
        [Verdict::Fail, Verdict::Blocked, Verdict::Pass].iter().position(|it| *it == run.status)
    };
    runs.into_iter().min_by_key(rank).expect("a check has a run")
}

/// `run.jsonl` as `run.v2.jsonl`.
fn second_transcript(first: &Path) -> std::path::PathBuf {
    let extension = first.extension().unwrap_or_default();
    first.with_extension("v2").with_added_extension(extension)
}
