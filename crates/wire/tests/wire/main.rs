//! The transports, over real sockets, pipes and processes.

mod child;
mod every_transport;
mod http_client;
mod http_server;
mod support;
mod tls;
