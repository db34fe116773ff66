//! A session's mode and config options, and the methods that set them.

use std::collections::BTreeMap;
use std::time::Instant;

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{
    SessionConfigKind, SessionConfigOption, SessionConfigOptionValue, SessionConfigSelect,
    SessionConfigSelectOptions, SessionModeId, SessionModeState, SetSessionConfigOptionRequest,
    SetSessionConfigOptionResponse, SetSessionModeRequest, SetSessionModeResponse,
};
use interop_contract::fixtures;

use super::assert_step;
use super::router::Router;
use crate::message::{invalid, typed};

/// Where a session differs from the fixtures. What it offers also depends on the client that
/// asks, and one session can meet several.
#[derive(Debug, Clone, Default)]
pub(super) struct Settings {
    pub mode: Option<SessionModeId>,
    pub values: BTreeMap<String, SessionConfigOptionValue>,
    pub has_grouped_option: bool,
    /// In v2, a resume repeats the commands and the title that `#emit` has sent.
    pub has_commands: bool,
    pub has_title: bool,
    /// How often v2 has used each tool call id of the fixtures.
    pub tool_calls: BTreeMap<String, u64>,
}

impl Settings {
    pub fn modes(&self) -> SessionModeState {
        let mut modes: SessionModeState = typed(&fixtures().modes);
        modes.current_mode_id = self.mode.clone().unwrap_or(modes.current_mode_id);
        modes
    }

    /// `booleans` says whether the client takes boolean options.
    pub fn options(&self, booleans: bool) -> Vec<SessionConfigOption> {
        let mut options: Vec<SessionConfigOption> = typed(&fixtures().config_options(booleans));
        if self.has_grouped_option {
            options.push(typed(&fixtures().grouped_config_option));
        }
        for option in &mut options {
            if let Some(value) = self.values.get(&*option.id.0) {
                assign(option, value);
            }
        }
        options
    }

    /// Sets an option that is on offer, to a value that it can take.
    pub fn set(&mut self, id: &str, value: SessionConfigOptionValue, booleans: bool) -> Result<()> {
        let mut options = self.options(booleans);
        let option = options.iter_mut().find(|option| &*option.id.0 == id);
        if !assign(option.ok_or_else(|| invalid(&format!("unknown option: {id}")))?, &value) {
            return Err(invalid(&format!("{id} cannot take that value")));
        }
        if let ("effort", SessionConfigOptionValue::ValueId { value }) = (id, &value) {
            let wanted = "effort-high";
            assert_step("config.grouped", Instant::now(), &*value.0 == wanted, wanted, &value.0);
        }
        self.values.insert(id.to_owned(), value);
        Ok(())
    }
}

/// Gives the option this value, if it can take it.
fn assign(option: &mut SessionConfigOption, value: &SessionConfigOptionValue) -> bool {
    match (&mut option.kind, value) {
        (SessionConfigKind::Boolean(flag), SessionConfigOptionValue::Boolean { value }) => {
            flag.current_value = *value;
        }
        (SessionConfigKind::Select(select), SessionConfigOptionValue::ValueId { value })
            if offers(select, &value.0) =>
        {
            select.current_value = value.clone();
        }
        _ => return false,
    }
    true
}

fn offers(select: &SessionConfigSelect, value: &str) -> bool {
    match &select.options {
        SessionConfigSelectOptions::Ungrouped(choices) => {
            choices.iter().any(|choice| &*choice.value.0 == value)
        }
        SessionConfigSelectOptions::Grouped(groups) => {
            groups.iter().flat_map(|group| &group.options).any(|choice| &*choice.value.0 == value)
        }
        _ => false,
    }
}

impl Router {
    pub fn set_mode(&self, request: SetSessionModeRequest) -> Result<SetSessionModeResponse> {
        let mut store = self.agent.store();
        let settings = &mut store.open(&request.session_id)?.settings;
        let (mode, wanted) = (request.mode_id, "interop-mode-b");
        assert_step("mode.set", Instant::now(), &*mode.0 == wanted, wanted, &mode.0);
        if !settings.modes().available_modes.iter().any(|offered| offered.id == mode) {
            return Err(invalid(&format!("unknown mode: {mode}")));
        }
        settings.mode = Some(mode);
        Ok(SetSessionModeResponse::new())
    }

    pub fn set_config_option(
        &self,
        request: SetSessionConfigOptionRequest,
    ) -> Result<SetSessionConfigOptionResponse> {
        let mut store = self.agent.store();
        let settings = &mut store.open(&request.session_id)?.settings;
        let booleans = self.client.takes_boolean_options();
        settings.set(&request.config_id.0, request.value, booleans)?;
        Ok(SetSessionConfigOptionResponse::new(settings.options(booleans)))
    }
}
