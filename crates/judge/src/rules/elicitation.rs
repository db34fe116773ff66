//! Elicitations: their modes, their forms, and the ids of those that open a URL.

use interop_protocol::Capability;
use interop_transcript::{is_secret_name, login_in_url};

use crate::capabilities::Capabilities;
use crate::json::Json;
use crate::message::{Call, Reply};
use crate::review::Review;
use crate::state::Elicitations;

impl Elicitations {
    pub(super) fn create(&mut self, r: &mut Review, call: Call, capabilities: &Capabilities) {
        let mode = call.params.get("mode");

        match &*mode.text() {
            "form" => {
                r.gate("elicit.1", capabilities, Capability::Form, mode);
                for (name, field) in call.params.get("requestedSchema").get("properties").members()
                {
                    let kind = field.get("type");
                    r.check("elicit.2", !kind.is("object"), kind, || "a field is an object".into());
                    let is_typed = kind.is("string")
                        && !field.get("enum").exists()
                        && !field.get("oneOf").exists();
                    let detail = || format!("the form asks for {name:?}");
                    r.check("elicit.10", !(is_typed && is_secret_name(&name)), field, detail);
                }
            }
            "url" => {
                r.gate("elicit.1", capabilities, Capability::Url, mode);
                let url = call.params.get("url");
                let login = login_in_url(&url.text());
                let detail = || format!("the URL holds {}", login.as_deref().unwrap_or_default());
                r.check("elicit.11", login.is_none(), url, detail);
                let id = call.params.get("elicitationId");
                let is_free = self.urls.insert(id.text(), true) != Some(true);
                r.check("elicit.4", is_free, id, || format!("an open elicitation has the id {id}"));
            }
            // A custom mode is advertised in `_meta`, in a way that only its users know.
            _ => r.gate("elicit.1", capabilities, Capability::Elicitation, mode),
        }
    }

    pub(super) fn complete(&mut self, r: &mut Review, call: Call, has_gaps: bool) {
        let at = call.params.get("elicitationId");
        // On HTTP it may overtake its request, which travels on the session's stream.
        let is_unsure = has_gaps || call.stream.is_some();
        if !self.urls.may_have(&at.text()) && !is_unsure {
            r.breach("elicit.4", at, || format!("no elicitation had the id {at}"));
        }
        self.close(at);
    }

    pub(super) fn answered(&mut self, r: &mut Review, call: Call, reply: Reply) {
        self.close(call.params.get("elicitationId"));
        let (action, content) = (reply.result.get("action"), reply.result.get("content"));
        r.check_word("elicit.5", action, &["accept", "decline", "cancel"]);
        if action.is("accept") && call.params.get("mode").is("form") && content.is_set() {
            check_content(r, call.params.get("requestedSchema"), content);
        }
    }

    fn close(&mut self, id: Json) {
        if let Some(is_pending) = self.urls.get_mut(&id.text()) {
            *is_pending = false;
        }
    }
}

/// The form's schema is the agent's, and a full validator would run its patterns and follow its
/// references. Presence, types and choices are checked here instead.
fn check_content(r: &mut Review, schema: Json, content: Json) {
    /// Lookups are linear, and no person fills in a longer form.
    const MAX_FIELDS: usize = 256;
    for name in schema.get("required").items().take(MAX_FIELDS) {
        let at = content.get(&name.text());
        r.check("elicit.6", at.exists(), at, || format!("the required field {name} is missing"));
    }
    for (name, value) in content.members().take(MAX_FIELDS) {
        let field = schema.get("properties").get(&name);
        let titled = field.get("oneOf").items().map(|choice| choice.get("const"));
        let mut choices = field.get("enum").items().chain(titled).peekable();
        let fits = match &*field.get("type").text() {
            "string" => value.str().is_some_and(|text| {
                choices.peek().is_none() || choices.any(|choice| choice.is(&text))
            }),
            "number" => value.number().is_some(),
            "integer" => value.int().is_some(),
            "boolean" => value.bool().is_some(),
            "array" => value.is_array(),
            _ => true,
        };
        r.check("elicit.6", fits, value, || format!("{value} does not fit the field {field}"));
    }
}
