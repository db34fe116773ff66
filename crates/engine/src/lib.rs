//! Concurrent test cases over a JSON-RPC peer.
