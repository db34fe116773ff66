//! Standard output, whose reader may leave early, as `head` does.

use std::io::{self, Write};

use crate::printable;

/// Prints text as it is.
pub fn print_text(text: impl AsRef<[u8]>) -> io::Result<()> {
    unless_closed(io::stdout().write_all(text.as_ref()))
}

/// Prints each as one [`printable`] line.
pub fn print_lines(lines: impl IntoIterator<Item = impl ToString>) -> io::Result<()> {
    let lines = lines.into_iter().map(|line| printable(&line.to_string()).into_owned() + "\n");
    print_text(lines.collect::<String>())
}

/// The outcome of a write, for which a closed pipe is no error.
pub(crate) fn unless_closed(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|it| if it.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(it) })
}
