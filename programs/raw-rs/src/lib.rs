//! Drives agents and clients with raw JSON-RPC frames.
