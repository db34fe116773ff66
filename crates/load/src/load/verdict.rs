//! What a load run proved, and how far its figures can be trusted.

use interop_report::{Measurement, Outcome, Run, Status, Verdict};

use super::Course;
use crate::acp::Totals;
use crate::{Faults, Prompt};

/// A thread that is this busy has no time left to send more.
const SATURATED: f64 = 0.9;
/// A shorter run is all start, and shows no bottleneck.
const MEANINGFUL_SECONDS: f64 = 0.25;
/// A rate counts as held if this much of it was reached.
const RATE_HELD: f64 = 0.95;

impl Course<'_> {
    pub(super) fn run(&self, name: String, is_complete: bool) -> Run {
        let measured = self.measurement();
        let totals = self.books.open();
        let faults = self.faults.iter().chain([&totals.faults]);
        let mut results: Vec<_> = faults.flat_map(Faults::outcomes).collect();
        if !is_complete {
            results.push(Outcome::new("prompts", Status::Blocked, "the run was interrupted"));
        } else if results.is_empty() {
            results.extend(self.proofs(&measured));
        }
        results.extend(self.cautions(&measured, &totals));
        let mut run = Run::new(name, self.began.elapsed().as_secs_f64(), results);
        if !is_complete && run.status == Verdict::Pass {
            run.status = Verdict::Blocked;
        }
        run.measurements.push(measured);
        run
    }

    fn proofs(&self, measured: &Measurement) -> [Outcome; 3] {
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
            held("prompts", true, format!("{clients} clients had all {prompts} prompts answered")),
            held("routing", *updates > 0, format!("{updates} updates named their own session")),
            delivery,
        ]
    }

    fn cautions(&self, measured: &Measurement, totals: &Totals) -> Vec<Outcome> {
        let mut cautions = Vec::new();
        let mut warn = |id, detail| cautions.push(Outcome::new(id, Status::Warn, detail));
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
        // The last turn ends after the last prompt is due, which says nothing of the rate.
        let last_turn = measured.turn.as_ref().map_or(0.0, |turn| turn.min_us as f64 / 1e6);
        if let Some(rate) = self.options.rate
            && (totals.sent as f64) < RATE_HELD * rate * (measured.seconds - last_turn) - 1.0
            && measured.seconds >= MEANINGFUL_SECONDS
        {
            let detail = format!(
                "only {:.1} of {rate} prompts a second were reached; a client has one turn at a \
                 time, so if the agent is not at its limit, add --clients",
                measured.prompts_per_second
            );
            warn("rate", detail);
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
