//! Frames over stdio, Streamable HTTP and WebSocket, in both roles.
