//! The cases about what only version 1 has: the client's files and terminals.

pub mod files;
pub(in crate::client) mod script;
pub mod shapes;
pub mod terminals;
