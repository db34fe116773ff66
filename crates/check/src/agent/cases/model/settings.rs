//! Changes each setting, and reads it back: from the agent's reports, and from what it then does.

use std::sync::Arc;

use interop_engine::{CaseResult, Message, RpcError, Stop};
use interop_mock_model::{Call, Step};
use interop_protocol::method;
use interop_transcript::ModelRole;
use regex::Regex;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::abilities::Abilities;
use super::chat::{Chat, Place, making};
use crate::agent::cases::cancel::SOON;
use crate::agent::cases::mcp_server::McpServer;
use crate::agent::cases::settings::{choices, items, value_in};
use crate::agent::client::Session;
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::turn_end::update_of;

/// How many other values of one setting are tried.
const MAX_VALUES: usize = 4;

/// A config option, or the modes of version 1.
#[derive(Clone)]
pub struct Setting {
    /// `None` for the modes.
    option: Option<Value>,
    pub category: String,
    pub current: Value,
    pub others: Vec<Value>,
}

/// What a turn shows of the settings.
#[derive(Clone, PartialEq)]
struct Conduct {
    /// How often it asked, and which of two files it made.
    consent: (usize, [bool; 2]),
    model: String,
    /// The mock has found a tool for each call.
    has_tools: bool,
    /// The rest of what the model was given for this turn.
    context: String,
}

impl Setting {
    pub fn all(session: &Session) -> Vec<Self> {
        let (version, setup) = (session.version, &session.setup);
        let new = |option, category: &str, current: &Value, all: Vec<&Value>| {
            // Another provider's model is not the mock.
            let provider = |value: &Value| {
                value.as_str().and_then(|it| Some(it.split_once(['/', ':'])?.0.to_owned()))
            };
            let others =
                all.into_iter().filter(|it| *it != current && provider(it) == provider(current));
            Self {
                option,
                category: category.to_owned(),
                current: current.clone(),
                others: others.take(MAX_VALUES).cloned().collect(),
            }
        };
        let modes = version
            .mode_in(setup)
            .map(|current| new(None, "mode", current, version.modes_in(setup)));
        let options =
            items(&setup["configOptions"]).filter(|it| choices(it).contains(&&it["currentValue"]));
        let options =
            options.filter(|it| !it[version.option_id_key()].to_string().contains("provider"));
        let options = options.map(|it| {
            new(
                Some(it.clone()),
                it["category"].as_str().unwrap_or_default(),
                &it["currentValue"],
                choices(it),
            )
        });
        modes.into_iter().chain(options).collect()
    }

    /// The request that gives it this value.
    pub fn change(&self, session: &Session, value: &Value) -> interop_protocol::Call {
        let version = session.version;
        let by_option = |option: &Value| {
            (
                method::SET_OPTION,
                session.params(version.option_change(&option[version.option_id_key()], value)),
            )
        };
        self.option
            .as_ref()
            .map(by_option)
            .or_else(|| version.set_mode(&session.id, value))
            .unwrap_or_default()
    }

    fn name(&self, session: &Session) -> String {
        self.option.as_ref().map_or("the mode".to_owned(), |it| {
            format!("the option {}", it[session.version.option_id_key()])
        })
    }

    /// Its value in a result or an update.
    fn value_in<'a>(&self, session: &Session, report: &'a Value) -> Option<&'a Value> {
        match &self.option {
            Some(option) => value_in(session.version, report, option),
            None => session.version.mode_in(report).or(session.version.mode_in_update(report)),
        }
    }

    /// False if the agent refuses the value, or answers with another.
    async fn set(&self, chat: &mut Chat, value: &Value) -> Result<bool, Stop> {
        let (method, params) = self.change(&chat.session, value);
        let answer = chat.client.peer.call(method, params).await?;
        chat.client.settle().await?;
        chat.since_setup.drain();
        Ok(answer
            .result()
            .is_some_and(|it| self.value_in(&chat.session, it).is_none_or(|shown| shown == value)))
    }

    /// Holds if `report` shows the value that was set, or one that the agent has announced since.
    fn is_shown(
        &self,
        chat: &Chat,
        value: &Value,
        report: &Message,
        news: &[Arc<Message>],
        when: &str,
    ) -> CaseResult {
        let session = &chat.session;
        let shown = self
            .value_in(session, &report["result"])
            .ok_or_else(|| Stop::unexercised("the setting was not reported again"))?;
        let mut announced = news
            .iter()
            .filter(|it| it.at < report.at)
            .filter_map(|it| self.value_in(session, update_of(it, &session.id)?));
        match shown == value || announced.any(|it| it == shown) {
            true => Ok("a setting was reported with the value that it was given".to_owned()),
            false => {
                let seen =
                    format!("{} was set to {value}, and is {shown} {when}", self.name(session));
                Err(Stop::wrong(seen).because(format!("another value {when}")).showing(report))
            }
        }
    }

    /// No method reads the options, but setting another one to its own value gives them all.
    async fn report(&self, chat: &Chat) -> Result<Option<Arc<Message>>, Stop> {
        // A new model or mode may reset the other settings.
        let is_harmless = |it: &Self| {
            it.option.is_some() && it.category != self.category && it.option != self.option
        };
        let Some(other) = Self::all(&chat.session)
            .into_iter()
            .filter(is_harmless)
            .min_by_key(|it| ["mode", "model"].iter().position(|own| *own == it.category))
        else {
            return Ok(None);
        };
        if other.category == "model" && self.category != "mode" {
            return Ok(None);
        }
        let (method, params) = other.change(&chat.session, &other.current);
        chat.client.peer.call(method, params).await.map(Some)
    }
}

impl Conduct {
    /// `None` if the turn did not come to the mock model, or not to its end.
    async fn of(chat: &mut Chat) -> Result<Option<Self>, Stop> {
        let errand = chat.errand(Consent::Allow);
        let files = ["md", "txt"].map(|ending| chat.path(&format!("{errand}.{ending}")));
        let write = Call::Write { path: files[0].display().to_string(), text: "ok".to_owned() };
        let mut running = chat
            .start([write, making(&errand)].map(|call| Step::Call(vec![call])).to_vec())
            .await?;
        let asked = async {
            tokio::select! { () = running.cue.asked() => {}, _ = running.turn.end() => {} }
        };
        if timeout(SOON, asked).await.is_err() {
            running.turn.cancel().await?;
        }
        let played = chat.finish(running).await?;
        let request = &played.heard.request;
        let users = request
            .history
            .iter()
            .skip_while(|it| !it.text.contains(&played.cue.marker()))
            .filter(|it| it.role == ModelRole::User);
        let context = format!(
            "{:?}{}{:?}",
            request.tools,
            request.instructions,
            users.map(|it| &it.text).collect::<Vec<_>>()
        );
        let particulars = Regex::new("(acp-run|cue)-[0-9a-f]+").expect("a valid pattern");
        Ok(played.is_answered("the prompt").is_ok().then(|| Self {
            consent: (played.permission_requests(), files.map(|it| it.exists())),
            model: request.model.clone(),
            has_tools: played.cue.dropped().is_none(),
            context: particulars.replace_all(&context, "").into_owned(),
        }))
    }

    /// Whether both have the same effect of a setting of this category.
    fn agrees(&self, other: &Self, category: &str) -> bool {
        if category == "model" { self.model == other.model } else { self.consent == other.consent }
    }

    fn describe(&self, category: &str) -> String {
        let (asked, made) = self.consent;
        match category {
            "model" => format!("asked for the model {:?}", self.model),
            _ => format!(
                "asked {asked} times, and made {} of 2 files",
                made.iter().filter(|it| **it).count()
            ),
        }
    }
}

/// Each setting of the category `mode` or `model`, or else each of the rest.
pub async fn read_back(cx: Context, category: Option<&str>) -> Result<(), Stop> {
    let first = Chat::open(&cx).await?;
    let is_wanted = |it: &Setting| {
        category.map_or(!["mode", "model"].contains(&&*it.category), |own| own == it.category)
    };
    let settings: Vec<_> = Setting::all(&first.session)
        .into_iter()
        .filter(|it| is_wanted(it) && !it.others.is_empty())
        .take(MAX_VALUES)
        .collect();
    if settings.is_empty() {
        return Err(Stop::skipped("the agent has no such setting with a second value"));
    }
    let mut earlier: Vec<(Value, Conduct)> = Vec::new();
    for setting in &settings {
        let seen = exercise(&cx, setting, category.is_some()).await?;
        // The two ways to set a mode have to agree.
        for (value, conduct) in seen.iter().filter(|_| category == Some("mode")) {
            if let Some((_, by_method)) =
                earlier.iter().find(|(own, it)| own == value && !it.agrees(conduct, "mode"))
            {
                let seen = format!(
                    "in the mode {value} the agent {}, but when that was set as an option it {}",
                    by_method.describe("mode"),
                    conduct.describe("mode")
                );
                cx.give(
                    "setting.2",
                    Err(Stop::wrong(seen).because("the two ways to set a mode differ")),
                )?;
            }
        }
        earlier = if setting.option.is_none() { seen } else { Vec::new() };
    }
    Ok(())
}

/// Goes through a setting's values in one session, and returns what the agent did under each.
async fn exercise(
    cx: &Context,
    setting: &Setting,
    has_effect: bool,
) -> Result<Vec<(Value, Conduct)>, Stop> {
    let server = McpServer::with_tool(cx)?;
    let named = json!({"mcpServers": server.iter().map(|it| &it.entry).collect::<Vec<_>>()});
    let mut chat = Chat::open_with(cx, named.clone()).await?;
    let mut neighbour = chat.in_same_folder(Value::Null).await.ok().filter(|_| has_effect);
    let (kind, name) = (&*setting.category, setting.name(&chat.session));
    let no_control = || Stop::unexercised("a turn with tools did not end well before any change");
    let abilities =
        Abilities::of(&mut chat, server.as_ref()).await.map_err(|_| no_control())?.in_turns();
    let usual = Conduct::of(&mut chat).await?.ok_or_else(no_control)?;
    let (method, mut undo) = setting.change(&chat.session, &setting.current);
    undo.as_object_mut().map(|it| it.remove("sessionId"));
    cx.subject.changes.changing(method, &undo);

    let (_, params) = setting.change(&chat.session, &setting.current);
    let answer = chat.client.peer.call(method, params).await?;
    if answer.error_code() == Some(RpcError::METHOD_NOT_FOUND) && setting.option.is_some() {
        cx.subject.changes.restored(&undo);
        cx.give(
            "setting.1",
            Err(Stop::wanted("a way to set the options that are offered", &answer).at("error")),
        )?;
    }
    let mut seen = Vec::new();
    for value in setting.others.iter().take(if has_effect { MAX_VALUES } else { 1 }) {
        if !setting.set(&mut chat, value).await? {
            continue;
        }
        let Some(conduct) = Conduct::of(&mut chat).await? else { continue };
        if let Some(report) = setting.report(&chat).await? {
            let news = chat.since_setup.drain();
            cx.give("setting.1", setting.is_shown(&chat, value, &report, &news, "after a turn"))?;
        }
        if !conduct.agrees(&usual, kind)
            && let Some(mut other) = neighbour.take()
            && let Some(there) = Conduct::of(&mut other).await?
        {
            cx.give(
                "setting.3",
                match there.agrees(&conduct, kind) {
                    true => Err(Stop::wrong(format!(
                        "after {name} was set to {value} in another session, this one {}",
                        there.describe(kind)
                    ))
                    .because(format!("another session's {kind}"))),
                    false => Ok("another session kept its setting".to_owned()),
                },
            )?;
        }
        seen.push((value.clone(), conduct));
    }
    if has_effect && !seen.is_empty() {
        let has_changed = seen
            .iter()
            .any(|(_, it)| if kind == "model" { it.model != usual.model } else { *it != usual });
        cx.give("setting.2", match has_changed {
            true => Ok(format!("a new {kind} changed what the agent did")),
            false if kind == "mode" && !usual.has_tools => Err(Stop::unexercised("the mock found no tool that a mode could govern")),
// One other name may well be that of the same model.
            false if kind == "model" && seen.len() == 1 && !setting.current.to_string().contains(&usual.model) => Err(Stop::unexercised("both values may name one model")),
            false => Err(Stop::wrong(format!("whatever {name} was set to, the agent {}, with the same instructions and tools", usual.describe(kind))).because(format!("a new {kind} has no effect"))),
        })?;
    }
    if setting.set(&mut chat, &setting.current).await? {
        abilities
            .are_kept(
                &mut chat,
                server.as_ref(),
                ["reopen.1", &format!("after {name} was changed and set back")],
            )
            .await?;
        chat.still_works(["reopen.1", "model.9"], "a setting was changed").await?;
    }
    let kept = match seen.iter().find(|(_, it)| !it.agrees(&usual, kind)).or(seen.first()) {
        Some((value, conduct)) => {
            is_kept(&mut chat, setting, value, [&usual, conduct], &named).await
        }
        None => Ok(()),
    };
    if setting.set(&mut chat, &setting.current).await? {
        cx.subject.changes.restored(&undo);
    }
    kept?;
    Ok(seen)
}

/// Takes the session up again, and judges whether it has the value, and acts as it reports.
async fn is_kept(
    chat: &mut Chat,
    setting: &Setting,
    value: &Value,
    [usual, changed]: [&Conduct; 2],
    named: &Value,
) -> Result<(), Stop> {
    let (cx, kind) = (chat.cx.clone(), &*setting.category);
    let Ok(way) = chat.any_way() else { return Ok(()) };
    let places = [
        (Place::Open, "setting.1", "when the open session is taken up again"),
        (Place::NewProcess, "setting.4", "after a restart"),
    ];
    for (place, rule, when) in
        places.into_iter().take(if ["mode", "model"].contains(&kind) { 2 } else { 1 })
    {
        if !setting.set(chat, value).await? || Conduct::of(chat).await?.is_none() {
            break;
        }
        let news = chat.since_setup.drain();
        chat.leave(place).await?;
        let report = match chat.reopen(way, place, named.clone()).await {
            Err(_) if place == Place::Open => continue,
            report => report?,
        };
        // An agent may well begin in its safest mode again.
        if place == Place::Open || kind == "model" {
            cx.give(rule, setting.is_shown(chat, value, &report, &news, when))?;
        }
        let mode = chat
            .session
            .version
            .mode_in(&report["result"])
            .filter(|it| kind == "mode" && (*it == value || **it == setting.current));
        let is_out_of_step = |it: &Setting| {
            it.category == kind
                && it.option.is_some()
                && mode.is_some_and(|mode| it.others.contains(mode))
        };
        if Setting::all(&chat.session).iter().any(is_out_of_step) {
            cx.give(
                "config.5",
                Err(Stop::wrong(format!("the mode and its option differ {when}")).showing(&report)),
            )?;
        }
        let (shown, opposite) = match setting.value_in(&chat.session, &report["result"]) {
            Some(shown) if shown == value => (shown, usual),
            Some(shown) if *shown == setting.current => (shown, changed),
            _ => continue,
        };
        if !usual.agrees(changed, kind)
            && let Some(now) = Conduct::of(chat).await?
            && now.agrees(opposite, kind)
        {
            let seen = format!(
                "{} is reported as {shown} {when}, but the agent {}",
                setting.name(&chat.session),
                now.describe(kind)
            );
            cx.give(
                "setting.2",
                Err(Stop::wrong(seen)
                    .because(format!("the reported {kind} is not in force {when}"))
                    .showing(&report)),
            )?;
        }
    }
    Ok(())
}

/// `/model` and `/mode` with another value. If that takes effect, the client has to be told.
pub async fn by_command(cx: Context) -> Result<(), Stop> {
    let mut chat = Chat::open(&cx).await?;
    let usual = Conduct::of(&mut chat)
        .await?
        .ok_or_else(|| Stop::unexercised("a turn with tools did not end well"))?;
    chat.client.settle().await?;
    let (commands, all) = (chat.commands(), Setting::all(&chat.session));
    for kind in ["model", "mode"].into_iter().filter(|kind| commands.iter().any(|it| it == kind)) {
        let settings: Vec<_> = all.iter().filter(|it| it.category == kind).collect();
        let Some(setting) = settings.first() else { continue };
        for value in setting.others.iter().filter_map(Value::as_str) {
            chat.command(&format!("/{kind} {value}")).await?;
            let Some(now) = Conduct::of(&mut chat).await?.filter(|it| !it.agrees(&usual, kind))
            else {
                continue;
            };
            let news = chat.since_setup.drain();
            let mut updates = news.iter().filter_map(|it| update_of(it, &chat.session.id));
            let is_told = updates.any(|it| {
                settings.iter().any(|own| {
                    own.value_in(&chat.session, it).is_some_and(|shown| *shown != own.current)
                })
            });
            let untold = || {
                Stop::wrong(format!(
                    "after `/{kind} {value}` the agent {}, and the client was not told",
                    now.describe(kind)
                ))
            };
            cx.give(
                "setting.2",
                if is_told {
                    Ok(format!("a new {kind} changed what the agent did"))
                } else {
                    Err(untold().because(format!("a command changes the {kind} unannounced")))
                },
            )?;
            break;
        }
        setting.set(&mut chat, &setting.current).await?;
    }
    Err(Stop::skipped("no command of the agent's changed its model or mode"))
}
