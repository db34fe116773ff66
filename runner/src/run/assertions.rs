//! Checks what a scenario's processes printed against its assertions.

use interop_contract::StepLine;
use interop_report::{FaultKind, KnownFault, Outcome, Status, shortened};

use super::execute::Execution;
use super::output::{Matcher, QUOTED_CHARS, StepVerdicts};
use super::summary::first_of;
use crate::Scenario;
use crate::config::{Assertions, Check, ExpectedFailure, each};

/// What the assertions look for in this process's output.
pub fn matchers<'a>(assertions: &'a Assertions, process: &'a str) -> impl Iterator<Item = Matcher> {
    let texts = [&assertions.forbidden_output, &assertions.report];
    let texts = texts.into_iter().filter_map(move |texts| texts.get(process)).flatten();
    required_matchers(assertions, process).chain(texts.cloned().map(Matcher::Text))
}

/// What this process must print.
pub fn required_matchers(assertions: &Assertions, process: &str) -> impl Iterator<Item = Matcher> {
    let texts = assertions.required_output.get(process).into_iter().flatten();
    let patterns = assertions.required_patterns.get(process).into_iter().flatten();
    texts.cloned().map(Matcher::Text).chain(patterns.cloned().map(Matcher::Pattern))
}

/// A result for each step and each assertion. In a cell, what merely follows from a failure that
/// is already listed is left out.
pub fn evaluate(scenario: &Scenario, execution: &Execution<'_>) -> Vec<Outcome> {
    let assertions = &scenario.config.assertions;
    let mut results = steps(scenario, execution);
    if let Some(cell) = &scenario.cell {
        let client = execution.outputs["client"].seen();
        let unreported: Vec<_> =
            cell.steps.iter().filter(|id| !client.steps.contains_key(*id)).collect();

        results.extend(
            unreported.iter().map(|id| Outcome::new(*id, Status::Unexercised, "did not run")),
        );
        if let Some(first) = unreported.first() {
            if execution.failures.is_empty() {
                let steps = first_of(&format!("`{first}`"), unreported.len());
                let detail = format!("the client printed no STEP line for {steps}");
                results.push(Outcome::new("steps", Status::Fail, detail));
            }
            // Whatever else is missing is missing for the same reason.
            return results;
        }
    }
    let failed = |id: &str| results.iter().any(|r| r.id == id && r.status != Status::Pass);
    // A step that failed in the client may never have reached the agent.
    let is_excused = |id: &str| scenario.cell.is_some() && failed(id.trim_start_matches("agent."));
    let mut asserted: Vec<Outcome> = Vec::new();
    for entry in assertions.expected_failures.iter().filter(|entry| !entry.intermittent) {
        let ran = execution.outputs[&*entry.process].seen().steps.contains_key(&entry.step);
        if !ran && !is_excused(&entry.step) && asserted.iter().all(|other| other.id != entry.step) {
            let result =
                Outcome::new(&entry.step, Status::Fail, "expected to fail, but did not run");
            asserted.push(entry.explain(result));
        }
    }
    for (process, text) in each(&assertions.required_output) {
        let result =
            required(execution, "requiredOutput", process, text, &Matcher::Text(text.clone()));
        match StepLine::parse(text).filter(|_| scenario.cell.is_some()) {
            None => asserted.push(result),
            Some(step)
                if result.status == Status::Pass || failed(step.id) || is_excused(step.id) => {}
            Some(step) => asserted.push(Outcome { id: step.id.to_owned(), ..result }),
        }
    }
    for (process, pattern) in each(&assertions.required_patterns) {
        let matcher = Matcher::Pattern(pattern.clone());
        asserted.push(required(
            execution,
            "requiredPatterns",
            process,
            pattern.0.as_str(),
            &matcher,
        ));
    }
    for (process, text) in each(&assertions.forbidden_output) {
        let id = format!("forbiddenOutput {process} \"{text}\"");
        asserted.push(
            match execution.outputs[process].seen().matches(&Matcher::Text(text.clone())) {
                Some(found) => Outcome::new(
                    id,
                    Status::Fail,
                    format!("{process} printed: {}", found.quotes[0]),
                ),
                None => Outcome::new(id, Status::Pass, "never printed"),
            },
        );
    }
    if scenario.cell.is_none() || results.iter().all(|result| result.status != Status::Fail) {
        asserted.extend(assertions.checks.iter().map(|check| checked(execution, check)));
    }
    results.extend(asserted);
    results
}

fn required(
    execution: &Execution<'_>,
    field: &str,
    process: &str,
    text: &str,
    matcher: &Matcher,
) -> Outcome {
    let id = format!("{field} {process} \"{text}\"");
    match execution.outputs[process].seen().matches(matcher) {
        Some(found) => Outcome::new(id, Status::Pass, &found.quotes[0]),
        None => Outcome::new(id, Status::Fail, format!("{process} never printed \"{text}\"")),
    }
}

fn checked(execution: &Execution<'_>, check: &Check) -> Outcome {
    let seen = execution.outputs[&*check.process].seen();
    let figures = match &check.sample {
        None => seen.result.as_ref().ok_or("no RESULT line".to_owned()),
        Some(label) => seen.samples.get(label).ok_or(format!("no line SAMPLE {label}")),
    };
    match figures.and_then(|figures| check.evaluate(figures)) {
        Ok(detail) => Outcome::new(check.to_string(), Status::Pass, detail),
        Err(detail) => Outcome::new(check.to_string(), Status::Fail, detail),
    }
}

/// A result for each step that has a line.
fn steps(scenario: &Scenario, execution: &Execution<'_>) -> Vec<Outcome> {
    let mut results = Vec::new();
    // The clients come first, since they run the steps. The servers' lines only confirm them.
    for (process, output) in execution.outputs.iter().rev() {
        for (id, verdicts) in &output.seen().steps {
            let expected = scenario.config.assertions.expected_failures.iter();
            let expected: Vec<_> =
                expected.filter(|e| e.process == *process && e.step == *id).collect();
            // A cell's agent may print a step several times, and a known fault may fail only one.
            let has_passed =
                verdicts.pass.is_some() && (verdicts.fail.is_none() || scenario.cell.is_none());
            let mut result = step(id, verdicts, has_passed, &expected);
            let printers =
                execution.outputs.values().filter(|other| other.seen().steps.contains_key(id));
            if printers.count() > 1 {
                result.id = format!("{process}/{}", result.id);
            }
            results.push(result);
        }
    }
    results
}

/// A failure is expected if any of the entries describes it.
fn step(
    id: &str,
    verdicts: &StepVerdicts,
    has_passed: bool,
    expected: &[&ExpectedFailure],
) -> Outcome {
    let text = verdicts.fail.as_ref().or(verdicts.pass.as_ref()).map_or("", String::as_str);
    let line = StepLine::parse(text).expect("only STEP lines are kept");
    let status = if line.passed { Status::Pass } else { Status::Fail };
    let result = Outcome {
        seconds: Some(line.elapsed.as_secs_f64()),
        ..Outcome::new(shortened(id, QUOTED_CHARS), status, shortened(line.detail, QUOTED_CHARS))
    };
    if let Some(entry) = expected.iter().find(|e| has_passed && !e.intermittent) {
        return entry.stale(result);
    }
    let Some(first) = expected.first().filter(|_| !line.passed) else { return result };
    match expected.iter().find(|entry| text.contains(&entry.contains)) {
        Some(entry) => entry.explain(Outcome { status: Status::Xfail, ..result }),
        None => {
            let wanted = &first.contains;
            let detail = format!("failed for another reason than \"{wanted}\": {}", result.detail);
            first.explain(Outcome { detail, ..result })
        }
    }
}

impl ExpectedFailure {
    /// The result, with the reason why it was expected to fail.
    pub(super) fn explain(&self, result: Outcome) -> Outcome {
        let remarks = [
            self.required.map(|required| {
                format!("the spec {} this", if required { "requires" } else { "does not require" })
            }),
            self.intermittent.then(|| "intermittent".to_owned()),
            (!self.see.is_empty()).then(|| format!("see {}", self.see)),
        ];
        let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let reason = format!("{} ({remarks})", self.reason);
        let is_accepted = result.status == Status::Xfail;
        let fault = self.owner.clone().filter(|_| is_accepted).map(|language| {
            let kind = match (self.missing, self.required) {
                (true, _) => FaultKind::Missing,
                (_, Some(true)) => FaultKind::BreaksSpec,
                _ => FaultKind::Other,
            };
            KnownFault { language, kind, text: self.reason.clone(), see: self.see.clone() }
        });
        Outcome { reason: Some(reason.trim_end_matches(" ()").to_owned()), fault, ..result }
    }

    /// The failure of an expectation whose fault did not show.
    pub(super) fn stale(&self, result: Outcome) -> Outcome {
        let detail = "expected to fail, but passed: the expectation is out of date".to_owned();
        self.explain(Outcome { status: Status::Fail, stale: true, detail, ..result })
    }
}

/// Remarks for the final table and `result.txt`.
pub fn notes(assertions: &Assertions, execution: &Execution<'_>) -> Vec<String> {
    let counts = each(&assertions.report).map(|(process, text)| {
        let lines = execution.outputs.get(process).and_then(|output| {
            output.seen().matches(&Matcher::Text(text.clone())).map(|found| found.lines)
        });
        format!("{process} \"{text}\" x{}", lines.unwrap_or(0))
    });
    let mut notes: Vec<_> = counts.collect();
    for seen in execution.outputs.values().map(|output| output.seen()) {
        let result = |key| seen.result.as_ref()?.0.get(key);
        let sample = |label, key| seen.samples.get(label)?.0.get(key).map(String::as_str);
        let shown = |label, key| sample(label, key).unwrap_or("?");
        if let Some(median) = result("p50_ms") {
            notes.push(format!("p50/p99 {median}/{} ms", result("p99_ms").map_or("?", |ms| ms)));
        }
        let threads = shown("peak", "threads");
        if let Some(peak) = sample("peak", "heap_mb") {
            let (after, own) = (shown("after_close", "heap_mb"), shown("peak", "acp_threads"));
            notes.push(format!(
                "heap peak {peak} MB, after close {after} MB; acp threads {own}, threads {threads}"
            ));
        } else if let Some(peak) = sample("peak", "rss_mb") {
            let after = shown("after_close", "rss_mb");
            notes.push(format!("rss peak {peak} MB, after close {after} MB; threads {threads}"));
        }
        notes.extend(seen.negotiated.iter().map(|version| format!("client negotiated {version}")));
    }
    notes
}
