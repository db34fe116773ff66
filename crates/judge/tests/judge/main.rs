//! Tests of the judge through its public interface.

mod cases;
mod docs;
mod properties;
mod results;
mod script;
