//! Does a [`Disturbance`] to the bytes of one connection.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures::future::ready;
use futures::{Stream, StreamExt, stream};
use interop_transcript::{ConnectionLog, Declaration, Side, What};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::disturbance::{Disturbance, Fault, Kind, Moment};
use crate::frame::{pieces, seeded_cuts};
use crate::lock;

/// Long enough that a waiting peer reads each piece on its own.
const BETWEEN_PIECES: Duration = Duration::from_millis(2);
/// This many pieces are read ahead during a wait, so that a frame is recorded when it was sent.
const READ_AHEAD: usize = 1024;
/// A seeded moment is one of the first so many messages.
const SEEDED_WITHIN: usize = 12;

/// What one read has brought.
pub(super) struct Read {
    pub bytes: Bytes,
    /// Each message that ends in it, after the offset of that end.
    pub messages: Vec<(usize, Bytes)>,
}

/// The connection was cut on purpose.
#[derive(Debug, thiserror::Error)]
#[error("the connection was cut by --disturb")]
pub(super) struct Cut;

/// The state of one connection's faults. Clones share it, and the default does nothing.
#[derive(Clone, Default)]
pub(super) struct Filter(Option<Arc<Mutex<State>>>);

struct State {
    /// Each with how many more messages it waits for, if it counts them.
    waiting: Vec<(Fault, usize)>,
    /// The delays and splits that have begun.
    begun: Vec<Fault>,
    random: fastrand::Rng,
    log: ConnectionLog,
    /// When the last piece of each side is due.
    due: [Instant; 2],
    /// Ends the streams of each side.
    half_closed: [CancellationToken; 2],
    /// Ends the streams that are open. An HTTP client may open others.
    cut: CancellationToken,
}

#[derive(Debug, PartialEq)]
enum Effect {
    Write(Bytes),
    HalfClose,
    Cut,
}

impl Read {
    /// A read that is one whole message, or none.
    pub fn whole(bytes: Bytes, is_message: bool) -> Self {
        Self { messages: Vec::from_iter(is_message.then(|| (bytes.len(), bytes.clone()))), bytes }
    }
}

impl Filter {
    pub fn new(disturbance: &Disturbance, log: &ConnectionLog) -> Self {
        let mut random =
            fastrand::Rng::with_seed(disturbance.seed.wrapping_add(log.number().max(1)));
        let (begun, waiting): (Vec<_>, Vec<_>) =
            disturbance.faults.iter().cloned().partition(|it| it.moment == Moment::Start);
        let counted = |fault: Fault| match fault.moment {
            Moment::Nth(number) => (fault, number.get()),
            Moment::Seeded => (fault, random.usize(1..=SEEDED_WITHIN)),
            Moment::Start | Moment::Holding(_) => (fault, 1),
        };
        let waiting = waiting.into_iter().map(counted).collect();
        let (half_closed, cut) = Default::default();
        let state = State {
            waiting,
            begun,
            random,
            log: log.clone(),
            due: [Instant::now(); 2],
            half_closed,
            cut,
        };
        Self((!disturbance.faults.is_empty()).then(|| Arc::new(Mutex::new(state))))
    }

    pub fn is_active(&self) -> bool {
        self.0.is_some()
    }

    /// Ends when a cut or a half-close ends this side's output.
    pub fn silenced(&self, from: Side) -> impl Future<Output = ()> + use<> {
        let [half_closed, cut] = self.endings(from);
        async move {
            tokio::select! { () = half_closed.cancelled() => {}, () = cut.cancelled() => {} }
        }
    }

    fn endings(&self, from: Side) -> [CancellationToken; 2] {
        let state = self.0.as_deref().map(lock);
        state.map(|it| [it.half_closed[from as usize].clone(), it.cut.clone()]).unwrap_or_default()
    }

    /// The bytes that go on, each at its time.
    pub fn pass<S: Stream<Item = Read>>(
        &self,
        from: Side,
        reads: S,
    ) -> impl Stream<Item = Result<Bytes, Cut>> + use<S> {
        let Some(shared) = self.0.clone() else {
            return reads.map(|read| Ok(read.bytes)).left_stream();
        };
        let [half_closed, cut] = self.endings(from);
        let (planning, half_closing) = (Arc::clone(&shared), half_closed.clone());
        let was_cut = cut.clone();
        reads
            .flat_map(move |read| stream::iter(lock(&planning).plan(from, read)))
            .map(|(due, effect)| async move {
                sleep_until(due).await;
                effect
            })
            .buffered(READ_AHEAD)
            .filter_map(move |effect| {
                match effect {
                    Effect::Write(bytes) => return ready(Some(Ok(bytes))),
                    Effect::HalfClose => half_closing.cancel(),
                    Effect::Cut => std::mem::take(&mut lock(&shared).cut).cancel(),
                }
                ready(Some(Ok(Bytes::new())))
            })
            .take_until(half_closed.cancelled_owned())
            .take_until(cut.cancelled_owned())
            .chain(
                stream::once(async move { was_cut.is_cancelled().then_some(Err(Cut)) })
                    .filter_map(ready),
            )
            .right_stream()
    }

    /// Writes what [`pass`](Self::pass) gives, and then closes the output.
    pub async fn copy(
        &self,
        from: Side,
        reads: impl Stream<Item = Read>,
        mut output: impl AsyncWrite + Unpin,
    ) {
        let mut passing = std::pin::pin!(self.pass(from, reads));
        while let Some(Ok(bytes)) = passing.next().await
            && output.write_all(&bytes).await.is_ok()
            && output.flush().await.is_ok()
        {}
        let _ = output.shutdown().await;
    }
}

impl State {
    /// What becomes of a read, and when.
    fn plan(&mut self, from: Side, Read { bytes, messages }: Read) -> Vec<(Instant, Effect)> {
        let (mut effects, mut start) = (Vec::new(), 0);
        for (end, message) in messages {
            let mut rest = bytes.slice(start..end);
            start = end;
            for fault in self.due_at(from, &message) {
                tracing::debug!("--disturb: {:?}, at a message of the {from}", fault.kind);
                if matches!(fault.kind, Kind::Stall(_) | Kind::Cut) {
                    let head = rest.split_to(self.random.usize(..rest.len().max(1)));
                    self.write(from, head, &mut effects);
                }
                match fault.kind {
                    Kind::Delay(_) | Kind::Split(_) => self.begun.push(fault),
                    Kind::Stall(time) => self.due[from as usize] += time,
                    Kind::HalfClose => {
                        self.write(from, rest, &mut effects);
                        return self.ending(
                            from,
                            effects,
                            Effect::HalfClose,
                            "--disturb half-close",
                        );
                    }
                    Kind::Cut => return self.ending(from, effects, Effect::Cut, "--disturb cut"),
                }
            }
            self.write(from, rest, &mut effects);
        }
        if start < bytes.len() {
            self.write(from, bytes.slice(start..), &mut effects);
        }
        effects
    }

    /// Takes the faults whose moment this message is.
    fn due_at(&mut self, from: Side, message: &[u8]) -> Vec<Fault> {
        let is_due = |(fault, left): &mut (Fault, usize)| {
            let counts = match &fault.moment {
                Moment::Holding(text) => memchr::memmem::find(message, text.as_bytes()).is_some(),
                _ => true,
            };
            *left -= usize::from(counts && fault.from.is_none_or(|side| side == from));
            *left == 0
        };
        self.waiting.extract_if(.., is_due).map(|(fault, _)| fault).collect()
    }

    fn write(&mut self, from: Side, bytes: Bytes, effects: &mut Vec<(Instant, Effect)>) {
        let (mut earliest, mut cuts) = (Instant::now(), Vec::new());
        for fault in self.begun.iter().filter(|it| it.from.is_none_or(|side| side == from)) {
            match fault.kind {
                Kind::Delay(time) => earliest += time,
                Kind::Split(Some(size)) => cuts = (0..bytes.len()).step_by(size.get()).collect(),
                Kind::Split(None) => cuts = seeded_cuts(&bytes, &mut self.random),
                Kind::Stall(_) | Kind::HalfClose | Kind::Cut => {}
            }
        }
        let due = &mut self.due[from as usize];
        *due = earliest.max(*due);
        for (index, piece) in pieces(bytes, &cuts, 0).into_iter().enumerate() {
            *due += if index > 0 { BETWEEN_PIECES } else { Duration::ZERO };
            effects.push((*due, Effect::Write(piece)));
        }
    }

    /// Neither peer can keep the rules on a connection that has lost frames.
    fn ending(
        &self,
        from: Side,
        mut effects: Vec<(Instant, Effect)>,
        last: Effect,
        by: &str,
    ) -> Vec<(Instant, Effect)> {
        for side in [Side::Client, Side::Agent] {
            let (rule, by) = (Declaration::EVERY_RULE.to_owned(), by.to_owned());
            self.log
                .record(|| What::Declare(Declaration { rule, side, contains: String::new(), by }));
        }
        effects.push((self.due[from as usize] + BETWEEN_PIECES, last));
        effects
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn planned(spec: &str, lines: &[String]) -> Vec<Effect> {
        let filter = Filter::new(&spec.parse().unwrap(), &ConnectionLog::default());
        let ends = lines.iter().scan(0, |end, line| {
            *end += line.len();
            Some((*end, line.clone().into()))
        });
        let read = Read { bytes: lines.concat().into(), messages: ends.collect() };
        let plan = lock(filter.0.as_ref().unwrap()).plan(Side::Agent, read);
        assert!(plan.is_sorted_by_key(|(due, _)| *due));
        plan.into_iter().map(|(_, effect)| effect).collect()
    }

    fn written(effects: &[Effect]) -> Vec<u8> {
        let bytes =
            effects.iter().map(|it| if let Effect::Write(bytes) = it { &bytes[..] } else { &[] });
        bytes.collect::<Vec<_>>().concat()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_an_ending_loses_bytes_and_a_seed_repeats_it(
            lines in prop::collection::vec("[aé]{0,9}\n", 2..6),
            seed: u32,
        ) {
            let harmless = format!("split,delay=1@2,stall=5@2,cut:client@1,seed={seed}");
            prop_assert_eq!(written(&planned(&harmless, &lines)), lines.concat().into_bytes());
            prop_assert_eq!(planned(&harmless, &lines), planned(&harmless, &lines));

            let two = lines[..2].concat().into_bytes();
            let closed = planned("split=3,half-close@2", &lines);
            prop_assert_eq!((&written(&closed), closed.last()), (&two, Some(&Effect::HalfClose)));
            let cut = planned(&format!("cut@2,seed={seed}"), &lines);
            let kept = written(&cut);
            prop_assert!(two.starts_with(&kept) && (lines[0].len()..two.len()).contains(&kept.len()));
            prop_assert_eq!(cut.last(), Some(&Effect::Cut));
        }
    }
}
