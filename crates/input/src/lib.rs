//! Reads the files that users write, and says where they are wrong.
//!
//! [`read_json`] turns a file into a type. When a value can be checked only later, keep the
//! [`Document`] and report through a [`Place`] in it, which finds the line and column. A file
//! whose name ends in `.yaml` or `.yml` is read as YAML, with the same kind of errors.

mod document;
mod erased;
mod flags;
mod folder;
mod names;
mod short;
mod variables;
mod yaml;

pub use document::{Document, InputError, MAX_FILE_BYTES, Place, read_json, read_text};
pub use flags::{seconds, variable};
pub use folder::documents_at;
pub use names::{nearest, unknown};
pub use short::ShortOr;
pub use variables::{fill, fill_text, variables_in};

/// The JSON Schema of a file format, in the draft that editors know best.
pub fn schema_of<T: schemars::JsonSchema>() -> serde_json::Value {
    let settings = schemars::generate::SchemaSettings::draft07();
    settings.into_generator().into_root_schema_for::<T>().into()
}
