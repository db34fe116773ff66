//! What a plugin prints when it is run with `--manifest`.

use interop_engine::Stop;
use interop_mock_model::Scripts;
use interop_wire::Connection;
use serde_json::Value;
use tokio::time::timeout;

use crate::plugin::{Launcher, with_last_words};
use crate::protocol::kinds_in;

const MAX_BYTES: usize = 16 << 20;
const REQUIRED: [&str; 5] = ["name", "version", "plugin_kind", "description", "protocol_version"];

/// The kinds in a sound manifest, the main one first.
pub(crate) async fn kinds(launcher: &Launcher) -> Result<Vec<String>, Stop> {
    let (mut connection, _mocks) = launcher.spawn("manifest", Scripts::USUAL, &["--manifest"])?;
    let limit = launcher.startup_timeout;
    let printed = timeout(limit, printed(&mut connection)).await;
    let printed = printed.unwrap_or_else(|_| Err(Stop::timeout("--manifest to exit", limit)));
    printed.and_then(|it| read(&it)).map_err(|stop| with_last_words(stop, &connection.link))
}

fn read(printed: &[u8]) -> Result<Vec<String>, Stop> {
    if printed.is_empty() {
        return Err(Stop::wrong("--manifest printed nothing"));
    }
    let manifest: Value = serde_json::from_slice(printed).map_err(|error| {
        Stop::wrong(format!("--manifest did not print one JSON object: {error}"))
    })?;
    if let Some(key) = REQUIRED.into_iter().find(|key| !manifest[key].is_string()) {
        return Err(Stop::wrong(format!("the manifest has no string `{key}`")));
    }
    let is_list = |it: &Value| it.as_array().is_some_and(|it| it.iter().all(Value::is_string));
    for (key, items) in [("capabilities", "method names"), ("plugin_kinds", "kinds")] {
        if !manifest.get(key).is_none_or(is_list) {
            return Err(Stop::wrong(format!("the manifest's `{key}` is no list of {items}")));
        }
    }
    Ok(kinds_in(&manifest))
}

async fn printed(connection: &mut Connection) -> Result<Vec<u8>, Stop> {
    connection.sender.finish();
    let mut printed = Vec::new();
    while let Some(line) = connection.receiver.recv().await {
        printed.extend_from_slice(&line.bytes);
        printed.push(b'\n');
        if printed.len() > MAX_BYTES {
            return Err(Stop::wrong(format!("--manifest printed over {} MiB", MAX_BYTES >> 20)));
        }
    }
    match connection.link.exited().await.and_then(|exit| exit.code) {
        Some(0) => Ok(printed),
        Some(code) => Err(Stop::wrong(format!("--manifest exited with code {code}, not 0"))),
        None => Err(Stop::wrong("--manifest was ended by a signal")),
    }
}
