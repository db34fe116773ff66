//! Peers that are correct but for one named fault.
//!
//! Each side has a model that keeps every rule, and a table of [`Fault`]s. A fault is a few
//! changes to what the model hears and says, or a quirk that the model itself acts on.

pub mod agent;
mod change;
pub mod client;

use std::fmt::Write;
use std::sync::LazyLock;

use interop_judge::Requirement;
use interop_protocol::Version;
use interop_wire::Transport;

use self::change::Change;
pub(crate) use self::change::Heard;

/// The limit of many line readers.
const SHORT_LINE_BYTES: usize = 64 * 1024;

/// One way to be wrong. The default changes nothing, which leaves the correct model.
#[derive(Debug, Default)]
pub struct Fault {
    /// What `--fault` takes.
    pub name: &'static str,
    /// The version that it is for. A fault may be in the tables of several.
    pub version: Version,
    /// The ids of all the rules that a check reports as broken.
    pub finds: Vec<&'static str>,
    /// The only transport on which it shows, if there is just one.
    pub transport: Option<Transport>,
    /// It is a silence, which only a time limit reveals.
    pub silent: bool,
    /// It takes a history that no case has, so only `explore` finds it.
    pub needs_history: bool,
    /// It has been reported of real programs.
    pub seen_in_the_field: bool,
    /// What the peer does, as one sentence.
    pub about: &'static str,
    changes: Vec<Change>,
}

/// The faults of one side.
#[derive(Debug)]
pub struct Faults(Vec<Fault>);

impl Faults {
    /// Reads rows of `name | finds | tags | changes | about`. Tags are a transport, `silent`, `history` and
    /// `field`. Changes are separated by ` ; `. Lines that begin with `#` are comments.
    ///
    /// A fault is in each version that its rules bind. In a cell, what follows ` // ` is for version 2,
    /// and `-` as its rules or changes leaves a version out.
    fn parse(table: &'static str) -> Self {
        let rows = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let each = rows.flat_map(|row| {
            Version::ALL
                .map(|version| parse_row(row, version).unwrap_or_else(|| panic!("bad row: {row}")))
        });
        Self(each.filter(|fault| !fault.finds.is_empty()).collect())
    }

    /// Every fault in each of its versions, in the order of the docs.
    pub fn all(&self) -> &[Fault] {
        &self.0
    }

    /// The versions of each fault, together.
    pub fn by_name(&self) -> impl Iterator<Item = &[Fault]> {
        self.0.chunk_by(|a, b| a.name == b.name)
    }

    /// The name, if it is that of a fault or `none`. The error suggests the nearest name.
    pub fn known(&self, name: &str) -> Result<String, String> {
        self.find(name, None).map(|_| name.to_owned())
    }

    /// The fault of this name in a version, or else in its first. `none` changes nothing.
    pub fn find(&self, name: &str, version: Option<Version>) -> Result<&Fault, String> {
        static NONE: LazyLock<[Fault; 2]> =
            LazyLock::new(|| Version::ALL.map(|version| Fault { version, ..Fault::default() }));
        let found =
            self.by_name().find(|it| it[0].name == name).or((name == "none").then(|| &NONE[..]));
        let found = found.ok_or_else(|| {
            interop_input::unknown("fault", name, self.0.iter().map(|it| it.name))
        })?;
        let needs = || format!("the fault `{name}` needs --protocol {}", found[0].version);
        found
            .iter()
            .find(|it| version.is_none_or(|version| it.version == version))
            .ok_or_else(needs)
    }

    /// One line for each fault, for `--list-faults`.
    pub fn listing(&self) -> String {
        let width = self.0.iter().map(|fault| fault.name.len()).max().unwrap_or_default();
        self.by_name().map(|it| &it[0]).fold(
            String::new(),
            |mut text, Fault { name, about, finds, .. }| {
                let _ = writeln!(text, "{name:width$}  {about} ({})", finds.join(", "));
                text
            },
        )
    }
}

fn parse_row(row: &'static str, version: Version) -> Option<Fault> {
    let own =
        |cell: &'static str| cell.split(" //").take(version.number().into()).last().map(str::trim);
    let cells: Vec<_> = row.split('|').filter_map(own).collect();
    let [name, finds, tags, changes, about] = cells[..] else { return None };
    if [finds, changes].contains(&"-") {
        return Some(Fault::default());
    }
    let rules = finds
        .split_whitespace()
        .map(|id| Requirement::find(id).map(|_| Requirement::find_in(version, id)));
    let rules: Vec<_> = rules.collect::<Option<_>>()?;
    let mut fault = Fault {
        name,
        version,
        finds: rules.into_iter().flatten().map(|rule| rule.id).collect(),
        about,
        changes: changes.split(" ; ").map(Change::parse).collect::<Option<_>>()?,
        ..Fault::default()
    };
    for tag in tags.split_whitespace() {
        match tag {
            "silent" => fault.silent = true,
            "history" => fault.needs_history = true,
            "field" => fault.seen_in_the_field = true,
            transport => fault.transport = Some(transport.parse().ok()?),
        }
    }
    Some(fault)
}
