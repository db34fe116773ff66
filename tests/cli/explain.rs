//! `acp-run explain`.

use interop_contract::{Catalogue, Probes};
use interop_judge::Requirement;

use crate::support::{Ran, Scratch};

fn explain(id: &str) -> Ran {
    Scratch::new().run(&["explain", id])
}

#[test]
fn a_requirement_has_its_level_source_and_test() {
    let ran = explain("cancel.1");
    ran.exits(0).says("MUST: a breach fails").says("prompt-turn#cancellation").says("by watching");
}

#[test]
fn an_id_of_acp_tck_gives_every_requirement_behind_it() {
    explain("ACP-TRANSPORT-001").exits(0).says("rpc.1: ").says("stdio.1: ").says("stdio.4: ");
    explain("cancel-001").exits(0).says("cancel.1: ");
}

#[test]
fn steps_and_probes_say_what_they_break() {
    explain("enum.stop").exits(0).says("prompt.1 (the agent, on purpose)");
    explain("raw.batch").exits(0).says("basis").says("rpc.1 (the client, on purpose)");
}

#[test]
fn a_case_has_its_rules_and_a_rule_its_cases() {
    let ran = explain("cancel/permission");
    ran.exits(0).says("cancel.2 (MUST): ").says("check agent --only cancel/permission");
    explain("rpc/ids").exits(0).says("`check agent`").says("`check client`");
    explain("tail-replay").exits(0).says("`check plugin`").says("log-storage");
    explain("cancel.1").says("cancel/permission (agent)");
    explain("cancel/permision").exits(2).says("did you mean `cancel/permission`");
}

#[test]
fn a_typo_gets_the_nearest_name() {
    explain("cancle.1").exits(2).says("did you mean `cancel.1`");
}

#[test]
fn steps_and_probes_name_only_rules_that_exist() {
    let steps = Catalogue::builtin().steps.iter().flat_map(|step| step.declarations());
    let probes = || Probes::builtin().all();
    let declared =
        probes().flat_map(|probe| probe.sides.iter().flat_map(|&it| probe.declarations(it)));
    for declaration in steps.chain(declared) {
        let rule = Requirement::find(&declaration.rule);
        assert!(rule.is_some_and(|rule| rule.tested.is_watched()), "{declaration:?}");
    }
    for rule in probes().filter_map(|probe| probe.rule.as_ref()) {
        assert!(Requirement::find(rule).is_some(), "{rule}");
    }
}
