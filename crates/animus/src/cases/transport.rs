//! The scenarios of a transport backend.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use interop_engine::{CaseResult, Stop};
use serde_json::json;
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};

use super::{Case, PATIENCE, case};
use crate::plugin::Plugin;
use crate::protocol::{FLAG, LIST, TEXT};

const RETRY: Duration = Duration::from_millis(25);

/// Those that take a port run alone, so that two cannot be given the same.
pub(super) fn cases() -> Vec<Case> {
    vec![
        case("start-shutdown", start_shutdown).last(),
        case("schema-health", schema_health),
        case("serve-and-accept", serve).last(),
    ]
}

/// The socket never listens, so a process that is forked meanwhile cannot keep the port from use.
fn free_address() -> io::Result<SocketAddr> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    socket.local_addr()
}

async fn start(plugin: &Plugin) -> Result<SocketAddr, Stop> {
    let address =
        free_address().map_err(|error| Stop::blocked(format!("no free port: {error}")))?;
    let folder = plugin.mocks.folder();
    let params = json!({
        "control_socket_path": folder.join("control.sock").to_string_lossy(),
        "project_root": folder.to_string_lossy(),
        "bind_addr": address.to_string(),
    });
    let members = [("result.bound_addr", TEXT), ("result.started_at", TEXT)];
    plugin.ask("transport/start", params, &members).await.map(|_| address)
}

async fn start_shutdown(plugin: Arc<Plugin>) -> CaseResult {
    start(&plugin).await?;
    plugin.ask("transport/shutdown", json!({}), &[]).await?;
    Ok("the transport started and shut down".to_owned())
}

async fn schema_health(plugin: Arc<Plugin>) -> CaseResult {
    let members = [
        ("result.kinds", LIST),
        ("result.supports_streaming", FLAG),
        ("result.supports_websocket", FLAG),
    ];
    plugin.ask("transport/schema", json!({}), &members).await?;
    plugin.ask("health/check", json!({}), &[]).await?;
    Ok("the schema is sound".to_owned())
}

async fn serve(plugin: Arc<Plugin>) -> CaseResult {
    let address = start(&plugin).await?;
    let connecting = async {
        while TcpStream::connect(address).await.is_err() {
            sleep(RETRY).await;
        }
    };
    let connected = timeout(PATIENCE, connecting).await;
    connected
        .map_err(|_| Stop::timeout(format_args!("{address} to accept a connection"), PATIENCE))?;
    Ok("the port accepted a connection".to_owned())
}
