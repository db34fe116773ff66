//! The probe that offers an upgrade to HTTP/2. It has a socket of its own, which is not recorded,
//! because our HTTP client cannot follow such an upgrade.

use std::time::Duration;

use interop_engine::{CaseResult, Stop, frames};
use interop_wire::http::Uri;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::target::initialize;
use crate::exchange::expect_status;

/// The client's preface, and its empty SETTINGS frame.
const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
/// Neither version compresses a body, so the answer shows by this member.
const ANSWER: &str = "\"protocolVersion\"";
const MAX_BYTES: u64 = 1 << 20;

pub async fn offer(url: &str, limit: Duration) -> CaseResult {
    let uri: Uri = url.parse().map_err(Stop::wrong)?;
    if uri.scheme_str() != Some("http") {
        return Ok("h2c is not offered over TLS".to_owned());
    }
    let exchange = tokio::time::timeout(limit, exchange(&uri)).await;
    let exchange = exchange.map_err(|_| Stop::timeout("the answer to initialize", limit))?;
    exchange.unwrap_or_else(|error| Err(Stop::wrong(format!("the connection broke: {error}"))))
}

async fn exchange(uri: &Uri) -> std::io::Result<CaseResult> {
    let address = format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80));
    let body = frames::request(&json!(1), "initialize", initialize()).bytes;
    let head = format!(
        "POST {} HTTP/1.1\r\nHost: {address}\r\nConnection: Upgrade, HTTP2-Settings\r\n\
         Upgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\nContent-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n",
        uri.path_and_query().map_or("/", |path| path.as_str()),
        body.len()
    );
    let (input, mut output) = TcpStream::connect(&address).await?.into_split();
    output.write_all(&[head.as_bytes(), &body].concat()).await?;

    let (mut input, mut line) = (BufReader::new(input.take(MAX_BYTES)), String::new());
    input.read_line(&mut line).await?;
    let Some(status) = line.split(' ').nth(1).and_then(|code| code.trim().parse().ok()) else {
        return Ok(Err(Stop::wrong(format!("wanted a status line, got {line:?}"))));
    };
    if let Err(stop) = expect_status(status, &[200, 101]) {
        return Ok(Err(stop));
    }
    let version = if status == 101 { "HTTP/2" } else { "HTTP/1.1" };
    if status == 101 {
        output.write_all(PREFACE).await?;
    }
    let mut rest = Vec::new();
    while input.read_buf(&mut rest).await? > 0 {
        if String::from_utf8_lossy(&rest).contains(ANSWER) {
            return Ok(Ok(format!("answered on {version}")));
        }
    }
    Ok(Err(Stop::wrong(format!("wanted a result on {version}, got the end of the connection"))))
}
