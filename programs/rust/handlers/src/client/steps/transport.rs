//! The steps that need connections of their own.

use std::process::Stdio;

use agent_client_protocol::ByteStreams;
use agent_client_protocol::v1::schema::{
    ClientCapabilities, InitializeRequest, LoadSessionRequest,
};
use futures::FutureExt;
use interop_contract::fixtures;
use interop_process::Tree;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use super::Stage;
use crate::client::connection::Connection;
use crate::client::failure::{Failure, PROMPTLY, Verdict};
use crate::client::session::Session;
use crate::message::typed;

pub async fn reconnect(stage: &Stage<'_>) -> Verdict {
    let first = Connection::open(stage.host).await?;
    let (session, _) = Session::create(&first, &stage.host.dir).await?;
    session.turn("before reconnect").await?;
    let id = session.id;
    first.close().await?;

    let second = Connection::open(stage.host).await?;
    second.call(LoadSessionRequest::new(id.clone(), &stage.host.dir)).await?;
    Session { agent: &second, id }.turn("after reconnect").await?;
    second.close().await?;
    Ok("the session went on over a new connection".into())
}

/// Starts the agent without the connector, which would stop one that lingers and so hide the fault.
pub async fn eof_exit(stage: &Stage<'_>) -> Verdict {
    let mut command = stage.host.options.agent_command().ok_or("this step needs stdio")?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut agent = Tree::spawn(command)?;
    let (input, output) = agent.stdin.take().zip(agent.stdout.take()).ok_or("no pipes")?;
    let pipes = ByteStreams::new(input.compat_write(), output.compat());
    let request: InitializeRequest = typed(&fixtures().initialize_request(stage.host.language));
    let request = request.client_capabilities(ClientCapabilities::new());
    let connection =
        Connection::open_with(stage.host, 1, request, |client| client.run(pipes).boxed());
    // An agent that has already gone is no fault here.
    let _ = connection.await?.close().await;
    match tokio::time::timeout(PROMPTLY, agent.wait()).await {
        Ok(status) => Ok(status?.to_string()),
        Err(_) => Err(Failure::Other(format!("no exit on EOF within {PROMPTLY:?}"))),
    }
}
