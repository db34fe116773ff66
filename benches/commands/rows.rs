//! The commands that are timed, as lines of shell.

const KIT: &str = env!("CARGO_MANIFEST_DIR");
const STEPS: &str = "--steps init.initialize,update.agent_message_chunk,conn.close";

pub struct Row {
    pub name: String,
    pub line: String,
    /// The same job for release 0.2.0, if that can do it.
    pub old_line: Option<String>,
    /// Succeeds if the row's tools are there.
    pub needs: String,
}

impl Row {
    fn new(name: impl Into<String>, line: impl Into<String>) -> Self {
        Self { name: name.into(), line: line.into(), old_line: None, needs: "true".to_owned() }
    }

    fn old_too(self) -> Self {
        Self { old_line: Some(self.line.replace(" --protocol 1", "")), ..self }
    }

    fn needing(self, needs: impl Into<String>) -> Self {
        Self { needs: needs.into(), ..self }
    }
}

pub fn all() -> Vec<Row> {
    let client = format!("$A client {STEPS} --transport stdio --agent {{agent}}");
    let mut rows = vec![
        Row::new("`check agent`, the reference", "$A check agent --protocol 1 -- $A agent")
            .old_too(),
        // It has a verdict with the exit code 2.
        Row::new("acplint, the reference", "acplint --agent $A --agent-args agent || (($? <= 2))")
            .needing("command -v acplint"),
        Row::new(
            "`check client`, the reference",
            format!("$A check client --protocol 1 -- {client}"),
        )
        .old_too(),
    ];
    for agent in ["claude", "codex", "gemini"] {
        let line = format!("{KIT}/programs/smoke/launch/client.sh {agent}");
        let row = Row::new(format!("`check agent`, real: {agent}"), format!("{line} --protocol 1"));
        let old_line = Some(format!("SMOKE_PRESET={agent} {line}"));
        rows.push(Row {
            old_line,
            ..row.needing(format!("test -d {KIT}/.cache/build/smoke/{agent}"))
        });
    }
    for (name, command) in [
        ("acpx", "$C/node_modules/.bin/acpx --agent {agent} --approve-all exec hello"),
        ("acp-http-client", "node $C/acp-http-client.js {url}"),
    ] {
        let isolated = format!(
            "C={KIT}/.cache/clients; {KIT}/programs/smoke/launch/isolated.sh env HOME=$(mktemp -dp .)"
        );
        let row = Row::new(
            format!("`check client`, real: {name}"),
            format!("{isolated} $A check client --protocol 1 -- {command}"),
        );
        rows.push(row.old_too().needing(format!("test -d {KIT}/.cache/clients/node_modules")));
    }
    let library = format!("cd {KIT} && cargo test --workspace --test acp");
    rows.push(
        Row::new("`cargo test` of examples/agent, once built", &library)
            .needing(format!("{library} --no-run")),
    );
    for walks in [20, 200] {
        let line = format!(
            "$A explore agent --seed 3 --walks {walks} --max-prompts 1000000 --long-prompt '#slow' -- $A agent"
        );
        rows.push(Row::new(format!("`explore`, {walks} walks"), line));
    }
    for prompts in [200, 2000] {
        let (load, all) = (format!("$A load --clients 50 --prompts {prompts}"), 50 * prompts);
        rows.push(
            Row::new(format!("`load`, {all} prompts"), format!("{load} -- $A agent")).old_too(),
        );
        rows.push(
            Row::new(
                format!("the same {all} through `tap`"),
                format!("{load} -- $A tap --transcript tapped.jsonl -- $A agent"),
            )
            .old_too(),
        );
    }
    for (what, file) in [("a check's recording", "check"), ("400,000 frames", "long")] {
        rows.push(Row::new(format!("`lint`, {what}"), format!("$A lint {file}.jsonl")).old_too());
        rows.push(Row::new(format!("`show`, {what}"), format!("$A show {file}.jsonl")));
    }
    for file in ["text", "numbers", "plan"] {
        rows.push(
            Row::new(
                format!("`lint`, a frame with 30 MB of {file}"),
                format!("$A lint {file}.jsonl"),
            )
            .old_too(),
        );
    }
    for prompts in [100, 1000] {
        rows.push(Row::new(
            format!("replay, {prompts} prompts"),
            format!("$A check agent --replay {prompts}.jsonl -- $A agent"),
        ));
    }
    for count in [10, 100] {
        let line = format!("$A report {} --html report.html", "check.json ".repeat(count));
        rows.push(Row::new(format!("`report`, {count} reports as a page"), line).old_too());
    }
    for (what, names) in [
        ("1 cell", "x-rust-typescript-stdio"),
        (
            "the cells of three languages",
            "x-{rust,typescript,python}-{rust,typescript,python}-{stdio,http,ws}",
        ),
    ] {
        let suite = format!(
            "$A --root $ROOT $($A --root $ROOT --list | grep -owFf <(printf '%s\\n' {names}) | sort -u)"
        );
        rows.push(
            Row::new(format!("the matrix, {what}"), &suite)
                .old_too()
                .needing(format!("{suite} --prepare-only")),
        );
    }
    rows
}
