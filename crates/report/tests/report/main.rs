//! The stored format, and what is made from it.

mod areas;
mod compare;
mod conversation;
mod page;
mod tools;

use std::fs;

use interop_report::{Outputs, Report};
use serde_json::Value;

/// Every field, as format 1 stores it. Later versions must still open this file.
const FORMAT_1: &str = include_str!("format-1.json");

fn sample() -> Report {
    serde_json::from_str(FORMAT_1).unwrap()
}

fn html(report: &Report) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    Outputs { html: Some(file.path().to_owned()), ..Outputs::default() }.write(report).unwrap();
    fs::read_to_string(file).unwrap()
}

#[test]
fn format_1_is_read_whole_and_written_back_the_same() {
    let stored: Value = serde_json::from_str(FORMAT_1).unwrap();
    assert_eq!(serde_json::to_value(sample()).unwrap(), stored);
}

#[test]
fn fields_that_a_later_version_adds_are_passed_over() {
    let later = FORMAT_1.replace(r#""status":"#, r#""added": [1], "status":"#);
    assert_eq!(serde_json::from_str::<Report>(&later).unwrap(), sample());
}
