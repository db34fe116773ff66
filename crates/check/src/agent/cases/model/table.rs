//! The cases that need the mock model. They prompt nothing else, so they cost nothing.

use interop_protocol::Reopen;

use super::chat::Place;
use super::held::Moment;
use super::{
    answers, consent, inputs, moments, reload, reopening, servers, settings, subagent,
    surroundings, work,
};
use crate::agent::cases::{NONE as FREE, Table};

#[rustfmt::skip]
pub fn add(t: &mut Table) {
    t.add("model/cancel-at-once", "cancel.1 cancel.2", FREE, super::cancel_at_once);
    t.add("model/cancel-held", "cancel.1 cancel.2 cancel.3", FREE, super::cancel_held);
    t.add("model/cancel-then-prompt", "cancel.4", FREE, super::cancel_then_prompt);
    t.add("model/parallel-tools", "prompt.1 tool.1 model.7", FREE, super::parallel_tools);
    t.add("model/error", "prompt.7 model.5", FREE, super::error);
    t.add("model/reload", "load.3 load.7 load.8 load.9", FREE, reload::reload);
    t.add("model/awkward-text", "model.3 model.9", FREE, answers::awkward_text);
    t.add("model/around-tools", "model.3 model.4 model.12 model.14 model.15", FREE, answers::around_tools);
    for (name, rules, steps) in answers::ENDINGS {
        t.add(&format!("model/{name}"), rules, FREE, move |cx| answers::ending(cx, steps));
    }
    t.add("model/error-after-thought", "model.5 prompt.7", FREE, answers::error_after_thought);
    t.add("model/plan", "model.13", FREE, answers::plan);
    t.add("model/question", "model.12", FREE, answers::question);
    t.add("model/subagent", "model.3 model.12 consent.7 moment.2", FREE, subagent::delegate);
    t.add("model/stray-messages", "model.18", FREE, answers::stray_messages);
    t.add("model/commands", "model.12", FREE, answers::commands);
    t.add("model/liveliness", "model.14", FREE, answers::liveliness);
    t.add("work/read", "model.10 model.11 odd.3", FREE, work::reading);
    t.add("work/folder", "session.4", FREE, work::folder);
    t.add("work/dismissed", "consent.8", FREE, consent::dismissed);
    t.add("work/write", "model.10 model.11 model.17 consent.5", FREE, work::writing);
    t.add("work/mishaps", "odd.3", FREE, work::mishaps);
    t.add("work/repeated-ids", "odd.3", FREE, work::repeated_ids);
    t.add("work/input", "odd.3", FREE, work::input);
    t.add("work/mixed", "perm.2 consent.7 model.8", FREE, consent::mixed);
    t.add("servers/sound", "mcp.11 mcp.12", FREE, servers::sound);
    t.add("servers/orphans", "odd.6", FREE, servers::orphans);
    t.add("servers/broken", "mcp.10", FREE, servers::broken);
    t.add("servers/remote", "mcp.2 mcp.10 mcp.11", FREE, servers::remote);
    for (name, rules, needs, all) in inputs::KINDS {
        t.add(&format!("odd/{name}"), rules, FREE, move |cx| inputs::send(cx, needs, all));
    }
    t.add("odd/additions", "odd.4 model.1", FREE, surroundings::with_additions);
    t.add("odd/missing-folder", "odd.2", FREE, surroundings::in_missing_folder);
    t.add("reopen/unused", "moment.1", FREE, reopening::unused);
    t.add("reopen/fork", "reopen.1 model.9", FREE, reopening::forked);
    t.add("odd/folders", "odd.2", FREE, surroundings::in_odd_folders);
    for (way, how) in [(Reopen::WithReplay, "load"), (Reopen::WithoutReplay, "resume")] {
        for (place, name, more) in [(Place::Open, "open", "model.9"), (Place::Closed, "closed", "model.9"), (Place::NewProcess, "restarted", "load.9 reopen.3")] {
            let rules = format!("reopen.1 reopen.2 load.5 {more}");
            t.add(&format!("reopen/{how}-{name}"), &rules, FREE, move |cx| reopening::reopened(cx, way, place));
        }
    }
    let together = ((Moment::Sent, "right behind the first"), (moments::Action::Prompt, "a second prompt"));
    t.add("moment/prompt-sent", "moment.1 moment.2", FREE, move |cx| moments::play(cx, together.0, together.1));
    for (moment, when, at) in moments::MOMENTS {
        for (action, name, what, rules) in moments::ACTIONS {
            t.add(&format!("moment/{name}-{when}"), rules, FREE, move |cx| moments::play(cx, (moment, at), (action, what)));
        }
    }
}

/// What these change may outlast a session, or other sessions would disturb them.
#[rustfmt::skip]
pub fn add_last(t: &mut Table) {
    let rules = "setting.1 setting.2 setting.3 reopen.1";
    t.add_apart("setting/mode", rules, |cx| settings::read_back(cx, Some("mode")));
    t.add_apart("setting/model", &format!("{rules} setting.4"), |cx| settings::read_back(cx, Some("model")));
    t.add_apart("setting/commands", "setting.2", settings::by_command);
    t.add_apart("setting/others", "setting.1 reopen.1", |cx| settings::read_back(cx, None));
    t.add_apart("work/consent", "consent.6 consent.7", consent::once_and_always);
    t.add_last("reopen/pages", "reopen.3", FREE, reopening::pages);
    t.add_apart("model/expired-login", "model.16", answers::expired_login);
}
