//! The order of a check under `--manual`. Each step costs a person one prompt, and only the last
//! few need a new start of the agent.

use interop_engine::Stop;

use super::lane::ClientCase;
use crate::trial::Trial;

/// Each step's title, and its cases: ids, or areas that end in `/`. A case is in the first step that
/// names it.
const STEPS: [(&str, &str); 8] = [
    (
        "Requests, files and terminals",
        "http/ ws/ prompt/links session/model rpc/ permission/options permission/ fs/ terminal/ cancel/unknown-request cancel/request elicitation/form elicitation/",
    ),
    (
        "Updates of every kind",
        "screen/ update/text update/every-kind update/partial-tool-call update/unknown-plan update/unknown-variants update/patches update/diff-without-patch state/unknown framing/separators update/shapes real/",
    ),
    ("A cancelled turn", "cancel/turn"),
    ("A turn that fails", "stop/error"),
    ("A long turn", "turn/long"),
    ("A session with many settings, and a refusal", "session/shapes stop/refusal"),
    ("A login", "auth/demanded"),
    ("An earlier session, and an agent that dies", "session/load junk/ death/in-turn"),
];

/// The cases in their steps. One that is in none gets a step only if `keeps_all`.
pub(super) fn steps(
    trial: &mut Trial,
    mut cases: Vec<ClientCase>,
    keeps_all: bool,
) -> Vec<(String, Vec<ClientCase>)> {
    let mut steps = Vec::new();
    for (title, names) in STEPS {
        let mut step = Vec::new();
        for name in names.split(' ') {
            let fits = |id: &str| id == name || name.ends_with('/') && id.starts_with(name);
            step.extend(cases.extract_if(.., |case| fits(case.id())));
        }
        steps.extend((!step.is_empty()).then(|| (title.to_owned(), step)));
    }
    for case in cases {
        if keeps_all {
            steps.push((format!("The case {}", case.id()), vec![case]));
        } else {
            let why = format!("with --manual, {} is played only if --only names it", case.id());
            trial.leave_out(&case, Stop::unexercised(why));
        }
    }
    steps
}
