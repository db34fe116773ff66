//! Verdicts on any ACP agent or client.
