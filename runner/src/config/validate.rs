//! What the types cannot check in a config: that its names refer to something.

use interop_input::Place;

use super::variables::Variables;
use super::{Config, Process, Trigger};
use crate::problems::Problems;

impl Config {
    /// Adds to `problems` whatever is wrong with the config that was read from `file`.
    pub fn validate(&self, variables: &Variables, file: &Place, problems: &mut Problems) {
        let names: Vec<&str> = self.processes.iter().map(|process| process.name.as_str()).collect();
        if names.is_empty() {
            problems.add(&file.key("processes"), "a scenario needs at least one process");
        }
        for (index, process) in self.processes.iter().enumerate() {
            let place = file.key("processes").index(index);
            problems.require_plain(&place.key("name"), &process.name);
            if names[..index].contains(&names[index]) {
                problems.add(&place.key("name"), "another process has this name");
            }
            let texts = [("dir", Some(&process.dir)), ("build", process.build.as_ref())];
            for (key, text) in texts.into_iter().chain([("run", Some(&process.run))]) {
                variables.validate(text.map_or("", String::as_str), &place.key(key), problems);
            }
            for (key, text) in &process.env {
                variables.validate(text, &place.key("env").key(key), problems);
            }
            self.validate_server_fields(process, &place, problems);
        }
        self.validate_assertions(&names, &file.key("assertions"), problems);
    }

    fn validate_server_fields(&self, process: &Process, place: &Place, problems: &mut Problems) {
        if !process.is_server() && (process.ready.is_some() || !process.samples.is_empty()) {
            problems.add(&place.key("role"), r#"`ready` and `samples` need "role": "server""#);
        }
        for (index, sample) in process.samples.iter().enumerate() {
            let place = place.key("samples").index(index);
            problems.require_plain(&place.key("label"), &sample.label);
            let kind = match sample.on {
                Trigger::Ready => continue,
                Trigger::Line => "process",
                Trigger::Exit => "client process",
            };
            let fits = |other: &&Process| sample.on == Trigger::Line || !other.is_server();
            let names: Vec<_> = self.processes.iter().filter(fits).map(|p| &p.name).collect();
            problems.require_known(&place.key("process"), kind, &sample.process, &names);
            if sample.on == Trigger::Line && sample.line.is_empty() {
                problems.add(&place, "a sample on a line needs `line`");
            }
        }
    }

    fn validate_assertions(&self, names: &[&str], place: &Place, problems: &mut Problems) {
        let assertions = &self.assertions;
        let mut require =
            |place: Place, name| problems.require_known(&place, "process", name, names);
        for (key, processes) in [
            ("requiredOutput", assertions.required_output.keys().collect::<Vec<_>>()),
            ("forbiddenOutput", assertions.forbidden_output.keys().collect()),
            ("requiredPatterns", assertions.required_patterns.keys().collect()),
        ] {
            processes.into_iter().for_each(|name| require(place.key(key).key(name), name));
        }
        for (index, check) in assertions.checks.iter().enumerate() {
            require(place.key("checks").index(index), &check.process);
        }
        for (index, expected) in assertions.expected_failures.iter().enumerate() {
            require(place.key("expectedFailures").index(index).key("process"), &expected.process);
        }
    }
}
