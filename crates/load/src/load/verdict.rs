//! What a load run proved, and how far its figures can be trusted.

use interop_report::{Measurement, Outcome, Run, Status, Verdict};

use super::Progress;
use crate::acp::Totals;
use crate::{Faults, Prompt};

/// A thread that is this busy has no time left to send more.
const SATURATED: f64 = 0.9;
/// A shorter run is all start, and shows no bottleneck.
const MEANINGFUL_SECONDS: f64 = 0.25;
/// A rate counts as held if this much of it was reached.
const RATE_HELD: f64 = 0.95;

impl Progress<'_> {
    pub(super) fn run(&self, name: String, is_complete: bool) -> Run {
        let measured = self.measurement();
        let totals = self.totals.lock();
        let faults = self.faults.iter().chain([&totals.faults]);
        let mut results: Vec<_> = faults.flat_map(Faults::outcomes).collect();
        if !is_complete {
            results.push(Outcome::new("prompts", Status::Blocked, "the run was interrupted"));
        } else if results.is_empty() {
            results.extend(self.proofs(&measured));
        }
        results.extend(self.options.max_p99_ms.map(|limit| latency(&measured, limit)));
        results.extend(self.cautions(&measured, &totals));
        let mut run = Run::new(name, self.began.elapsed().as_secs_f64(), results);
        if !is_complete && run.status == Verdict::Pass {
            run.status = Verdict::Blocked;
        }
        run.measurements.push(measured);
        run
    }

    fn proofs(&self, measured: &Measurement) -> [Outcome; 4] {
        let Measurement { clients, prompts, updates, .. } = measured;
        let held = |id, is_exercised: bool, detail: String| {
            Outcome::new(id, if is_exercised { Status::Pass } else { Status::Unexercised }, detail)
        };
        let delivery = match &self.prompt {
            Some(Prompt::Numbered) => {
                held("delivery", *prompts > 0, "each turn got its own echo, once".to_owned())
            }
            Some(Prompt::Text { chunks: Some(count), .. }) => {
                held("delivery", *prompts > 0, format!("each turn had {count} message chunks"))
            }
            _ => Outcome::new(
                "delivery",
                Status::Note,
                "lost and repeated updates cannot be seen; if every turn has the same number of \
                 message chunks, pass --chunks",
            ),
        };
        [
            held("sessions", true, format!("{clients} clients got a session, and closed")),
            held("prompts", *prompts > 0, format!("all {prompts} prompts were answered")),
            held("routing", *updates > 0, format!("{updates} updates named their own session")),
            delivery,
        ]
    }

    fn cautions(&self, measured: &Measurement, totals: &Totals) -> Vec<Outcome> {
        let mut cautions = Vec::new();
        let status = if self.options.strict { Status::Fail } else { Status::Warn };
        let mut warn = |id, detail| cautions.push(Outcome::new(id, status, detail));
        let own_cpu = measured.generator_cpu_us_per_prompt.unwrap_or_default() / 1e6;
        let busy = own_cpu * measured.prompts_per_second / f64::from(self.options.threads);
        if measured.seconds >= MEANINGFUL_SECONDS && busy >= SATURATED {
            let detail = format!(
                "the generator was the bottleneck: it was busy {:.0}% of the time, so the agent \
                 may take more; add --threads, or another machine",
                busy.min(1.0) * 100.0
            );
            warn("generator", detail);
        } else if totals.delayed * 100 > totals.sent {
            let detail = format!(
                "the generator was a bottleneck: it was late with {} of {} prompts, which adds to \
                 their times",
                totals.delayed, totals.sent
            );
            warn("generator", detail);
        }
        // The time that the last turns took says nothing of the rate.
        let seconds = self.options.duration.unwrap_or(totals.sending).as_secs_f64();
        let seconds = seconds.min(measured.seconds);
        if let Some(rate) = self.options.rate
            && (totals.sent as f64) < RATE_HELD * rate * seconds - 1.0
            && seconds >= MEANINGFUL_SECONDS
            && self.faults.iter().all(|faults| faults.count() == 0)
        {
            let detail = format!(
                "only {:.1} of {rate} prompts a second were sent; a client has one turn at a \
                 time, so if the agent is not at its limit, add --clients",
                totals.sent as f64 / seconds
            );
            warn("rate", detail);
        }
        if let count @ 1.. = totals.cut_short {
            warn("stop-reason", format!("{count} turns ended with another reason than end_turn"));
        }
        let with_output = measured.first_update.as_ref().map_or(0, |times| times.count);
        if let count @ 1.. = measured.prompts - with_output {
            warn("output", format!("{count} turns had no chunk, thought, tool call or plan"));
        }
        if let count @ 1.. = totals.overtaken {
            warn("order", format!("in {count} turns an update came after the answer"));
        }
        if let count @ 1.. = totals.unreadable {
            warn("frames", format!("{count} frames were no JSON-RPC message or no valid update"));
        }
        cautions
    }
}

fn latency(measured: &Measurement, limit_ms: u32) -> Outcome {
    let Some(turn) = &measured.turn else {
        return Outcome::new("latency", Status::Unexercised, "no turn was timed");
    };
    let p99_ms = turn.p99_us as f64 / 1e3;
    let status = if p99_ms > limit_ms.into() { Status::Fail } else { Status::Pass };
    let detail = format!("the p99 of a turn is {p99_ms} ms, and the limit {limit_ms} ms");
    Outcome::new("latency", status, detail)
}
