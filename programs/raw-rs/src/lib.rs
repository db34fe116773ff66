//! Drives agents and clients with raw JSON-RPC frames.

pub mod faulty;
