//! The error codes that ACP adds to those of JSON-RPC.

/// The agent wants a login first.
pub const AUTH_REQUIRED: i64 = -32000;
/// No such session, file or terminal.
pub const NOT_FOUND: i64 = -32002;
/// The request is no longer wanted.
pub const CANCELLED: i64 = -32800;
/// The agent has no version at or below the one that was asked for.
pub const UNSUPPORTED_VERSION: i64 = -32022;
