//! The cases about what only version 1 has: the client's files and terminals.

pub mod files;
mod script;
pub mod shapes;
pub mod terminals;
