//! The keys in `_meta`.

use crate::json::Json;
use crate::ledger::BreachKind;
use crate::review::Review;
use crate::state::Connection;
use interop_protocol::Version;

/// The keys that the spec keeps for trace context.
const RESERVED: [&str; 3] = ["traceparent", "tracestate", "baggage"];
/// These hold a tool's or a user's own data.
const FREE_FORM: [&str; 4] = ["rawInput", "rawOutput", "requestedSchema", "data"];

impl Connection {
    pub(super) fn check_meta_keys(&self, r: &mut Review, value: Json) {
        if self.version() != Version::V1 && r.text.contains(r#""_meta""#) {
            check_inside(r, value);
        }
    }
}

fn check_inside(r: &mut Review, value: Json) {
    value.items().for_each(|item| check_inside(r, item));
    for (key, member) in value.members().filter(|(key, _)| !FREE_FORM.contains(&&**key)) {
        if key != "_meta" {
            check_inside(r, member);
            continue;
        }
        r.held("ext.7");
        for (name, at) in member.members().filter(|(name, _)| !RESERVED.contains(&&**name)) {
            if !name.split('/').next().is_some_and(|prefix| prefix.contains('.')) {
                let detail =
                    || format!("the key {:?} has no prefix", interop_report::shortened(&name, 80));
                r.breach(BreachKind::about("ext.7", "no prefix"), at, detail);
            }
        }
    }
}
