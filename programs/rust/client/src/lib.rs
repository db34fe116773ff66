//! The reference ACP client.
