//! The suite that the binary carries.

use super::*;

#[test]
fn the_built_in_suite_runs_from_any_folder_with_no_cargo() {
    let scratch = Scratch::new();
    scratch.script("bin/cargo", "exit 1");
    let path = format!("{}/bin:{}", scratch.path().display(), std::env::var("PATH").unwrap());
    let start = |scenario| {
        let mut command = scratch.acp_run(&[scenario, "--steps", "fs.write,raw.id.zero"]);
        let cache = scratch.path().join("it's a $cache");
        command
            .env("PATH", &path)
            .env("HOME", &cache)
            .env("XDG_CACHE_HOME", &cache)
            .spawn()
            .unwrap()
    };
    // Both unpack it at once.
    for (run, count) in
        [(start("self-rust-*"), "5 scenarios"), (start("conf-rust-*"), "6 scenarios")]
    {
        Ran::wait(run).exits(0).says(count);
    }
}

#[test]
fn every_language_has_its_cells() {
    let listed = Scratch::new().run(&["gen", "--list", "--self"]);
    for (name, content) in [
        ("self-rust-ws", "69 steps"),
        ("x-kotlin-java-ws", "72 steps"),
        ("conf-java-agent-http", "40 probes"),
        ("conf-go-client-stdio", "6 steps"),
        ("conf-python-client-catalogue-ws", "18 steps, 23 probes"),
    ] {
        let line =
            listed.exits(0).stdout.lines().find(|line| line.starts_with(&format!("{name} ")));
        assert!(line.is_some_and(|line| line.contains(content)), "{name}: {line:?}");
    }
    listed.never_says("x-kotlin-rust-http").never_says("conf-kotlin-client-http");
}
