//! The answers that a user would give.

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{
    CreateElicitationRequest, CreateElicitationResponse, ElicitationAcceptAction,
    ElicitationAction, ElicitationMode, ElicitationSchema, PermissionOptionKind,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome,
};
use interop_contract::fixtures;
use serde_json::json;

use crate::message::{invalid, typed};

pub fn permission(request: RequestPermissionRequest, cancelled: bool) -> RequestPermissionResponse {
    let options = &request.options;
    let allow = options.iter().find(|option| option.kind == PermissionOptionKind::AllowOnce);
    let outcome = match allow.or(options.first()).filter(|_| !cancelled) {
        Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
            option.option_id.clone(),
        )),
        None => RequestPermissionOutcome::Cancelled,
    };
    RequestPermissionResponse::new(outcome).meta(request.meta)
}

/// A URL is accepted but never opened.
pub fn elicitation(request: CreateElicitationRequest) -> Result<CreateElicitationResponse> {
    match request.mode {
        ElicitationMode::Form(form) if takes_any_name(&form.requested_schema) => {
            Ok(typed(&fixtures().elicitation.form_answer))
        }
        ElicitationMode::Form(_) => Ok(CreateElicitationResponse::new(ElicitationAction::Decline)),
        ElicitationMode::Url(_) => {
            Ok(CreateElicitationResponse::new(ElicitationAcceptAction::new()))
        }
        _ => Err(invalid("unknown elicitation mode")),
    }
}

/// Whether the fixture's answer, which is a name and no more, fills in this form.
fn takes_any_name(form: &ElicitationSchema) -> bool {
    let name = json!(form.properties.get("name"));
    let limits = ["enum", "oneOf", "format", "pattern", "minLength", "maxLength"];
    name["type"] == "string"
        && limits.iter().all(|limit| name[limit].is_null())
        && form.required.iter().flatten().all(|field| field == "name")
}
