//! The names of the methods. Those at this level are in every version.
#![expect(missing_docs, reason = "each value says it")]

pub const INITIALIZE: &str = "initialize";
pub const AUTH_STATUS: &str = "auth/status";
pub const AUTH_STATUS_UPDATE: &str = "auth/status_update";
pub const NEW_SESSION: &str = "session/new";
pub const RESUME: &str = "session/resume";
pub const LIST: &str = "session/list";
pub const CLOSE: &str = "session/close";
pub const DELETE: &str = "session/delete";
pub const SET_TITLE: &str = "session/set_title";
pub const SET_OPTION: &str = "session/set_config_option";
pub const PROMPT: &str = "session/prompt";
pub const CANCEL: &str = "session/cancel";
pub const UPDATE: &str = "session/update";
pub const REQUEST_PERMISSION: &str = "session/request_permission";
pub const ELICIT: &str = "elicitation/create";
pub const ELICITATION_COMPLETE: &str = "elicitation/complete";
pub const CANCEL_REQUEST: &str = "$/cancel_request";

/// The methods that only version 1 has.
pub mod v1 {
    pub const AUTHENTICATE: &str = "authenticate";
    pub const LOGOUT: &str = "logout";
    pub const LOAD: &str = "session/load";
    pub const SET_MODE: &str = "session/set_mode";
    pub const READ_FILE: &str = "fs/read_text_file";
    pub const WRITE_FILE: &str = "fs/write_text_file";
    pub const CREATE_TERMINAL: &str = "terminal/create";
    pub const TERMINAL_OUTPUT: &str = "terminal/output";
    pub const WAIT_FOR_EXIT: &str = "terminal/wait_for_exit";
    pub const KILL_TERMINAL: &str = "terminal/kill";
    pub const RELEASE_TERMINAL: &str = "terminal/release";
}

/// The methods that version 2 has added.
pub mod v2 {
    pub const LOGIN: &str = "auth/login";
    pub const LOGOUT: &str = "auth/logout";
    pub const CANCEL_TOOL_CALL: &str = "tool_call/cancel";
    pub const CANCEL_TERMINAL: &str = "terminal/cancel";
}
