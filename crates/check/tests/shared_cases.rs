//! The cases outside `v1` and `v2` serve every version, so they spell nothing that only version 1 has.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Its methods, members and kinds of update, as they would stand in source.
const ONLY_IN_V1: &str = concat!(
    r#"method::v1|"(authenticate|logout|session/(load|set_mode))"|"(fs|terminal)/"#,
    r#"|(agent|client)(Capabilities|Info)|(session|prompt|mcp)Capabilities|loadSession"#,
    r#"|(read|write)TextFile|[mM]odeId|availableModes|"modes"|current_mode_update|"tool_call""#,
    r#"|"toolCall"|"stopReason":|\["result"\]\["stopReason"\]|"(old|new)Text"|option\["id"\]"#,
);

fn shared_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let shared =
        paths.filter(|path| !["v1", "v2"].iter().any(|own| path.file_stem().unwrap() == *own));
    shared.flat_map(|path| if path.is_dir() { shared_files(&path) } else { vec![path] }).collect()
}

#[test]
fn no_shared_case_spells_a_name_of_version_1() {
    let (source, name) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Regex::new(ONLY_IN_V1).unwrap());
    let own = fs::read_to_string(source.join("agent/cases/v1.rs")).unwrap();
    assert!(name.is_match(&own), "the pattern finds the names where they belong");

    let mut found = Vec::new();
    for file in ["agent/cases", "client/cases"].iter().flat_map(|it| shared_files(&source.join(it)))
    {
        let text = fs::read_to_string(&file).unwrap();
        // A table of cases has ids such as `fs/read`.
        let is_table = file.ends_with("cases/mod.rs");
        let lines = text.lines().enumerate().filter(|(_, line)| !is_table && name.is_match(line));
        found
            .extend(lines.map(|(index, line)| format!("{}:{}: {line}", file.display(), index + 1)));
    }
    assert!(found.is_empty(), "build these with interop_protocol:\n{}", found.join("\n"));
}
