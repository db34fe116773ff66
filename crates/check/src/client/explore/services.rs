//! A walk's requests to the client. Most are not waited for, so that several are open at once.

use std::sync::Arc;

use interop_engine::{Message, Stop, StopKind, Watch, frames};
use interop_protocol::method;
use interop_stand_in::Step;
use serde_json::{Value, json};

use super::actions::Deed;
use crate::client::agent::{answers, text_of};
use crate::client::cases::v1::script::Terminal;
use crate::client::sweep::is_failure;
use crate::client::turn::HeldTurn;
use crate::explore::{SLOTS, Walk};

/// What a file holds before it is written, and what a command prints first.
const FIRST_TEXT: &str = "early";

/// What the answer to a request has to be.
#[derive(PartialEq)]
pub(super) enum Expect {
    Any,
    /// By this rule, no error that tells of a failure.
    Served(&'static str),
    /// Of a read: this text.
    Content(String),
    /// Of a write of the slot's file.
    Written(usize),
    /// Of a wait for the slot's command, which is due once that has ended.
    Exit(usize),
    /// Of such a wait that was withdrawn.
    Withdrawn,
}

pub(super) struct Open {
    id: Value,
    method: &'static str,
    expect: Expect,
    watch: Watch,
}

pub(super) struct Services<'a> {
    held: HeldTurn,
    walk: &'a Walk<'a>,
    open: Vec<Open>,
    /// What each slot's file holds, once it exists.
    files: [Option<String>; SLOTS],
    terminals: [Option<Terminal>; SLOTS],
}

impl Open {
    pub fn is_due(&self) -> bool {
        !matches!(self.expect, Expect::Exit(_) | Expect::Withdrawn)
    }
}

impl<'a> Services<'a> {
    pub fn new(held: &HeldTurn, walk: &'a Walk<'a>) -> Self {
        let (open, files, terminals) = Default::default();
        Self { held: held.clone(), walk, open, files, terminals }
    }

    pub fn terminal(&self, slot: usize) -> Result<&Terminal, Stop> {
        self.terminals[slot].as_ref().ok_or_else(|| Stop::skipped("no terminal is open"))
    }

    /// Sends a request of the session, and does not wait.
    pub async fn send(
        &mut self,
        method: &'static str,
        params: Value,
        expect: Expect,
    ) -> Result<(), Stop> {
        let (id, watch) = (self.held.peer.fresh_id(), self.held.peer.watch());
        self.held.send(frames::request(&id, method, self.held.in_session(params))).await?;
        self.open.push(Open { id, method, expect, watch });
        Ok(())
    }

    /// Waits for `work`. A client may serve one request at a time, so the commands end if it is late.
    pub async fn patiently<T>(&self, work: impl Future<Output = T>) -> T {
        self.walk
            .patiently(work, async { self.terminals.iter().flatten().for_each(Terminal::let_go) })
            .await
    }

    /// Waits for the answers to the open requests that fit, and judges them.
    pub async fn collect(&mut self, fits: impl Fn(&Open) -> bool) -> Result<(), Stop> {
        for Open { id, method, expect, mut watch } in
            self.open.extract_if(.., |it| fits(it)).collect::<Vec<_>>()
        {
            let answer = self
                .patiently(watch.expect(format!("the answer to {method}"), |it| answers(it, &id)))
                .await?;
            let failure =
                |rule| (rule, is_failure(&answer).then(|| format!("{method} to be served")));
            let (rule, wanted) = match &expect {
                Expect::Any | Expect::Withdrawn => continue,
                Expect::Served(rule) => failure(*rule),
                Expect::Written(_) => failure("fs.4"),
                Expect::Content(text) => {
                    let is_read = answer["result"]["content"]
                        .as_str()
                        .is_some_and(|it| it.trim_end() == text);
                    ("fs.2", (!is_read).then(|| "the text that the file was last given".to_owned()))
                }
                Expect::Exit(_) => {
                    ("term.6", answer.result().is_none().then(|| "the end of a command".to_owned()))
                }
            };
            self.judge(rule, wanted, &answer)?;
        }
        Ok(())
    }

    fn judge(&self, rule: &str, wanted: Option<String>, answer: &Message) -> Result<(), Stop> {
        let verdict =
            wanted.map_or(Ok("held in every walk".to_owned()), |it| Err(Stop::wanted(it, answer)));
        self.walk.verdicts.give(rule, verdict)
    }

    async fn ask(&self, slot: usize, method: &str) -> Result<Arc<Message>, Stop> {
        self.patiently(self.terminal(slot)?.ask(method)).await
    }

    pub async fn act(&mut self, deed: Deed, slot: usize, word: &str) -> Result<(), Stop> {
        match deed {
            Deed::Withdraw => {
                let last = self.open.iter_mut().rfind(|it| {
                    !matches!(it.expect, Expect::Any | Expect::Withdrawn | Expect::Written(_))
                });
                let last = last.ok_or_else(|| Stop::skipped("no request is open"))?;
                self.held.notify(method::CANCEL_REQUEST, json!({"requestId": last.id})).await?;
                // A client need not heed it, so a wait for a command stays one.
                last.expect = if last.is_due() { Expect::Any } else { Expect::Withdrawn };
                Ok(())
            }
            Deed::Read | Deed::ReadMissing | Deed::Write => self.use_file(deed, slot, word).await,
            _ => self.use_terminal(deed, slot).await,
        }
    }

    async fn use_file(&mut self, deed: Deed, slot: usize, word: &str) -> Result<(), Stop> {
        let path = self.held.folder()?.join(format!("{slot}.txt"));
        if deed == Deed::ReadMissing {
            return self
                .send(
                    method::v1::READ_FILE,
                    json!({"path": text_of(&path.with_extension("none"))}),
                    Expect::Any,
                )
                .await;
        }
        // Requests have no order, so a file has one writer or any number of readers.
        let is_write = deed == Deed::Write;
        self.collect(|it| {
            it.expect == Expect::Written(slot) || is_write && it.method == method::v1::READ_FILE
        })
        .await?;
        if is_write {
            self.files[slot] = Some(word.to_owned());
            return self
                .send(
                    method::v1::WRITE_FILE,
                    json!({"path": text_of(&path), "content": word}),
                    Expect::Written(slot),
                )
                .await;
        } else if self.files[slot].is_none() {
            std::fs::write(&path, FIRST_TEXT).map_err(Stop::unexercised)?;
        }
        let text = self.files[slot].get_or_insert_with(|| FIRST_TEXT.to_owned()).clone();
        self.send(method::v1::READ_FILE, json!({"path": text_of(&path)}), Expect::Content(text))
            .await
    }

    async fn use_terminal(&mut self, deed: Deed, slot: usize) -> Result<(), Stop> {
        match deed {
            Deed::TerminalStart if self.terminals[slot].is_some() => {
                return Err(Stop::skipped("a terminal is open"));
            }
            Deed::TerminalStart => {
                let steps = [Step::Print(format!("{FIRST_TEXT}{slot}\n")), Step::Hold];
                self.terminals[slot] =
                    Some(self.patiently(Terminal::start(&self.held, &steps, json!({}))).await?);
                // It must not be let go before it has begun.
                return self.terminal(slot)?.holding().await.map(drop).map_err(Stop::timed);
            }
            Deed::TerminalWait => {
                let params = json!({"terminalId": self.terminal(slot)?.id});
                return self.send(method::v1::WAIT_FOR_EXIT, params, Expect::Exit(slot)).await;
            }
            Deed::TerminalOutput => {
                let own = |it: &Message| {
                    it["result"]["output"]
                        .as_str()
                        .is_some_and(|it| it.contains(&format!("{FIRST_TEXT}{slot}")))
                };
                let output = self.terminal(slot)?.output_with(
                    "the output of its own command",
                    self.walk.limit,
                    own,
                );
                return match self.patiently(output).await {
                    Err(stop) if matches!(stop.kind, StopKind::Timeout | StopKind::Closed) => {
                        Err(stop)
                    }
                    Err(stop) if stop.kind == StopKind::Unexercised => {
                        self.walk.verdicts.give("term.4", Err(Stop::wrong(stop)))
                    }
                    output => self.walk.verdicts.give(
                        "term.4",
                        output.map(|_| "held in every walk".to_owned()).map_err(Stop::timed),
                    ),
                };
            }
            Deed::TerminalExit => self.terminal(slot)?.let_go(),
            _ => {
                let (rule, method) = match deed {
                    Deed::TerminalKill => ("term.7", method::v1::KILL_TERMINAL),
                    _ => ("term.8", method::v1::RELEASE_TERMINAL),
                };
                // The spec does not say what becomes of a wait for a terminal that is released.
                let waits = self
                    .open
                    .iter_mut()
                    .filter(|it| it.expect == Expect::Exit(slot) && deed == Deed::TerminalRelease);
                waits.for_each(|it| it.expect = Expect::Any);
                let answer = self.ask(slot, method).await?;
                self.judge(
                    rule,
                    answer.error_code().map(|_| format!("{method} to be served")),
                    &answer,
                )?;
                self.terminals[slot]
                    .take_if(|_| deed == Deed::TerminalRelease)
                    .iter()
                    .for_each(Terminal::let_go);
            }
        }
        self.collect(|it| it.expect == Expect::Exit(slot)).await
    }

    /// Ends the commands, waits for every answer, and releases the terminals.
    pub async fn release_all(&mut self) -> Result<(), Stop> {
        self.terminals.iter().flatten().for_each(Terminal::let_go);
        self.collect(|_| true).await?;
        for terminal in std::mem::take(&mut self.terminals).into_iter().flatten() {
            terminal.conclude(Ok(String::new())).await?;
        }
        Ok(())
    }
}
