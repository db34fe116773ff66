//! One test for each fault of the faulty agent and client: a check finds it, and nothing else.
//!
//! `cargo test --test faults NAME` runs one, as does `FAULT=NAME,...`. With `FAULT_QUARTER=N`, each
//! fault still has to be found, but only the quarter that N picks has to meet every case.

mod agent;
mod client;
mod history;
mod model;
#[path = "../cli/server.rs"]
mod server;

use std::process::ExitCode;

use interop_judge::{Requirement, Tested};
use interop_protocol::Version;
use interop_raw::faulty::{self, Fault, Faults};
use interop_wire::Side;
use libtest_mimic::{Arguments, Trial};

const ACP_RUN: &str = env!("CARGO_BIN_EXE_acp-run");
/// A check mostly waits, so more run at once than there are processors.
const AT_ONCE: usize = 16;

/// What is wrong with the findings for a fault, in every case or only in a few.
type Mismatch = fn(&Fault, bool) -> Option<String>;

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(AT_ONCE);
    let sides: [(_, _, Mismatch, _); 2] = [
        ("agent", faulty::agent::faults(), agent::mismatch, agent::OTHERS),
        (
            "client",
            faulty::client::faults(),
            |it, in_few| interop_process::block_on(client::mismatch(it, in_few)),
            client::OTHERS,
        ),
    ];
    let variable = std::env::var("FAULT").unwrap_or_default();
    let chosen: Vec<_> = variable.split(',').filter(|name| !name.is_empty()).collect();
    let names =
        || sides.iter().flat_map(|side| side.1.all()).map(|fault| fault.name).chain(model::names());
    // Cargo gives a filter to every test program. One with a hyphen can only mean a fault.
    let filter = arguments.filter.as_deref().and_then(|filter| filter.rsplit("::").next());
    let unknown = filter.filter(|it| it.contains('-') && !names().any(|name| name.contains(it)));
    if let Some(name) =
        unknown.or(chosen.iter().copied().find(|it| !names().any(|name| name == *it)))
    {
        eprintln!("error: {}", interop_input::unknown("fault", name, names()));
        return ExitCode::FAILURE;
    }

    let quarter: Option<usize> = std::env::var("FAULT_QUARTER").ok().map(|it| it.parse().unwrap());
    let (mut silent, mut others) = (Vec::new(), model::trials(&chosen));
    for (side, faults, mismatch, general) in sides {
        let numbered = faults
            .by_name()
            .enumerate()
            .flat_map(|(index, all)| all.iter().map(move |it| (index, it)));
        for (index, fault) in
            numbered.filter(|(_, it)| chosen.is_empty() || chosen.contains(&it.name))
        {
            // A fault meets every case in its first version. In a later one a few may show it.
            let is_repeat =
                faults.all().iter().any(|it| it.name == fault.name && it.version < fault.version);
            let is_spared = is_repeat || quarter.is_some_and(|own| index % 4 != own % 4);
            let test = move || match is_spared && !fault.silent && mismatch(fault, true).is_none() {
                true => Ok(()),
                false => mismatch(fault, false).map_or(Ok(()), |page| Err(page.into())),
            };
            let tests = if fault.silent { &mut silent } else { &mut others };
            tests.push(Trial::test(format!("{side}::v{}::{}", fault.version, fault.name), test));
        }
        for (name, test) in general.into_iter().filter(|_| chosen.is_empty()) {
            others.push(Trial::test(format!("{side}::{name}"), move || {
                test();
                Ok(())
            }));
        }
    }
    // The silent ones only wait, which costs nothing while the others are spread among them.
    let gap = others.len() / (silent.len() + 1);
    for (index, test) in silent.into_iter().enumerate() {
        others.insert(index * gap, test);
    }
    libtest_mimic::run(&arguments, others).exit_code()
}

/// One side's rules in each version, but for those that are left out.
fn tested_rules(side: Side) -> impl Iterator<Item = &'static Requirement> {
    let rules = Version::ALL.into_iter().flat_map(Requirement::of);
    rules.filter(move |rule| {
        rule.sides.contains(&side) && !matches!(rule.tested, Tested::LeftOut(_))
    })
}

/// Whether a case with these rules provokes the one with this id.
fn provokes(rules: &[&str], version: Version, id: &str) -> bool {
    rules.iter().any(|own| Requirement::find_in(version, own).is_some_and(|rule| rule.id == id))
}

/// A rule needs a fault in one of its versions.
fn without_fault(
    rules: impl Iterator<Item = &'static Requirement>,
    faults: &Faults,
) -> Vec<&'static str> {
    rules
        .map(|rule| rule.id)
        .filter(|id| !faults.all().iter().any(|fault| fault.finds.contains(id)))
        .collect()
}
