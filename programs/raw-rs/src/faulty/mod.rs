//! Peers that are correct but for one named fault.
//!
//! Each side has a model that keeps every rule, and a table of [`Fault`]s. A fault is a few
//! changes to what the model hears and says, or a quirk that the model itself acts on.

pub mod agent;
mod change;
pub mod client;

use std::fmt::Write;
use std::sync::LazyLock;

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
    /// The ids of all the rules that a check reports as broken.
    pub finds: Vec<&'static str>,
    /// The only transport on which it shows, if there is just one.
    pub transport: Option<Transport>,
    /// It is a silence, which only a time limit reveals.
    pub silent: bool,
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
    /// Reads rows of `name | finds | tags | changes | about`. Tags are a transport, `silent` and
    /// `field`. Changes are separated by ` ; `. Lines that begin with `#` are comments.
    fn parse(table: &'static str) -> Self {
        let rows = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        Self(rows.map(|row| parse_row(row).unwrap_or_else(|| panic!("bad row: {row}"))).collect())
    }

    /// Every fault, in the order of the docs.
    pub fn all(&self) -> &[Fault] {
        &self.0
    }

    /// The fault of this name, or for `none` the default. The error suggests the nearest name.
    pub fn find(&self, name: &str) -> Result<&Fault, String> {
        static NONE: LazyLock<Fault> = LazyLock::new(Fault::default);
        let found = self.0.iter().find(|fault| fault.name == name);
        let found = found.or((name == "none").then(|| &*NONE));
        found.ok_or_else(|| interop_input::unknown("fault", name, self.0.iter().map(|it| it.name)))
    }

    /// One line for each fault, for `--list-faults`.
    pub fn listing(&self) -> String {
        let width = self.0.iter().map(|fault| fault.name.len()).max().unwrap_or_default();
        self.0.iter().fold(String::new(), |mut text, Fault { name, about, finds, .. }| {
            let _ = writeln!(text, "{name:width$}  {about} ({})", finds.join(", "));
            text
        })
    }
}

fn parse_row(row: &'static str) -> Option<Fault> {
    let cells: Vec<_> = row.split('|').map(str::trim).collect();
    let [name, finds, tags, changes, about] = cells[..] else { return None };
    let mut fault = Fault {
        name,
        finds: finds.split_whitespace().collect(),
        about,
        changes: changes.split(" ; ").map(Change::parse).collect::<Option<_>>()?,
        ..Fault::default()
    };
    for tag in tags.split_whitespace() {
        match tag {
            "silent" => fault.silent = true,
            "field" => fault.seen_in_the_field = true,
            transport => fault.transport = Some(transport.parse().ok()?),
        }
    }
    Some(fault)
}
