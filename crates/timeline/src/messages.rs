//! The gist of each kind of message, in either version. A message may be malformed in any way.

use interop_protocol::{content, method};
use serde_json::Value;

use crate::wording::{NAME_CHARS, counted, cut, items, joined, members, plain};
use crate::{Entry, Kind};

/// The name and version that a side gives in its part of a handshake.
pub fn peer_name(greeting: &Value) -> String {
    let info = ["info", "agentInfo", "clientInfo"].into_iter().find_map(|key| greeting.get(key));
    let info = info.unwrap_or(&Value::Null);
    cut(&joined([plain(&info["name"]), plain(&info["version"])], " "), NAME_CHARS)
}

pub fn call(name: &str, params: &Value) -> String {
    let field = |key| plain(&params[key]);
    match name {
        method::INITIALIZE => greeting(params),
        method::NEW_SESSION | method::v1::LOAD | method::RESUME => {
            let servers = items(&params["mcpServers"]).count() as u64;
            let servers = (servers > 0).then(|| counted(servers, "MCP server"));
            joined([field("sessionId"), field("cwd")].into_iter().chain(servers), ", ")
        }
        method::PROMPT => joined(items(&params["prompt"]).map(block), " "),
        method::SET_OPTION => format!("{} = {}", field("configId"), field("value")),
        method::REQUEST_PERMISSION => {
            let tool = params.get("toolCall").unwrap_or(&params["subject"]["toolCall"]);
            let about = [&params["title"], &tool["title"], &tool["toolCallId"]];
            let about = about.into_iter().find(|it| it.is_string()).map(plain).unwrap_or_default();
            let options = items(&params["options"]).map(|option| plain(&option["optionId"]));
            format!("{about} [{}]", joined(options, ", "))
        }
        method::v1::READ_FILE | method::v1::WRITE_FILE => field("path"),
        method::v1::CREATE_TERMINAL => {
            joined([field("command")].into_iter().chain(items(&params["args"]).map(plain)), " ")
        }
        method::ELICIT => field("message"),
        _ => members(params),
    }
}

pub fn result(name: &str, result: &Value) -> String {
    let outcome = &result["outcome"];
    let gist = match name {
        method::INITIALIZE => greeting(result),
        method::NEW_SESSION => plain(&result["sessionId"]),
        method::PROMPT => plain(&result["stopReason"]),
        method::LIST => counted(items(&result["sessions"]).count() as u64, "session"),
        method::SET_OPTION => options(result),
        method::REQUEST_PERMISSION => {
            joined([plain(&outcome["outcome"]), plain(&outcome["optionId"])], " ")
        }
        _ => String::new(),
    };
    if gist.is_empty() { members(result) } else { gist }
}

pub fn error(error: &Value) -> String {
    if !error.is_object() {
        return plain(error);
    }
    let head = joined([plain(&error["code"]), plain(&error["message"])], " ");
    joined([head, members(&error["data"])], "; ")
}

/// An update that is not about a tool call.
pub fn update(kind: &str, update: &Value) -> Entry {
    let field = |key| plain(&update[key]);
    if let Some((chunk, blocks)) = content::blocks_in(update) {
        let text = blocks.iter().map(block).collect::<String>();
        return Entry {
            chunk_of: (chunk == kind).then(|| field("messageId")),
            ..Entry::new(text_kind(chunk), kind, text)
        };
    }
    let detail = match kind {
        "plan" | "plan_update" => {
            let step = |it: &Value| format!("[{}] {}", plain(&it["status"]), plain(&it["content"]));
            joined(items(&update.get("plan").unwrap_or(update)["entries"]).map(step), "; ")
        }
        "available_commands_update" => {
            let name = |command: &Value| format!("/{}", plain(&command["name"]));
            joined(items(&update["availableCommands"]).map(name), " ")
        }
        "config_option_update" => options(update),
        "usage_update" => format!("{} of {} tokens", field("used"), field("size")),
        "state_update" => {
            joined([field("state"), field("stopReason"), error(&update["error"])], ", ")
        }
        _ => String::new(),
    };
    let sort = if update["stopReason"] == "error" { Kind::Error } else { Kind::Update };
    Entry::new(
        sort,
        cut(kind, NAME_CHARS),
        if detail.is_empty() { members(update) } else { detail },
    )
}

pub fn text_kind(chunk: &str) -> Kind {
    if chunk == "agent_thought_chunk" { Kind::Thought } else { Kind::Text }
}

/// What an update adds to a tool call, beside its title and status.
pub fn tool_news(update: &Value) -> String {
    let content = &update["content"];
    let item = |item: &Value| match item["type"].as_str() {
        Some("content") => block(&item["content"]),
        Some("diff") => {
            let paths = [item].into_iter().chain(items(&item["changes"]));
            format!("diff of {}", joined(paths.map(|it| plain(&it["path"])), ", "))
        }
        _ => members(item),
    };
    let content = items(content).chain(content.is_object().then_some(content)).map(item);
    let news = joined(content, "; ");
    let others = [&update["rawOutput"], &update["rawInput"]].into_iter().map(members);
    [news].into_iter().chain(others).find(|it| !it.is_empty()).unwrap_or_default()
}

fn greeting(part: &Value) -> String {
    joined([peer_name(part), format!("version {}", plain(&part["protocolVersion"]))], ", ")
}

fn options(holder: &Value) -> String {
    let option = |it: &Value| {
        let id = it.get("configId").unwrap_or(&it["id"]);
        format!("{} = {}", plain(id), plain(&it["currentValue"]))
    };
    joined(items(&holder["configOptions"]).map(option), ", ")
}

/// All of a block's text, or what else it is.
fn block(block: &Value) -> String {
    if let Some(text) = block["text"].as_str() {
        return text.to_owned();
    }
    let about = [&block["type"], &block["mimeType"], &block["uri"], &block["resource"]["uri"]];
    format!("[{}]", joined(about.map(plain), " "))
}
