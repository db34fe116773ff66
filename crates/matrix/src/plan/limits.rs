//! The steps of a cell that get more or less than the usual time.

use std::time::Duration;

use interop_contract::StepTimeouts;
use interop_transcript::{Side, Transport};

use super::{Cell, Kind};
use crate::suite::Expectation;

/// The limit of a step that is expected to hang. Such a step can only time out, however long it is
/// given, and the full time would be paid in every cell that has it.
const EXPECTED_HANG: Duration = Duration::from_secs(2);

/// The limit, in step timeouts, of the step that probes a client. The probes have limits of their
/// own, and together took a third of one step timeout in a full run on two cores.
const PROBING_STEP_TIMEOUTS: u32 = 4;

impl Cell<'_> {
    pub(super) fn step_timeouts(&self, usual: Duration) -> StepTimeouts {
        let mut limits = StepTimeouts::new();
        // Starting an interpreter or a JVM on a busy machine can outlast a step. Over a socket the
        // runner waits for that; on stdio the client starts the agent, inside a step.
        if self.transport == Transport::Stdio {
            let limit = usual + self.ready().timeout();
            let steps = self.client_steps().into_iter().filter(|id| self.is_stdio_only(id));
            let first = match self.kind {
                Kind::Matrix(profile) if !profile.connects() => self.client_steps(),
                _ => vec![self.suite.catalogue.conventions.first.as_str()],
            };
            limits.extend(steps.chain(first).map(|id| (id.to_owned(), limit)));
        }
        if let Some(probes) = self.suite.probes.as_ref()
            && self.kind == Kind::ClientCatalogue
        {
            limits.insert(probes.carrier.clone(), usual * PROBING_STEP_TIMEOUTS);
        }
        // Playing a step on its own is how to learn whether it still hangs.
        if !self.is_narrowed {
            let hangs = self.suite.expectations.of_steps(self).into_iter();
            let hangs = hangs.filter(|expected| self.is_certain_to_hang(*expected));
            // The first step also connects. Cut short, it could time out before it met the fault.
            let hangs = hangs.filter(|hang| hang.id() != self.suite.catalogue.conventions.first);
            limits.extend(hangs.map(|hang| (hang.id().to_owned(), EXPECTED_HANG.min(usual))));
        }
        limits
    }

    /// A step that runs only on stdio may start an agent of its own.
    fn is_stdio_only(&self, id: &str) -> bool {
        let probe = || Some(&self.suite.probes.as_ref()?.find(id)?.transports);
        let transports = self.suite.catalogue.step(id).map(|step| &step.transports).or_else(probe);
        transports.is_some_and(|transports| *transports == [Transport::Stdio])
    }

    /// On another version of the SDK at fault the step may work, and needs its full time.
    fn is_certain_to_hang(&self, expected: Expectation<'_>) -> bool {
        let is_changed = |role: Side| {
            expected.side(self).is_none_or(|at_fault| at_fault == role)
                && self.suite.has_other_version(&self.language(role).peers)
        };
        let may_be_fixed =
            !expected.is_from_checkout() && (is_changed(Side::Client) || is_changed(Side::Agent));
        let failure = expected.failure("");
        failure.contains.contains("TIMEOUT") && !failure.intermittent && !may_be_fixed
    }
}
