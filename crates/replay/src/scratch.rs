//! The folder to which a replay's effects are confined.

use std::path::{Component, Path, PathBuf};

use interop_process::files::{may_lead_under, real_path};
use serde_json::Value;

use crate::items;

/// The kinds of tool call whose effects stay with the paths that they name.
const FILE_TOOLS: [&str; 5] = ["read", "edit", "search", "move", "delete"];

/// A folder without symlinks, or none, in which case nothing is inside.
#[derive(Debug, Default)]
pub struct Scratch(pub Option<PathBuf>);

impl Scratch {
    /// Whether a path leads into the folder. Hidden files do not count: they hold the settings and
    /// hooks from which editors and agents run commands.
    pub fn holds(&self, path: &str) -> bool {
        let (Some(root), path) = (&self.0, Path::new(path)) else { return false };
        if !may_lead_under(path, root) {
            return false;
        }
        let existing = path.ancestors().find(|it| it.symlink_metadata().is_ok());
        let real =
            existing.and_then(|it| Some(real_path(it).ok()?.join(path.strip_prefix(it).ok()?)));
        let is_plain = |part: Component| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
        let is_inside = |real: PathBuf| {
            real.strip_prefix(root).is_ok_and(|rest| rest.components().all(is_plain))
        };
        path.components().all(|it| it != Component::ParentDir) && real.is_some_and(is_inside)
    }

    /// Whether a tool call works on files, names some, and names none outside the folder.
    pub fn confines(&self, tool: &Value) -> bool {
        let contents =
            items(&tool["content"]).flat_map(|it| [it].into_iter().chain(items(&it["changes"])));
        let places = items(&tool["locations"]).chain(contents);
        let stated = places.flat_map(|it| [&it["path"], &it["oldPath"]]);
        let input = tool["rawInput"].as_object().into_iter().flatten();
        let is_path =
            |key: &str| ["path", "file", "dir"].iter().any(|it| key.to_lowercase().contains(it));
        let given = input.clone().filter(|(key, _)| is_path(key)).map(|(_, value)| value);
        let mut paths = stated.chain(given).filter_map(Value::as_str).peekable();
        FILE_TOOLS.iter().any(|kind| tool["kind"] == *kind)
            && !input.into_iter().any(|(key, _)| ["command", "cmd"].contains(&&**key))
            && paths.peek().is_some()
            && paths.all(|path| self.holds(path))
    }
}

#[cfg(test)]
mod tests {
    use interop_process::files::symlink;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_plain_paths_and_file_tools_are_inside() {
        let outer = tempfile::tempdir().unwrap();
        let root = real_path(outer.path()).unwrap().join("root");
        std::fs::create_dir(&root).unwrap();
        symlink(outer.path(), root.join("link")).unwrap();
        symlink(outer.path().join("new"), root.join("dangling")).unwrap();
        let (scratch, path) =
            (Scratch(Some(root.clone())), |name| format!("{}/{name}", root.display()));
        assert!(
            scratch.holds(&path("a/b.txt"))
                && !Scratch(None).holds(&path("a"))
                && !scratch.holds("a")
        );
        for name in
            ["../x", "a/../../x", "link/x", "dangling", ".git/hooks/pre-commit", "../root2/x"]
        {
            assert!(!scratch.holds(&path(name)), "{name}");
        }
        let tool = |kind, input| json!({"kind": kind, "locations": [{"path": path("a")}], "rawInput": input});
        assert!(scratch.confines(&tool("edit", json!({"file_path": path("a")}))));
        assert!(!scratch.confines(&tool("edit", json!({"file_path": path("../a")}))));
        assert!(!scratch.confines(&tool("edit", json!({"command": "make"}))));
        assert!(!scratch.confines(&tool("execute", json!({}))));
        assert!(!scratch.confines(&json!({"kind": "edit"})));
    }
}
