//! What the page shows of the agent that it drives, and how each message changes that.

use std::sync::Arc;

use interop_engine::Message;
use interop_protocol::{Capability, Offer, Reopen, Version, method};
use interop_report::{printable, shortened};
use interop_transcript::Side;
use serde::Serialize;
use serde_json::{Value, json};

/// Of sessions, earlier sessions and questions, no more than this many each are kept.
pub const MAX_LISTED: usize = 200;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Panel {
    #[serde(skip)]
    pub version: Version,
    pub cwd: String,
    /// `starting`, `ready` or `gone`.
    pub status: &'static str,
    /// Why the last thing that was tried did not work.
    pub problem: Option<String>,
    #[serde(skip)]
    pub reopen: Option<Reopen>,
    can_load: bool,
    can_list: bool,
    logins: Vec<String>,
    pub sessions: Vec<Session>,
    /// The ids of the sessions that the agent has listed, or that an earlier connection had.
    pub earlier: Vec<String>,
    pub questions: Vec<Question>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    pub is_running: bool,
    modes: Option<Setting>,
    options: Vec<Setting>,
}

/// A config option, or the modes. One with no choices is a switch.
#[derive(Debug, Serialize)]
struct Setting {
    id: Value,
    name: String,
    value: Value,
    choices: Vec<Choice>,
}

#[derive(Debug, Serialize)]
struct Choice {
    value: Value,
    name: String,
}

/// A request for permission that waits for the person.
#[derive(Debug, Serialize)]
pub struct Question {
    #[serde(skip)]
    pub request: Arc<Message>,
    /// That of its frame.
    pub seq: u64,
    title: String,
    options: Vec<Choice>,
}

impl Panel {
    /// Forgets the connection, but not which sessions it had.
    pub fn restart(&mut self, version: Version) {
        let mut earlier = std::mem::take(&mut self.earlier);
        earlier.splice(..0, self.sessions.drain(..).map(|session| session.id));
        earlier.truncate(MAX_LISTED);
        let cwd = std::mem::take(&mut self.cwd);
        *self = Self { version, cwd, earlier, status: "starting", ..Self::default() };
    }

    pub fn session(&mut self, id: &Value) -> Option<&mut Session> {
        self.sessions.iter_mut().find(|session| *id == session.id)
    }

    pub fn ask(&mut self, request: Arc<Message>) {
        let params = &request["params"];
        let tool = self.version.tool_call_in(params);
        let title = label([&params["title"], &tool["title"], &tool["toolCallId"]]);
        let options = choices(&params["options"], "optionId");
        self.questions.push(Question { seq: request.frame.seq, title, options, request });
    }

    pub fn follow_update(&mut self, params: &Value) {
        let (version, update) = (self.version, &params["update"]);
        let Some(session) = self.session(&params["sessionId"]) else { return };
        match (update["sessionUpdate"].as_str(), &mut session.modes) {
            (Some("state_update"), _) => session.is_running = update["state"] != "idle",
            (Some("current_mode_update"), Some(modes)) => {
                modes.value = update["currentModeId"].clone()
            }
            _ => session.follow_settings(version, update),
        }
    }

    /// Follows the response to a request of ours with this method and these parameters.
    pub fn follow_response(&mut self, name: &str, params: &Value, response: &Message) {
        let (version, result) = (self.version, &response["result"]);
        let has_failed = response.result().is_none();
        if has_failed {
            self.problem = Some(format!(
                "{name} failed: {}",
                label([&response["error"]["message"], &response["error"]])
            ));
        }
        let id = result.get("sessionId").unwrap_or(&params["sessionId"]);
        match name {
            method::PROMPT if has_failed || version == Version::V1 => {
                self.session(id).into_iter().for_each(|session| session.is_running = false);
            }
            method::INITIALIZE => self.greeted(result),
            _ if has_failed => {}
            method::NEW_SESSION | method::v1::LOAD | method::RESUME => {
                self.sessions.retain(|session| *id != session.id);
                let mut session = Session {
                    id: id.as_str().unwrap_or_default().to_owned(),
                    ..Session::default()
                };
                session.follow_settings(version, result);
                self.sessions.insert(0, session);
                self.sessions.truncate(MAX_LISTED);
            }
            method::CLOSE | method::DELETE => self.sessions.retain(|session| *id != session.id),
            method::LIST => {
                let ids = items(&result["sessions"]).filter_map(|it| it["sessionId"].as_str());
                self.earlier = ids.map(str::to_owned).collect();
            }
            method::v1::SET_MODE => {
                let modes = self.session(id).and_then(|session| session.modes.as_mut());
                modes.into_iter().for_each(|modes| modes.value = params["modeId"].clone());
            }
            _ => self.session(id).into_iter().for_each(|it| it.follow_settings(version, result)),
        }
    }

    fn greeted(&mut self, result: &Value) {
        self.version =
            result["protocolVersion"].as_i64().and_then(Version::of).unwrap_or(self.version);
        let offer = Offer::new(self.version, Side::Agent, result.clone());
        self.reopen = Reopen::ALL.into_iter().find(|way| offer.has(way.capability()));
        (self.can_load, self.can_list) = (self.reopen.is_some(), offer.has(Capability::List));
        self.logins = offer.login_ids().into_iter().map(str::to_owned).collect();
        self.status = "ready";
    }
}

impl Session {
    fn follow_settings(&mut self, version: Version, holder: &Value) {
        // An agent that has both gives its modes again as an option.
        let has_mode_option = items(&holder["configOptions"]).any(|it| it["category"] == "mode");
        if let Some(mode) = version.mode_in(holder).filter(|_| !has_mode_option) {
            let choices = choices(&holder["modes"]["availableModes"], "id");
            self.modes = Some(Setting {
                id: json!("mode"),
                name: "Mode".into(),
                value: mode.clone(),
                choices,
            });
        }
        if holder["configOptions"].is_array() {
            let setting = |option: &Value| {
                let (id, values) = (&option[version.option_id_key()], &option["options"]);
                let groups = items(values).flat_map(|group| choices(&group["options"], "value"));
                let choices = choices(values, "value").into_iter().chain(groups).collect();
                Setting {
                    id: id.clone(),
                    name: label([&option["name"], id]),
                    value: option["currentValue"].clone(),
                    choices,
                }
            };
            self.options = items(&holder["configOptions"]).map(setting).collect();
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten().take(MAX_LISTED)
}

fn choices(list: &Value, key: &str) -> Vec<Choice> {
    let choice = |it: &Value| {
        Some(Choice { value: it.get(key)?.clone(), name: label([&it["name"], &it[key]]) })
    };
    items(list).filter_map(choice).collect()
}

/// The first of these that is set, fit to be shown.
fn label<const N: usize>(candidates: [&Value; N]) -> String {
    let found = candidates.into_iter().find(|it| !it.is_null()).unwrap_or(&Value::Null);
    let text = found.as_str().map_or_else(|| found.to_string(), str::to_owned);
    printable(&shortened(&text, 300)).into_owned()
}
