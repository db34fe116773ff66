//! JSON-RPC: envelopes, ids, errors, and pairing each response with its request.

use std::collections::BTreeMap;

use interop_protocol::{Version, method};
use interop_transcript::{Frame, Side, Stream};

use crate::Schema;
use crate::json::{Json, member_text, parse};
use crate::ledger::{BreachKind, Ledger};
use crate::message::{Call, Reply};
use crate::review::{Quote, Review};
use crate::state::{Connection, Id, Pending, Rpc};

const OWN_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
/// A side with more requests open than this has the oldest ids forgotten.
const MAX_PENDING: usize = 16 * 1024;
/// How many pending ids are compared with one that matches none.
const MAX_COMPARED: usize = 256;
/// How many requests without a response a judgement lists.
const MAX_UNANSWERED: usize = 5;

impl Id {
    /// `object` is the text of the object whose member `key` is `value`.
    fn of(value: Json, object: &str, key: &str) -> Option<Self> {
        match (value.int(), value.str()) {
            (Some(integer), _) => Some(Self::Integer(integer)),
            (_, Some(text)) => Some(Self::Text(text.into_owned())),
            _ if !value.is_set() => Some(Self::Null),
            _ => value.number().and(member_text(object, key)).map(|raw| Self::Number(raw.into())),
        }
    }

    /// What is left of it after a peer that keeps ids as doubles or as integers.
    fn blurred(&self) -> Option<f64> {
        match self {
            Self::Null => None,
            Self::Integer(integer) => Some(*integer as f64),
            Self::Number(text) | Self::Text(text) => text.parse().ok().map(f64::trunc),
        }
    }
}

impl Rpc {
    /// `sender` has sent something to which this many errors are a fair reaction.
    pub fn excuse(&mut self, sender: Side, errors: u64) {
        self.excuses[sender.other() as usize] += errors;
    }

    fn take_excuse(&mut self, side: Side) -> bool {
        let excuses = &mut self.excuses[side as usize];
        excuses.checked_sub(1).map(|left| *excuses = left).is_some()
    }

    /// The client may send this request again, since it cannot know whether it arrived.
    pub fn forget(&mut self, id: &Id) {
        self.pending[Side::Client as usize].remove(id);
    }

    pub fn finish(&self, conn: u64, ledger: &mut Ledger) {
        let unanswered = &mut ledger.judgement.unanswered;
        let owed = self.pending.iter().flat_map(BTreeMap::values).filter(|it| it.is_sound);
        let room = MAX_UNANSWERED.saturating_sub(unanswered.len());
        unanswered.extend(owed.take(room).map(|request| request.quote.evidence(conn)));
    }

    /// A request for which the client is still owed an answer.
    pub fn awaited(&self) -> Option<&Quote> {
        self.pending[Side::Client as usize].values().find(|it| it.is_sound).map(|it| &it.quote)
    }

    /// The stream on which the agent's request with this id came.
    pub fn stream_of(&self, id: &Id) -> Option<&Stream> {
        self.pending[Side::Agent as usize].get(id)?.stream.as_ref()
    }
}

impl Connection {
    pub(super) fn message(&mut self, r: &mut Review, frame: &Frame, root: Json) {
        let ([version, id, method, params, result, error], has_others) = root.pick(OWN_KEYS);
        let id_value = Id::of(id, r.text, "id");
        let is_reply = result.exists() || error.exists();
        // A peer that was sent an id of the wrong type may well repeat it.
        if id_value.is_none() && is_reply && self.rpc.take_excuse(r.from) {
            return;
        }
        let asked = &self.rpc.pending[r.from.other() as usize];
        let is_awaited = || id_value.as_ref().is_some_and(|id| asked.contains_key(id));
        let fault = match method.exists() {
            _ if !version.is("2.0") => Some((version, r#"`jsonrpc` is not "2.0""#)),
            _ if id_value.is_none() => Some((id, "`id` is not a string, a number or null")),
            true if method.str().is_none() => Some((method, "`method` is not a string")),
            true if is_reply => Some((root, "it has `method`, and also `result` or `error`")),
            true if params.is_set() && !params.is_object() && !params.is_array() => {
                Some((params, "`params` is not an object or an array"))
            }
            false if !is_reply && !is_awaited() => Some((root, "no `method`, `result` or `error`")),
            _ => None,
        };
        match fault {
            Some((at, detail)) => r.reject("rpc.1", at, || detail.to_owned()),
            None => r.held("rpc.1"),
        }
        if has_others {
            check_keys(r, "rpc.22", root, &OWN_KEYS)
        } else {
            r.held("rpc.22")
        }
        if r.muted {
            self.rpc.excuse(r.from, 1);
            let is_lost = id_value.is_none() || method.exists() && method.str().is_none();
            self.has_gaps |= is_lost && !r.on_purpose;
        }
        match (method.exists(), id_value) {
            (true, id_value) => {
                self.call(r, frame, [root, method, params], id_value.filter(|_| id.exists()))
            }
            (false, id_value) => self.response(r, frame, root, id_value.unwrap_or(Id::Null)),
        }
    }

    /// The transport has refused the client's request with this id, so no response will come.
    pub(super) fn abandon(&mut self, r: &mut Review, id: &Id) {
        if let Some(pending) = self.rpc.pending[Side::Client as usize].remove(id) {
            r.muted = true;
            self.settle(r, &pending, None, None);
        }
    }

    fn call(
        &mut self,
        r: &mut Review,
        frame: &Frame,
        [root, method, params]: [Json; 3],
        id: Option<Id>,
    ) {
        let (method, session) = (method.text(), params.get("sessionId").str());
        let (seq, stream) = (r.event.seq, frame.stream.as_ref());
        let call = Call { method: &method, root, params, session: session.as_deref(), seq, stream };
        // Of a version that we do not know, only framing and JSON-RPC are judged.
        if self.handshake.is_other_version() {
            self.handshake.carried_on(r, root);
        } else {
            self.follow_version(r, call.method, params);
            self.check_shape_of_call(r, call);
            self.check_meta_keys(r, params);
            self.check_post(r, frame, Some(call), id.as_ref());
            self.called(r, call);
        }

        let quote = Quote { seq, from: r.from, text: frame.text.clone() };
        let Some(id) = id else {
            self.rpc.last_notification[r.from as usize] = Some(quote);
            if method == method::CANCEL_REQUEST {
                self.withdraw(r, params);
            }
            return;
        };
        let at = root.get("id");
        let is_fraction = at.number().and_then(|n| n.as_f64()).is_some_and(|n| n.fract() != 0.0);
        r.check("rpc.6", id != Id::Null && !is_fraction, at, || format!("the id is {at}"));
        if matches!(id, Id::Number(_)) {
            self.rpc.excuse(r.from, 1);
        }
        let pending = &mut self.rpc.pending[r.from as usize];
        if let Some(earlier) = pending.remove(&id) {
            let detail = || format!("the id {at} is still in use");
            r.breach_after("rpc.19", &earlier.quote, at, detail);
            // There is no telling which of the two an answer is for.
            self.has_gaps = true;
            return;
        }
        r.held("rpc.19");
        let stream = frame.stream.clone();
        pending.insert(id, Pending { quote, stream, is_sound: !r.muted, withdrawn: false });
        if pending.len() > MAX_PENDING {
            pending.pop_first();
            self.has_gaps = true;
        }
    }

    fn withdraw(&mut self, r: &Review, params: Json) {
        let object = member_text(r.text, "params").unwrap_or_default();
        let id = Id::of(params.get("requestId"), object, "requestId");
        if let Some(pending) = id.and_then(|id| self.rpc.pending[r.from as usize].get_mut(&id)) {
            pending.withdrawn = true;
        }
    }

    fn response(&mut self, r: &mut Review, frame: &Frame, root: Json, id: Id) {
        self.check_post(r, frame, None, Some(&id));
        let (asker, sender) = (r.from.other() as usize, r.from as usize);
        let pending = self.rpc.pending[asker].remove(&id);
        r.beside = pending.as_ref().map(|pending| pending.quote.clone());
        let Some(pending) = pending.or_else(|| self.unmatched(r, root, &id)) else { return };
        r.held("rpc.2");
        r.held("rpc.4");
        let notified = self.rpc.last_notification[asker].as_ref();
        if notified.is_some_and(|notification| notification.seq < pending.quote.seq) {
            r.held("rpc.5");
        }
        self.check_outcome(r, root);
        self.settle(r, &pending, Some(root), frame.stream.as_ref());
        if self.is_ordered() {
            self.rpc.has_read[sender] = self.rpc.has_read[sender].max(pending.quote.seq);
        }
    }

    /// Judges a response whose id is not pending, and returns the request that it must be meant for.
    fn unmatched(&mut self, r: &mut Review, root: Json, id: &Id) -> Option<Pending> {
        let (asker, at) = (r.from.other() as usize, root.get("id"));
        let pending = &mut self.rpc.pending[asker];
        let blurred = id.blurred();
        let is_near = |asked: &&Id| blurred.is_some() && asked.blurred() == blurred;
        let near = pending.keys().take(MAX_COMPARED).find(is_near);
        if let Some((asked, request)) = near.cloned().and_then(|near| pending.remove_entry(&near)) {
            // The schema allows only 64-bit integers and strings, so any other id may well suffer.
            r.muted |= matches!(asked, Id::Number(_));
            r.beside = Some(request.quote.clone());
            r.reject("rpc.2", at, || {
                format!("the response's id is {at}, which is not the request's")
            });
            return Some(request);
        }
        if root.get("error").exists() && self.rpc.take_excuse(r.from) {
            return None;
        }
        if let Some(left) = self.rpc.batched[asker].checked_sub(1) {
            self.rpc.batched[asker] = left;
            return None;
        }
        r.muted |= self.has_gaps;
        // Text ids sort last. One is a likelier cause than a notification: some peers cannot read them.
        match (id, self.rpc.pending[asker].last_key_value(), &self.rpc.last_notification[asker]) {
            (Id::Null, Some((Id::Text(_), request)), _) | (Id::Null, Some((_, request)), None) => {
                r.breach_after("rpc.2", &request.quote, at, || "the response has no id".into());
            }
            (Id::Null, _, Some(notification)) => {
                r.breach_after("rpc.5", notification, at, || "a notification was answered".into());
            }
            _ => r.breach("rpc.4", at, || format!("no request is waiting under the id {at}")),
        }
        r.muted = true;
        self.rpc.excuse(r.from, 1);
        None
    }

    fn check_outcome(&self, r: &mut Review, root: Json) {
        let (result, error) = (root.get("result"), root.get("error"));
        let (code, message) = (error.get("code"), error.get("message"));
        let fault = match (result.exists(), error.exists()) {
            (true, true) => Some((error, "it has both `result` and `error`")),
            (false, false) => Some((root, "it has neither `result` nor `error`")),
            (true, false) => None,
            _ if code.int().is_none() => Some((code, "the error has no integer `code`")),
            _ if message.str().is_none() => Some((message, "the error has no string `message`")),
            _ => None,
        };
        match fault {
            Some((at, detail)) => return r.reject("rpc.3", at, || detail.to_owned()),
            None => r.held("rpc.3"),
        }
        let Some(number) = code.int() else { return };
        check_keys(r, "schema.2", error, &["code", "message", "data"]);
        let text = message.text();
        let is_brief = !text.trim().is_empty() && !text.trim_end().contains('\n');
        r.check("rpc.16", is_brief, message, || format!("the message is {message}"));
        let is_reserved = matches!(number, -32768..=-32000 | -32899..=-32800);
        let is_known = || {
            self.schema().has_error_code(number)
                || Version::ALL.iter().any(|it| Schema::unstable(*it).has_error_code(number))
        };
        let detail = || format!("the code {code} is reserved, and the protocol does not define it");
        r.check(
            "rpc.17",
            self.handshake.is_other_version() || !is_reserved || is_known(),
            code,
            detail,
        );
    }

    /// Passes a request and its response, if it had one, to the rules for its method.
    fn settle(
        &mut self,
        r: &mut Review,
        pending: &Pending,
        response: Option<Json>,
        stream: Option<&Stream>,
    ) {
        let (text, mut spare) = (pending.quote.text.lossy(), Vec::new());
        let Ok(document) = parse(&text, &mut spare) else { return };
        let root = Json::new(document.root());
        let ([method, params], _) = root.pick(["method", "params"]);
        let (method, session) = (method.text(), params.get("sessionId").str());
        let (seq, session) = (pending.quote.seq, session.as_deref());
        let call =
            Call { method: &method, root, params, session, seq, stream: pending.stream.as_ref() };
        let [result, error] =
            ["result", "error"].map(|key| response.map_or(root.absent(), |it| it.get(key)));
        let reply = Reply { result, error, stream, withdrawn: pending.withdrawn };
        if self.handshake.is_other_version() {
            return;
        }
        self.follow_version(r, call.method, result);
        // A peer makes no promise about a method that it did not advertise.
        r.muted |= self.is_unadvertised(call.method);
        self.check_shape_of_result(r, call, reply);
        self.check_meta_keys(r, result);
        r.muted |= !pending.is_sound;
        self.answered(r, call, reply);
    }
}

fn check_keys(r: &mut Review, rule: &'static str, object: Json, allowed: &[&str]) {
    r.held(rule);
    for (key, value) in object.members().filter(|(key, _)| !allowed.contains(&key.as_ref())) {
        let topic = &*interop_report::shortened(&key, 80);
        let breach = BreachKind { rule, topic, is_shape: true };
        r.breach(breach, value, || format!("JSON-RPC has no member `{topic}` here"));
    }
}
