//! The scenarios of a transport backend.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use interop_engine::{CaseResult, Stop};
use serde_json::json;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::{Case, PATIENCE, case};
use crate::plugin::Plugin;
use crate::protocol::{FLAG, LIST, NO_PARAMS, TEXT, TIME};

const RETRY: Duration = Duration::from_millis(25);

/// Those that start it run alone, as it may take more than the port that it is given.
pub(super) fn cases() -> Vec<Case> {
    vec![
        case("start-shutdown", start_shutdown).last(),
        case("schema-health", schema_health),
        case("serve-and-accept", serve).last(),
    ]
}

async fn start(plugin: &Plugin) -> Result<SocketAddr, Stop> {
    let address = plugin.mocks.free_address()?;
    let folder = plugin.mocks.folder();
    let params = json!({
        "control_socket_path": folder.join("control.sock").to_string_lossy(),
        "project_root": folder.to_string_lossy(),
        "bind_addr": address.to_string(),
    });
    let members = [("result.bound_addr", TEXT), ("result.started_at", TIME)];
    plugin.ask("transport/start", params, &members).await.map(|_| address)
}

async fn start_shutdown(plugin: Arc<Plugin>) -> CaseResult {
    start(&plugin).await?;
    plugin.ask("transport/shutdown", NO_PARAMS, &[]).await?;
    Ok("the transport started and shut down".to_owned())
}

async fn schema_health(plugin: Arc<Plugin>) -> CaseResult {
    let members = [
        ("result.kinds", LIST),
        ("result.supports_streaming", FLAG),
        ("result.supports_websocket", FLAG),
    ];
    plugin.ask("transport/schema", json!({}), &members).await?;
    plugin.ask("health/check", NO_PARAMS, &[]).await?;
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
