//! Which cases run and which rules are reported.

use std::collections::HashSet;

use interop_engine::Selection;
use interop_judge::{Requirement, Tested};
use interop_protocol::Version;
use interop_report::{Outcome, Status};
use interop_transcript::Side;

use super::RuleCase;
use crate::{CheckError, Options};

/// The ids of one side's rules, in any version.
pub(super) fn rule_ids(side: Side) -> impl Iterator<Item = &'static str> {
    Version::ALL.into_iter().flat_map(move |version| rules_of(side, version)).map(|rule| rule.id)
}

/// The rules of one side that the kit tests in this version.
pub(super) fn rules_of(side: Side, version: Version) -> impl Iterator<Item = &'static Requirement> {
    let tested = |rule: &&Requirement| !matches!(rule.tested, Tested::LeftOut(_));
    Requirement::of(version).iter().filter(tested).filter(move |rule| rule.sides.contains(&side))
}

/// What a run leaves out.
#[derive(Debug, Default)]
pub(super) struct Scope {
    unreported: HashSet<&'static str>,
    /// The rules of the cases that did not run.
    untried: HashSet<&'static str>,
    has_left_out: bool,
    /// The results that the selection is after: of the rules it names, and those its cases give.
    aims: HashSet<String>,
}

impl Scope {
    /// Applies `--only` and `--exclude`. A rule brings the cases that list it, or all of them if
    /// none does. A case brings every rule, as the monitor watches all its traffic.
    pub fn select<C: Send + 'static>(
        &mut self,
        options: &Options,
        side: Side,
        version: Version,
        cases: Vec<RuleCase<C>>,
    ) -> Result<Vec<RuleCase<C>>, CheckError> {
        let names = cases.iter().map(|case| case.id().to_owned());
        let names: Vec<_> = names.chain(rule_ids(side).map(str::to_owned)).collect();
        let mut cases: Vec<_> =
            cases.into_iter().filter_map(|case| case.in_version(version)).collect();
        let in_force =
            |name: String| Requirement::find_in(version, &name).map_or(name, |it| it.id.to_owned());
        let matching = |patterns: &[String]| {
            let selection = Selection { only: patterns.to_vec(), exclude: Vec::new() };
            selection
                .apply(names.clone(), |name| vec![name.clone()])
                .map(|names| names.into_iter().map(in_force).collect::<HashSet<_>>())
        };
        let wanted: HashSet<String> = matching(&options.only)?;
        let excluded = match options.exclude.as_slice() {
            [] => HashSet::new(),
            patterns => matching(patterns)?,
        };

        let has_case = |rule| cases.iter().any(|case| case.rules.contains(&rule));
        let all_cases =
            rules_of(side, version).any(|rule| wanted.contains(rule.id) && !has_case(rule));
        let all_rules = cases.iter().any(|case| wanted.contains(case.id()));
        self.unreported = rules_of(side, version)
            .map(|rule| rule.id)
            .filter(|&id| excluded.contains(id) || !(all_rules || wanted.contains(id)))
            .collect();
        cases.retain(|case| {
            let ids = || case.rules.iter().map(|rule| rule.id);
            let runs =
                (all_cases || wanted.contains(case.id()) || ids().any(|id| wanted.contains(id)))
                    && !excluded.contains(case.id())
                    && (case.has_own_result() || !ids().all(|id| excluded.contains(id)));
            if !runs {
                tracing::debug!("{} is not selected", case.id());
                self.leave_out(case);
            }
            runs
        });
        let rules = cases.iter().flat_map(|case| &case.rules).map(|rule| rule.id);
        self.aims = rules.chain(cases.iter().map(RuleCase::id)).map(str::to_owned).collect();
        if !options.only.is_empty() {
            self.aims.extend(wanted);
        }
        Ok(cases)
    }

    pub fn leave_out<C>(&mut self, case: &RuleCase<C>) {
        self.has_left_out = true;
        self.untried.extend(case.rules.iter().map(|rule| rule.id));
    }

    pub fn reports(&self, rule: &Requirement) -> bool {
        !self.unreported.contains(rule.id)
    }

    /// Whether the selection is after this rule.
    pub fn aims_at(&self, id: &str) -> bool {
        self.aims.contains(id)
    }

    /// Whether anything that was selected has been judged. The rules that hold during any handshake
    /// do not make a pass of a run that was after others.
    pub fn is_met_by(&self, results: &[Outcome]) -> bool {
        let is_judged = |it: &&Outcome| !matches!(it.status, Status::Skip | Status::Unexercised);
        results.iter().filter(is_judged).any(|result| self.aims.contains(&result.id))
    }

    /// Why the first of the selected rules was not judged.
    pub fn obstacle<'a>(&self, results: &'a [Outcome]) -> Option<&'a str> {
        let rules = results.iter().filter(|it| Requirement::find(&it.id).is_some());
        let first = rules
            .filter(|it| self.aims.contains(&it.id))
            .min_by_key(|it| it.status == Status::Skip);
        first.map(|it| it.detail.as_str())
    }

    /// Whether every case ran that could have shown a breach of this rule.
    pub fn tried(&self, id: &str) -> bool {
        let is_watched = Requirement::find(id).is_some_and(|rule| rule.tested.is_watched());
        if is_watched { !self.has_left_out } else { !self.untried.contains(id) }
    }
}
