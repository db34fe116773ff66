//! Reads the files that users write, and says where they are wrong.
//!
//! [`read_json`] turns a file into a type. When a value can be checked only later, keep the
//! [`Document`] and report through a [`Place`] in it, which finds the line and column.

mod document;
mod flags;
mod names;

pub use document::{Document, InputError, MAX_FILE_BYTES, Place, read_json, read_text};
pub use flags::{seconds, variable};
pub use names::{nearest, unknown};
