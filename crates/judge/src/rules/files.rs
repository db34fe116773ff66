//! Paths and line numbers wherever they occur, and the `fs/*` methods.

use interop_transcript::Masker;
use interop_transcript::path::is_absolute;

use crate::json::Json;
use crate::message::{Call, Reply};
use crate::review::Review;

/// Checks that the path here, if there is one, is absolute by its own system's rules. The two sides
/// need not share one, as when the agent runs in WSL or a container.
pub fn check_path(r: &mut Review, rule: &'static str, at: Json) {
    let Some(path) = at.str().filter(|path| !path.starts_with(Masker::PREFIX)) else { return };
    r.check(rule, is_absolute(&path), at, || format!("{at} is not an absolute path"));
}

pub fn check_line(r: &mut Review, at: Json) {
    if let Some(line) = at.int() {
        r.check("schema.5", line > 0, at, || format!("the line number is {at}"));
    }
}

pub fn call(r: &mut Review, call: Call) {
    check_path(r, "schema.4", call.params.get("path"));
    check_line(r, call.params.get("line"));
}

pub fn read(r: &mut Review, call: Call, reply: Reply) {
    let at = reply.result.get("content");
    // Some clients read a limit of 0 as no limit.
    if let (Some(limit @ 1..), Some(content)) = (call.params.get("limit").int(), at.str()) {
        let lines = content.lines().count();
        r.check("fs.2", lines as i64 <= limit, at, || {
            format!("{lines} lines for a `limit` of {limit}")
        });
    }
}
