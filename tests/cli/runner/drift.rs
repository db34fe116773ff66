//! `acp-run drift`, with an SDK that is a local git repository.

use super::peers::{commit, git};
use super::*;

#[test]
fn the_pin_is_compared_with_the_tags_that_are_releases() {
    let (suite, sdk) = (suite(), Scratch::new());
    let head = commit(&sdk);
    put(&suite, "peers.json", &json!({"b-sdk": {"url": sdk.path()}}));
    edit(&suite, "matrix.json", |it| it["languages"]["b"]["peers"] = json!(["b-sdk"]));
    suite.run(&["drift"]).exits(0).says(&format!("| b-sdk | 1.2 | unknown | unknown | {head} |"));

    git(&sdk, "tag -a -m release v1.2.0");
    suite.run(&["drift", "--check"]).exits(0).says("| b-sdk | 1.2 | 1.2.0 | 0 |");

    for tag in ["v1.1.0", "1.9.0", "v1.10.0", "v2.0.0-rc.1", "tool-v3.0.0"] {
        git(&sdk, &format!("tag -a -m release {tag}"));
    }
    suite.run(&["drift"]).exits(0).says("| b-sdk | 1.2 | 1.10.0 | 2 |");
    suite.run(&["drift", "--check"]).exits(1);

    put(&suite, "peers.json", &json!({"b-sdk": {"url": sdk.path().join("absent")}}));
    suite.run(&["drift"]).exits(2).says("cannot list the tags of b-sdk");
}
