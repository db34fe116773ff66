//! What the client sent of its own accord in the plain turn, and no schema forbids.

use interop_engine::{CaseResult, Stop};

use crate::client::lane::Context;

const FOLLOWED: [&str; 4] = ["file", "http", "https", "data"];

pub async fn links(cx: Context) -> CaseResult {
    let prompt = cx.lane.subject.usual().map(|it| &it.prompt);
    let blocks = prompt.and_then(|it| it["params"]["prompt"].as_array()).into_iter().flatten();
    let links = blocks.filter(|block| block["type"] == "resource_link");
    let schemes: Vec<_> = links
        .filter_map(|link| Some(link["uri"].as_str()?.split_once("://")?.0.to_lowercase()))
        .collect();
    match prompt.zip(schemes.iter().find(|it| !FOLLOWED.contains(&it.as_str()))) {
        _ if schemes.is_empty() => Err(Stop::unexercised("the client's prompt had no link")),
        Some((prompt, scheme)) => {
            let detail =
                format!("its prompt has a link with the scheme {scheme:?}, and not the content");
            Err(Stop::wrong(detail).showing(prompt).at("uri"))
        }
        None => Ok("linked only to files and to the web".to_owned()),
    }
}

pub async fn model(cx: Context) -> CaseResult {
    let Some((agent, _)) = cx.lane.subject.plain.get() else {
        return Err(Stop::unexercised("not yet known"));
    };
    let received = agent.received.borrow();
    match &received.set_model {
        Some(call) => Err(Stop::wanted("`session/set_config_option` for the option `model`", call)),
        None if received.has_set_option => {
            Ok("changed a config option by its own method".to_owned())
        }
        None => Err(Stop::unexercised("the client chose no model")),
    }
}
