//! Transports of ours that stand in for those that an SDK lacks.

use std::path::Path;

use interop_runner::config::Comment;
use interop_transcript::{Side, Transport};
use serde::Deserialize;

use super::Language;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StandIn {
    #[serde(default, rename = "comment")]
    _comment: Comment,
    side: Side,
    transports: Vec<Transport>,
    caveat: String,
    /// A checkout with this file has the transport, and the programs then use that.
    unless: Option<String>,
    /// What takes the place of `caveat` in such a checkout.
    caveat_otherwise: Option<String>,
    #[serde(skip)]
    is_replaced: bool,
}

impl Language {
    /// Whether this role's transport is ours, and not the SDK's.
    pub fn has_stand_in(&self, role: Side, transport: Transport) -> bool {
        let mut used = self.stand_ins.iter().filter(|it| !it.is_replaced);
        used.any(|it| it.side == role && it.transports.contains(&transport))
    }

    /// Those of its transports, and then the others.
    pub fn all_caveats(&self) -> Vec<String> {
        let of_transports = self.stand_ins.iter().filter_map(|it| match it.is_replaced {
            true => it.caveat_otherwise.as_ref(),
            false => Some(&it.caveat),
        });
        of_transports.chain(&self.caveats).cloned().collect()
    }

    /// Whether a checkout of its SDK could have a transport that we supply.
    pub fn may_gain_transport(&self) -> bool {
        self.stand_ins.iter().any(|it| it.unless.is_some())
    }

    pub(super) fn use_transports_in(&mut self, checkout: &Path) {
        for stand_in in &mut self.stand_ins {
            stand_in.is_replaced = stand_in.unless.iter().any(|it| checkout.join(it).is_file());
        }
    }

    /// An SDK's server has a listener of its own, so a framework still mounts ours.
    pub(super) fn keep_our_server(&mut self) {
        let servers = self.stand_ins.iter_mut().filter(|it| it.side == Side::Agent);
        servers.for_each(|it| it.is_replaced = false);
    }
}
