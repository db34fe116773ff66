//! The reference ACP agent.
