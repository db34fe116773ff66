//! The person who operates the client under `--manual`: what they are told, and what they type.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use interop_engine::Stop;
use interop_report::{notice, shortened};
use tokio::sync::broadcast;

use crate::lock;

/// How long a person gets to start the agent, type a prompt, or answer a dialog or a question.
pub(super) const PATIENCE: Duration = Duration::from_secs(600);
/// A wait that is over sooner is not worth a line.
const UNNOTICED: Duration = Duration::from_millis(700);
const FINDING_CHARS: usize = 200;

pub(super) struct Person {
    /// The lines that they type. Only a wait that is under way gets one.
    typed: broadcast::WeakSender<String>,
    /// They have skipped the prompt of this step, and so all its cases.
    pub skips_step: AtomicBool,
    /// They have seen the agent's first answer on their screen.
    pub sees_text: AtomicBool,
    told: Mutex<HashSet<String>>,
}

impl Person {
    pub fn new() -> Self {
        let lines = broadcast::Sender::new(16);
        let typed = lines.downgrade();
        // A read of the terminal cannot be cancelled, so it must not hold up the runtime's end.
        std::thread::spawn(move || {
            io::stdin().lines().map_while(Result::ok).for_each(|line| drop(lines.send(line)));
        });
        let (skips_step, sees_text, told) = Default::default();
        Self { typed, skips_step, sees_text, told }
    }

    pub fn say(&self, line: &str) {
        notice(line);
    }

    pub fn begin_step(&self, number: usize, count: usize, title: &str) {
        self.skips_step.store(false, Ordering::Relaxed);
        self.say("");
        self.say(&format!("{number} of {count}: {title}"));
    }

    /// Shows those of these findings that are new.
    pub fn tell(&self, findings: Vec<String>) {
        for line in findings.into_iter().filter(|line| lock(&self.told).insert(line.clone())) {
            self.say(&format!("  {}", shortened(&line, FINDING_CHARS)));
        }
    }

    /// Waits for `work`, unless they skip it. If it takes a while, they are told `what` it is.
    pub async fn wait<T>(&self, what: &str, work: impl Future<Output = T>) -> Result<T, Stop> {
        let skip = async {
            tokio::time::sleep(UNNOTICED).await;
            self.reply_to(&format!("  Waiting for {what}. Enter skips.")).await
        };
        tokio::select! {
            biased;
            done = work => Ok(done),
            Some(_) = skip => Err(Stop::unexercised(format!("the wait for {what} was skipped"))),
        }
    }

    /// Their answer about what is on the screen. `None` if they skip it, or have no terminal.
    pub async fn confirms(&self, question: &str) -> Option<bool> {
        io::stdin().is_terminal().then_some(())?;
        let question = format!("  {question} [y/n, or Enter to skip]");
        loop {
            let line = tokio::time::timeout(PATIENCE, self.reply_to(&question)).await.ok()??;
            match &*line.trim().to_lowercase() {
                "y" | "yes" => return Some(true),
                "n" | "no" => return Some(false),
                "" => return None,
                _ => {}
            }
        }
    }

    /// The first line that they type after this one is shown. `None` at the end of the input.
    async fn reply_to(&self, line: &str) -> Option<String> {
        let typed = self.typed.upgrade().map(|lines| lines.subscribe());
        self.say(line);
        typed?.recv().await.ok()
    }
}
