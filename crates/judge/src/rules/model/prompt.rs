//! Whether what the client sent has reached the model.

use interop_transcript::{Masker, ModelRequest, ModelRole};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::without_spaces;
use crate::json::Json;
use crate::ledger::BreachKind;
use crate::review::Review;
use crate::state::{ModelTurn, Wanted};

/// This much of an attachment's base64 tells it from any other text.
const DATA_CHARS: usize = 32;
/// A shorter text may well be in a request twice.
const TELLING_BYTES: usize = 20;

const EMBEDDED_TEXT: &str = "an embedded text";
const SOURCE: &str = "the name of an embedded text";

impl ModelTurn {
    pub(super) fn look_for_prompt(&mut self, request: &ModelRequest) {
        let texts = request.history.iter().map(|part| &part.text).chain([&request.instructions]);
        let all: String = texts.map(|text| without_spaces(text)).collect();
        if self.requests.is_empty() {
            let prompt: Option<Value> =
                self.prompt.as_ref().and_then(|it| serde_json::from_slice(&it.text).ok());
            let blocks =
                || prompt.iter().flat_map(|it| it["params"]["prompt"].as_array()).flatten();
            self.missing = blocks()
                .filter_map(Wanted::of)
                .chain(blocks().filter_map(Wanted::source_of))
                .collect();
            self.misplaced = misplaced(&self.missing, request);
        }
        let latest = request.latest();
        let mut attachments = latest.iter().filter(|it| it.role == ModelRole::Attachment).count();
        let has_any = attachments > 0;
        let remarks = latest.iter().filter(|it| it.role == ModelRole::User);
        let remarks: String = remarks.map(|it| it.text.to_lowercase()).collect();
        self.missing.retain(|wanted| {
            let is_attached = wanted.medium.is_some() && attachments > 0;
            attachments -= usize::from(is_attached);
            let is_remarked_on =
                !has_any && wanted.medium.as_ref().is_some_and(|it| remarks.contains(it));
            !(request.cut
                || is_attached
                || is_remarked_on
                || wanted.signs.iter().any(|it| all.contains(it)))
        });
    }

    pub(super) fn check_prompt_arrived(&self, r: &mut Review, at: Json) {
        let Some(prompt) = &self.prompt else { return };
        let is_told = self.has_told_of_omission || self.has_own_words();
        let lacks_text = self.missing.iter().any(|it| it.what == EMBEDDED_TEXT);
        let counts = |it: &&Wanted| it.is_text || !(is_told || lacks_text && it.what == SOURCE);
        for wanted in self.missing.iter().filter(counts) {
            let rule = if wanted.is_text { "model.1" } else { "model.2" };
            let detail = || format!("{} of the prompt did not reach the model", wanted.what);
            r.breach_after(BreachKind::about(rule, wanted.what), prompt, at, detail);
        }
        match self.misplaced {
            Some(flaw) => r.breach_after("model.1", prompt, at, || flaw.into()),
            None => r.held("model.1"),
        }
        if self.has_attachment {
            r.held("model.2");
        }
    }
}

impl Wanted {
    /// The file that an embedded text is from.
    fn source_of(block: &Value) -> Option<Self> {
        let uri = &block["resource"]["uri"];
        let name = file_name(uri).filter(|_| {
            block["resource"]["text"].is_string()
                && uri.as_str().is_some_and(|it| it.starts_with("file:"))
        })?;
        let signs = vec![name, uri.as_str()?.to_owned()];
        Self::of(block).map(|_| Self { what: SOURCE, is_text: false, signs, medium: None })
    }

    fn of(block: &Value) -> Option<Self> {
        let audience = block["annotations"]["audience"].as_array();
        if audience.is_some_and(|all| !all.iter().any(|it| it == "assistant")) {
            return None;
        }
        let resource = &block["resource"];
        let text = |value: &Value| value.as_str().map(without_spaces);
        let start = |data: &Value| data.as_str().map(|it| it.chars().take(DATA_CHARS).collect());
        let (what, signs, medium) = match block["type"].as_str()? {
            "text" => ("a text", vec![text(&block["text"])], None),
            "image" => {
                ("an image", vec![start(&block["data"]), file_name(&block["uri"])], Some("image"))
            }
            "audio" => ("a sound", vec![start(&block["data"])], Some("audio")),
            "resource_link" => (
                "a link",
                vec![text(&block["uri"]), file_name(&block["uri"]), text(&block["name"])],
                None,
            ),
            // An editor embeds a text because the file on the disk may not have it.
            "resource" if resource["text"].is_string() => {
                (EMBEDDED_TEXT, vec![text(&resource["text"])], None)
            }
            "resource" => {
                let signs = vec![
                    start(&resource["blob"]),
                    text(&resource["uri"]),
                    file_name(&resource["uri"]),
                ];
                ("an embedded file", signs, Some(resource["mimeType"].as_str().unwrap_or("binary")))
            }
            _ => return None,
        };
        let signs: Vec<String> = signs.into_iter().flatten().collect();
        let wanted = Self {
            what,
            is_text: block["type"] == "text",
            signs,
            medium: medium.map(str::to_owned),
        };
        (!wanted.signs.iter().any(|it| it.contains(Masker::PREFIX))).then_some(wanted)
    }
}

/// Whether a message or notice of the agent's own is about a part of the prompt.
pub(super) fn tells_of_omission(update: Json) -> bool {
    const WORDS: [&str; 8] =
        ["image", "audio", "attach", "link", "resource", "file", "support", "omit"];
    let is_shown = ["agent_message_chunk", "agent_message", "notice"]
        .iter()
        .any(|kind| update.get("sessionUpdate").is(kind));
    let content = update.get("content");
    let texts =
        content.items().chain([content]).map(|it| it.get("text")).chain([update.get("title")]);
    let text: String = texts.filter(|_| is_shown).map(|it| it.text().to_lowercase()).collect();
    WORDS.iter().any(|word| text.contains(word))
}

fn file_name(uri: &Value) -> Option<String> {
    let path = uri.as_str()?.split(['#', '?']).next()?;
    let name = path.rsplit(['/', '\\']).find(|part| !part.is_empty())?;
    Some(without_spaces(&percent_decode_str(name).decode_utf8_lossy()))
}

fn misplaced(blocks: &[Wanted], request: &ModelRequest) -> Option<&'static str> {
    let parts = request.latest().iter().filter(|it| it.role == ModelRole::User);
    let parts: Vec<_> = parts.map(|it| without_spaces(&it.text)).collect();
    let texts = blocks.iter().filter(|it| it.is_text).flat_map(|it| &it.signs);
    let texts: Vec<_> = texts.filter(|it| it.len() >= TELLING_BYTES).collect();
    let all = parts.concat();
    // An agent may quote the prompt in a reminder of its own.
    if texts.iter().any(|text| {
        parts.iter().filter(|part| part == text).count() > 1 || all.contains(&text.repeat(2))
    }) {
        return Some("a text of the prompt reached the model twice");
    }
    let is_in_order = texts.iter().filter_map(|text| all.rfind(*text)).is_sorted();
    (!is_in_order).then_some("the texts of the prompt reached the model in another order")
}
