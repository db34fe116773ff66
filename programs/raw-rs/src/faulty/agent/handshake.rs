//! `initialize`, and the choice of a version.

use interop_engine::RpcError;
use interop_protocol::{Capability, Offer, Version, Versions, code, merged};
use interop_wire::Side;
use serde_json::{Value, json};

use super::connection::{Client, Refusal};
use super::methods::invalid;

impl Client {
    pub fn initialize(&self, params: &Value) -> Result<Value, Refusal> {
        let version = self.choose_version(&params["protocolVersion"])?;
        self.state().offer = Some(Offer::new(version, Side::Client, params.clone()));
        let mut logins = vec![version.login_method("key", "API key")];
        if self.offers(Capability::TerminalLogin) {
            logins.push(version.terminal_login("tui", "Log in", &["login"]));
        }
        let features =
            Capability::all_of(Side::Agent).filter(|it| *it != Capability::SystemPromptOverride);
        Ok(merged(
            version.initialized("interop-raw", version.advertise(features)),
            json!({"authMethods": logins}),
        ))
    }

    fn choose_version(&self, asked: &Value) -> Result<Version, Refusal> {
        let versions = self.agent.versions;
        if versions == Versions::Only(Version::V1) {
            return Ok(Version::V1);
        }
        if self.state().is_in_use {
            return Err(Refusal(
                "late",
                RpcError::new(RpcError::INVALID_REQUEST, "Already in use"),
            ));
        }
        let asked =
            asked.as_u64().and_then(|it| u16::try_from(it).ok()).ok_or(invalid("version-type"))?;
        versions.iter().rfind(|it| it.number() <= asked).ok_or_else(|| {
let data = json!({"requested": asked, "supported": versions.iter().map(Version::number).collect::<Vec<_>>()});
Refusal("version", RpcError(json!({"code": code::UNSUPPORTED_VERSION, "message": "Unsupported version", "data": data})))
})
    }
}
