//! Files with every key of format 1. Later versions must still play them, so they are never edited.

use super::{check_at, results};
use crate::support::{ACP_RUN, REPO, Scratch};

#[test]
fn scenarios_and_a_script_of_format_1_still_play() {
    let folder = format!("{REPO}/tests/cli/scenario_files/format-1");
    let scratch = Scratch::new();
    for name in ["whole.yaml", "mock.yaml"] {
        let text = std::fs::read(format!("{folder}/scenarios/{name}")).unwrap();
        scratch.write(&format!("s/{name}"), text);
    }
    let script = format!("{folder}/script.yaml");
    check_at(&scratch, &[], &["--", ACP_RUN, "agent", "--script", &script]).exits(0);
    let results = results(&scratch);
    assert!(results["every key"].starts_with("pass"), "{results:?}");
    assert!(results["mock"].starts_with("unexercised"), "{results:?}");
}
