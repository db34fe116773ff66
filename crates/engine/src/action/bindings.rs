//! The live values that stand for those in a list of steps.

use std::collections::HashMap;

use interop_transcript::path::{is_windows, to_uri};
use serde_json::Value;

/// Each text that is sent is searched for each folder, so their number is bounded.
const MAX_FOLDERS: usize = 64;

/// A value of the steps whose live counterpart is in an awaited message.
#[derive(Debug, Clone, PartialEq)]
pub struct Binding {
    /// Where that is, as a JSON pointer. Its last key names the members that are rebound.
    pub pointer: &'static str,
    /// The value as the steps have it.
    pub written: String,
    /// It is a folder, and is also rebound at the start of a path in any text.
    pub is_folder: bool,
}

/// What has been bound so far. It may outlive a connection, as sessions do.
#[derive(Debug, Clone, Default)]
pub struct Bindings {
    /// By key, then by written value.
    members: HashMap<String, HashMap<String, String>>,
    /// The longest first.
    folders: Vec<(String, String)>,
}

impl Bindings {
    /// From now on, sends `live` in the place of the binding's value.
    pub fn bind(&mut self, binding: &Binding, live: &str) {
        let key = binding.pointer.rsplit('/').next().unwrap_or_default();
        let members = self.members.entry(key.to_owned()).or_default();
        members.insert(binding.written.clone(), live.to_owned());
        let folder = binding.written.trim_end_matches(['/', '\\']);
        if binding.is_folder && folder.contains(['/', '\\']) {
            let live = live.trim_end_matches('/');
            self.bind_folder(folder.to_owned(), live.to_owned());
            // Only the URI of a POSIX path has that path in it.
            if is_windows(folder) || is_windows(live) {
                self.bind_folder(to_uri(folder), to_uri(live));
            }
        }
    }

    fn bind_folder(&mut self, folder: String, live: String) {
        self.folders.retain(|(written, _)| *written != folder);
        self.folders.truncate(MAX_FOLDERS - 1);
        self.folders.push((folder, live));
        self.folders.sort_by_key(|(written, _)| std::cmp::Reverse(written.len()));
    }

    /// A value with all that is bound replaced. `key` is the member that holds it, or a pointer to that.
    pub fn apply(&self, key: &str, value: &Value) -> Value {
        match value {
            Value::String(text) => {
                let members = self.members.get(key.rsplit('/').next().unwrap_or_default());
                let bound = members.and_then(|members| members.get(text)).cloned();
                bound.unwrap_or_else(|| self.with_live_folders(text)).into()
            }
            Value::Array(items) => items.iter().map(|item| self.apply(key, item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, item)| (key.clone(), self.apply(key, item))).collect()
            }
            other => other.clone(),
        }
    }

    fn with_live_folders(&self, text: &str) -> String {
        let is_in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
        let mut places: Vec<_> = (self.folders.iter())
            .flat_map(|folder| text.match_indices(&folder.0).map(move |(at, _)| (at, folder)))
            .filter(|&(at, (written, _))| {
                !text[..at].ends_with(is_in_name)
                    && !text[at + written.len()..].starts_with(is_in_name)
            })
            .collect();
        places.sort_by_key(|&(at, _)| at);
        let (mut live, mut done) = (String::new(), 0);
        for (at, (written, folder)) in places {
            if at >= done {
                live.extend([&text[done..at], folder]);
                done = at + written.len();
                if is_windows(written) && !is_windows(folder) {
                    let rest = rest_of_path(&text[done..], at == 0);
                    live += &rest.replace('\\', "/");
                    done += rest.len();
                }
            }
        }
        live + &text[done..]
    }
}

/// The beginning of `text` that goes on with a Windows path. In prose, a space ends the path.
fn rest_of_path(text: &str, may_have_spaces: bool) -> &str {
    let is_end = |c: char| c.is_control() || "\"<>|?*:".contains(c) || c == ' ' && !may_have_spaces;
    if text.starts_with('\\') { text.split(is_end).next().unwrap_or_default() } else { "" }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_id_is_rebound_under_its_key_and_a_folder_where_a_path_begins_with_it() {
        let mut bindings = Bindings::default();
        let all = [("/result/sessionId", "1", "s"), ("/cwd", "/w", "/w/b"), ("/cwd", "/w/b", "/c")];
        for (pointer, written, live) in all {
            let binding =
                Binding { pointer, written: written.into(), is_folder: pointer == "/cwd" };
            bindings.bind(&binding, live);
        }
        let written = json!({"sessionId": "1", "text": "1", "paths": ["/w/a /w/b/a", "file:///w", "/work", "/x/w"]});
        let live = json!({"sessionId": "s", "text": "1", "paths": ["/w/b/a /c/a", "file:///w/b", "/work", "/x/w"]});
        assert_eq!(bindings.apply("", &written), live);
    }

    #[test]
    fn a_path_takes_the_form_of_the_live_folders_system() {
        let rebound = |written: &str, live, texts| {
            let mut bindings = Bindings::default();
            let binding = Binding { pointer: "/cwd", written: written.into(), is_folder: true };
            bindings.bind(&binding, live);
            bindings.apply("", &texts)
        };
        let windows = json!([r"C:\w\a b\c", r"See C:\w\a\b or \n", "file:///C:/w/a"]);
        let posix = json!(["/x/a b/c", r"See /x/a/b or \n", "file:///x/a"]);
        assert_eq!(rebound(r"C:\w", "/x", windows), posix);
        let (posix, windows) =
            (json!(["/x/a", "file:///x/a"]), json!([r"C:\w/a", "file:///C:/w/a"]));
        assert_eq!(rebound("/x", r"C:\w", posix), windows);
    }
}
