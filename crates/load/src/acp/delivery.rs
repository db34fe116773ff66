//! What a client asks, and whether the message chunks that come are the ones due to it.

use std::fmt::Write;

use interop_report::shortened;

use super::message::Update;
use crate::{Fault, FaultKind};

const ECHO: &str = "echo: ";
const GREETING: &str = "hi";

/// What is sent, and what is known of the reply.
#[derive(Debug, Clone)]
pub enum Prompt {
    /// Each prompt names its client and turn, and must come back as the kit's agents echo it.
    Numbered,
    /// The same text each time.
    Text {
        /// The text.
        text: String,
        /// How many message chunks each turn has, if that is known.
        chunks: Option<u64>,
    },
}

impl Prompt {
    /// The prompt for the user's choices. Only an agent that `echoes` gets numbers.
    pub(crate) fn choose(text: Option<&str>, chunks: Option<u64>, echoes: bool) -> Self {
        match (text, chunks) {
            (None, None) if echoes => Self::Numbered,
            _ => Self::Text { text: text.unwrap_or(GREETING).to_owned(), chunks },
        }
    }
}

/// The chunks that one client's latest turn is owed.
#[derive(Debug, Default)]
pub(super) enum Owed {
    #[default]
    Unknown,
    Chunks {
        due: u64,
        seen: u64,
    },
    Echo {
        due: String,
        seen: usize,
    },
}

impl Owed {
    /// Expects the echo of a numbered prompt, and returns that prompt.
    pub fn echo(&mut self, client: u32, turn: u64) -> &str {
        let mut due = match std::mem::take(self) {
            Self::Echo { due, .. } => due,
            _ => String::new(),
        };
        due.clear();
        let _ = write!(due, "{ECHO}{GREETING} {client}.{turn};");
        *self = Self::Echo { due, seen: 0 };
        if let Self::Echo { due, .. } = self { &due[ECHO.len()..] } else { unreachable!() }
    }

    pub fn take(&mut self, chunk: &Update<'_>) -> Result<(), Fault> {
        match self {
            Self::Unknown => {}
            Self::Chunks { due, seen } if seen == due => {
                let detail = format!("a turn had more than {due} message chunks");
                return Err(FaultKind::Duplicated.because(detail));
            }
            Self::Chunks { seen, .. } => *seen += 1,
            Self::Echo { due, seen } => *seen += continues(due, *seen, &chunk.text())?,
        }
        Ok(())
    }

    pub fn is_settled(&self) -> bool {
        match self {
            Self::Unknown => true,
            Self::Chunks { due, seen } => seen == due,
            Self::Echo { due, seen } => *seen == due.len(),
        }
    }

    /// The fault of a turn that was answered and is not settled.
    pub fn loss(&self) -> Fault {
        FaultKind::Lost.because(match self {
            Self::Chunks { due, seen } => format!("a turn had {seen} of {due} message chunks"),
            Self::Echo { due, seen } => format!("a turn ended without {:?}", &due[*seen..]),
            Self::Unknown => unreachable!("it is always settled"),
        })
    }
}

/// The length of `text`, if it is what follows the `seen` bytes of `due`.
fn continues(due: &str, seen: usize, text: &str) -> Result<usize, Fault> {
    let (had, rest) = due.split_at(seen);
    if rest.starts_with(text) {
        return Ok(text.len());
    }
    let kind = match (numbers(text), numbers(due)) {
        (Some((theirs, _)), Some((ours, _))) if theirs != ours => FaultKind::Misrouted,
        (Some((_, earlier)), Some((_, now))) if earlier < now => FaultKind::Duplicated,
        _ if had.contains(text) => FaultKind::Duplicated,
        _ if rest.contains(text) => FaultKind::Lost,
        _ => FaultKind::Garbled,
    };
    Err(kind.because(format!("after {had:?} of the reply {due:?} came {:?}", shortened(text, 80))))
}

/// The client and turn of the numbered prompt that `text` quotes.
fn numbers(text: &str) -> Option<(u32, u64)> {
    let (client, turn) = text.split_once(GREETING)?.1.trim().strip_suffix(';')?.split_once('.')?;
    Some((client.parse().ok()?, turn.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_chunk_is_named_for_what_happened_to_it() {
        let due = "echo: hi 3.12;";
        for (seen, text, kind) in [
            (6, "hi 4.12;", FaultKind::Misrouted),
            (0, "hi 3.1;", FaultKind::Duplicated),
            (6, "echo: ", FaultKind::Duplicated),
            (14, "hi 3.12;", FaultKind::Duplicated),
            (0, "hi 3.12;", FaultKind::Lost),
            (6, "né", FaultKind::Garbled),
        ] {
            assert_eq!(continues(due, seen, text).unwrap_err().kind, kind, "{text}");
        }
    }

    #[test]
    fn a_reply_may_be_cut_anywhere() {
        let due = "echo: hi 3.12;";
        for cut in 0..=due.len() {
            assert_eq!(continues(due, 0, &due[..cut]), Ok(cut));
            assert_eq!(continues(due, cut, &due[cut..]), Ok(due.len() - cut));
        }
    }
}
