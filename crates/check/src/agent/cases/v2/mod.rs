//! The cases about what version 2 has added.

pub mod background;
pub mod prompts;
pub mod refusals;
pub mod replay;
pub mod versions;
pub mod work;
