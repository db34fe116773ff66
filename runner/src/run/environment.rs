//! The variables that every process of a scenario gets.

use std::env;
use std::path::Path;

use interop_process::Ports;

use super::Settings;
use crate::Scenario;

pub fn environment(
    scenario: &Scenario,
    settings: &Settings,
    ports: &Ports,
    tmp: &Path,
) -> Vec<(String, String)> {
    let mut env = vec![
        ("ACP_RUN", settings.acp_run.display().to_string()),
        ("TMPDIR", tmp.display().to_string()),
        ("IT_PORT_RANGE", format!("{}-{}", ports.range.start, ports.range.end - 1)),
    ];
    let unproxied = env::var("no_proxy").or_else(|_| env::var("NO_PROXY")).unwrap_or_default();
    if unproxied != "*" {
        let hosts = format!("127.0.0.1,localhost,{unproxied}").trim_end_matches(',').to_owned();
        env.extend([("no_proxy", hosts.clone()), ("NO_PROXY", hosts)]);
    }
    if let Some(cell) = &scenario.cell {
        let users = env::var("STEP_TIMEOUTS").unwrap_or_default();
        let users: Vec<_> = interop_contract::list(&users).map(str::to_owned).collect();
        let ours = cell.step_timeouts.iter().filter_map(|(id, limit)| {
            let key = format!("{id}=");
            let is_free = users.iter().all(|item| !item.starts_with(&key));
            is_free.then(|| format!("{key}{}", limit.as_millis()))
        });
        env.push(("STEP_TIMEOUTS", [ours.collect(), users].concat().join(",")));
    }
    let env = env.into_iter().map(|(key, value)| (key.to_owned(), value));
    env.chain(settings.env.clone()).collect()
}
