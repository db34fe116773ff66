//! A diff in version 2: its list of changes, and its patch.

use std::collections::HashSet;

use interop_transcript::path::comparable;

use super::files::check_path;
use crate::json::Json;
use crate::review::Review;

/// The lines of a file's header in a patch that end in one path.
const WITH_PATH: [&str; 6] =
    ["--- ", "+++ ", "rename from ", "rename to ", "copy from ", "copy to "];

pub fn check(r: &mut Review, diff: Json) {
    let (mut changed, mut named) = (HashSet::new(), HashSet::new());
    for change in diff.get("changes").items() {
        let (path, old) = (change.get("path"), change.get("oldPath"));
        check_path(r, "diff.1", path);
        check_path(r, "diff.1", old);
        if let Some(text) = path.str() {
            r.check("diff.1", changed.insert(text), path, || format!("{path} is listed twice"));
        }
        named.extend([path, old].map(|it| comparable(&it.text())));
    }
    let (patch, at) = (diff.get("patch"), diff.get("patch").get("text"));
    let Some(text) = at.str().filter(|it| patch.get("format").is("git_patch") && !it.is_empty())
    else {
        return;
    };
    if !text.starts_with("diff --git ") {
        return r.breach("diff.2", at, || "the patch does not begin with `diff --git`".into());
    }
    let mut in_header = false;
    for line in text.lines() {
        in_header = line.starts_with("diff --git ") || in_header && !line.starts_with("@@");
        let path =
            WITH_PATH.iter().filter(|_| in_header).find_map(|start| line.strip_prefix(start));
        // Git quotes a path with unusual characters, and ends one that has a space with a tab.
        let path = path.map(|it| it.trim_end_matches('\t'));
        if let Some(path) = path.filter(|it| {
            *it != "/dev/null" && !it.starts_with('"') && !named.contains(&comparable(it))
        }) {
            let path = interop_report::shortened(path, 120);
            return r.breach("diff.2", at, || {
                format!("the patch has the path {path:?}, which is not in `changes`")
            });
        }
    }
    r.held("diff.2");
}
