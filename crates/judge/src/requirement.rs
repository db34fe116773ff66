//! The table of requirements, read from `data/requirements.txt` and `data/effects.txt`.

use std::fmt;
use std::sync::{LazyLock, OnceLock};

use interop_protocol::{Capability, Version, Versions};
use interop_report::{Harm, Outcome, Status};
use interop_transcript::{Side, Transport};

const MODEL: &str = "model";

/// One rule of the protocol.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Requirement {
    /// Such as `cancel.1`. It never changes.
    pub id: &'static str,
    /// The heading that it stands under.
    pub area: &'static str,
    /// Whom it binds.
    pub sides: &'static [Side],
    /// The version whose level and source it has.
    pub version: Version,
    /// Every version that it binds.
    pub versions: Versions,
    /// The rule that takes its place in a version that it does not bind.
    pub successor: Option<&'static str>,
    /// How binding it is.
    pub level: Level,
    /// What a breach does to the user of an editor.
    pub harm: Harm,
    /// How the kit puts it to the test.
    pub tested: Tested,
    /// It applies only where all of these hold.
    pub needs: Vec<Need>,
    /// Only an agent that calls the mock model can put it to the test.
    pub needs_model: bool,
    /// A link to its source.
    pub spec: String,
    /// The ids that acp-tck has for it, without their `ACP-` prefix.
    pub tck: Vec<&'static str>,
    /// The rule, as Markdown on one line.
    pub text: &'static str,
}

/// How binding a requirement is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// The spec says MUST, or the schema demands it.
    Must,
    /// The spec says SHOULD.
    Should,
    /// The spec says or implies it without a keyword.
    Implied,
    /// No rule, but users depend on it.
    Robustness,
    /// It comes from a proposal that is not yet part of the spec.
    Draft,
    /// The sources disagree or are silent.
    Note,
}

impl Level {
    /// The status of a breach. With `strict`, what would warn fails.
    pub fn status(self, strict: bool) -> Status {
        match self {
            Self::Must => Status::Fail,
            Self::Note => Status::Note,
            _ if strict => Status::Fail,
            _ => Status::Warn,
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Must => "MUST",
            Self::Should => "SHOULD",
            Self::Implied => "implied",
            Self::Robustness => "robustness",
            Self::Draft => "draft",
            Self::Note => "note",
        })
    }
}

/// How the kit puts a requirement to the test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tested {
    /// The monitor sees a breach in any traffic.
    Watched,
    /// Only a case of `check` can bring it about and tell.
    Provoked,
    /// The monitor sees some breaches, and a case of `check` finds the rest.
    Both,
    /// Not tested, for this reason.
    LeftOut(&'static str),
}

impl Tested {
    /// Whether the monitor judges it.
    pub fn is_watched(self) -> bool {
        matches!(self, Self::Watched | Self::Both)
    }

    /// Whether it takes a case of `check` to judge all of it.
    pub fn is_provoked(self) -> bool {
        matches!(self, Self::Provoked | Self::Both)
    }
}

impl fmt::Display for Tested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Watched => f.write_str("by watching the traffic"),
            Self::Provoked => f.write_str("by a case of `acp-run check`"),
            Self::Both => f.write_str("by watching the traffic, and by a case of `acp-run check`"),
            Self::LeftOut(reason) => write!(f, "not at all. {reason}"),
        }
    }
}

/// A condition under which a requirement applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// The connection uses this transport.
    Transport(Transport),
    /// The side that can have this capability has it.
    Capability(Capability),
}

impl Need {
    /// What is needed, in the words of this version.
    pub fn describe(self, version: Version) -> String {
        match self {
            Self::Transport(transport) => format!("the {transport} transport"),
            Self::Capability(it) => {
                format!("the {} capability `{}`", it.side(), version.name_of(it))
            }
        }
    }
}

impl Requirement {
    /// Every requirement, in the order of the docs, each as it is in the first version that it binds.
    pub fn all() -> &'static [Self] {
        static TABLE: LazyLock<Vec<Requirement>> = LazyLock::new(|| {
            let rows = Version::ALL.map(rows);
            let first = |index: usize| {
                rows.iter().map(|it| &it[index]).find(|it| it.is_in_force()).cloned()
            };
            (0..rows[0].len()).filter_map(first).collect()
        });
        &TABLE
    }

    /// The requirements that bind this version.
    pub fn of(version: Version) -> &'static [Self] {
        static TABLES: [OnceLock<Vec<Requirement>>; Version::ALL.len()] =
            [const { OnceLock::new() }; _];
        let table = || rows(version).into_iter().filter(Self::is_in_force).collect();
        TABLES[usize::from(version.number()) - 1].get_or_init(table)
    }

    /// The requirement with this id.
    pub fn find(id: &str) -> Option<&'static Self> {
        Self::all().iter().find(|requirement| requirement.id == id)
    }

    /// The requirement with this id as it binds this version, or else the one that takes its place there.
    pub fn find_in(version: Version, id: &str) -> Option<&'static Self> {
        let find = |id: &str| Self::of(version).iter().find(|requirement| requirement.id == id);
        find(id).or_else(|| find(Self::find(id)?.successor?))
    }

    /// All that it needs, in words.
    pub fn needs_in_words(&self) -> String {
        self.needs.iter().map(|need| need.describe(self.version)).collect::<Vec<_>>().join(" and ")
    }

    fn is_in_force(&self) -> bool {
        self.versions.includes(self.version)
    }

    /// A result under this rule for one side, with the rule's level and source.
    pub fn outcome(&self, side: Side, status: Status, detail: impl Into<String>) -> Outcome {
        Outcome {
            side: Some(side),
            rule: Some(self.id.to_owned()),
            protocol: self.version.stored(),
            level: Some(self.level.to_string()),
            area: Some(self.area.to_owned()),
            statement: Some(self.text.to_owned()),
            spec: Some(self.spec.clone()),
            ..Outcome::new(self.id, status, detail)
        }
    }

    /// The result for a side that broke this rule, with the status that the level calls for.
    pub fn broken(&self, side: Side, strict: bool, detail: impl Into<String>) -> Outcome {
        let outcome = self.outcome(side, self.level.status(strict), detail);
        Outcome { expected: Some(self.text.to_owned()), harm: self.harm, ..outcome }
    }
}

/// Every row, read for this version whether it binds it or not.
fn rows(version: Version) -> Vec<Requirement> {
    let (mut area, mut table) = ("", Vec::new());
    let files = [include_str!("../data/requirements.txt"), include_str!("../data/effects.txt")];
    for line in files.into_iter().flat_map(str::lines) {
        if let Some(heading) = line.strip_prefix("# ") {
            area = heading;
        } else if !line.is_empty() && !line.starts_with(';') {
            table.push(parse(version, area, line).unwrap_or_else(|| panic!("bad row: {line}")));
        }
    }
    table
}

fn parse(version: Version, area: &'static str, row: &'static str) -> Option<Requirement> {
    let cells: Vec<_> = row.split('|').map(str::trim).collect();
    let [id, side, versions, level, harm, tested, needs, source, tck, text, ref reason @ ..] =
        cells[..]
    else {
        return None;
    };
    let (versions, successor) =
        versions.split_once('>').map_or((versions, None), |(it, next)| (it, Some(next)));
    let versions = if versions.is_empty() { Versions::All } else { versions.parse().ok()? };
    let level = level.split('/').take(version.number().into()).last()?;
    Some(Requirement {
        id,
        area,
        version,
        versions,
        successor,
        sides: match side {
            "agent" => &[Side::Agent],
            "client" => &[Side::Client],
            "both" => &[Side::Agent, Side::Client],
            _ => return None,
        },
        level: match level {
            "must" => Level::Must,
            "should" => Level::Should,
            "implied" => Level::Implied,
            "robustness" => Level::Robustness,
            "draft" => Level::Draft,
            "note" => Level::Note,
            _ => return None,
        },
        harm: match harm {
            "severe" => Harm::Severe,
            "" => Harm::Moderate,
            "minor" => Harm::Minor,
            "code" => Harm::ErrorCode,
            _ => return None,
        },
        tested: match (tested, reason) {
            ("watch", []) => Tested::Watched,
            ("provoke", []) => Tested::Provoked,
            ("both", []) => Tested::Both,
            ("no", [reason]) => Tested::LeftOut(reason),
            _ => return None,
        },
        needs: needs
            .split_whitespace()
            .filter(|it| *it != MODEL)
            .map(need)
            .collect::<Option<_>>()?,
        needs_model: needs.split_whitespace().any(|it| it == MODEL),
        spec: link(source, version, versions),
        tck: tck.split_whitespace().collect(),
        text,
    })
}

fn need(word: &'static str) -> Option<Need> {
    Capability::named(word).map(Need::Capability).or(word.parse().ok().map(Need::Transport))
}

fn link(source: &str, version: Version, versions: Versions) -> String {
    const SITE: &str = "https://agentclientprotocol.com";
    match source.split_once('#') {
        _ if source.starts_with("https://") => source.to_owned(),
        Some(("jsonrpc", section)) => format!("https://www.jsonrpc.org/specification#{section}"),
        Some(("rfd", section)) => {
            format!("{SITE}/rfds/streamable-http-websocket-transport#{section}")
        }
        // A row for all versions names a section of version 1, which a later one may lack.
        Some((page, _))
            if version != Version::V1 && versions == Versions::All && page != "schema" =>
        {
            format!(
                "{SITE}/protocol/v{version}/{}",
                page.replace("prompt-turn", "prompt-lifecycle")
            )
        }
        _ if version == Version::V1 => format!("{SITE}/protocol/v1/{source}"),
        _ => format!(
            "{SITE}/protocol/v{version}/{}",
            source.replace("prompt-turn", "prompt-lifecycle")
        ),
    }
}
