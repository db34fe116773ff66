//! Collects the breaches of a whole transcript into findings, and notes what was put to the test.

use std::collections::{BTreeSet, HashMap, HashSet};

use foldhash::fast::RandomState;
use interop_protocol::{Capability, Version};
use interop_report::{Evidence, without_particulars};
use interop_transcript::{Declaration, Side, Transport};

use crate::capabilities::Capabilities;
use crate::{Finding, Judgement, Need, Requirement};

/// Past this many findings for one rule and side, further ones are counted together.
const MAX_TOPICS: usize = 20;
/// A finding names no more cases than this.
const MAX_CASES: usize = 256;
/// Past this many different handshakes, further ones add nothing to what counts as exercised.
const MAX_PROFILES: usize = 1024;

/// Rules that the same act breaks, depending on the transport and on what else is under way: a frame
/// that is no readable message, and a response to nothing. A declaration of one covers its family.
const FAMILIES: [&[&str]; 2] = [
    &["rpc.1", "rpc.15", "rpc.24", "stdio.1", "stdio.2", "stdio.3", "stdio.4", "stdio.12"],
    &["rpc.2", "rpc.4", "rpc.5"],
];

/// What the recording side has said about one connection.
#[derive(Debug, Default)]
pub struct Scope {
    pub declarations: Vec<Declaration>,
    pub case: Option<String>,
}

/// What a breach is filed under.
#[derive(Clone, Copy)]
pub struct BreachKind<'a> {
    pub rule: &'static str,
    /// Tells different faults under one rule apart, such as two unknown keys. If it is empty, their
    /// places and the general form of their details do.
    pub topic: &'a str,
    /// It is a case of `schema.1`, whatever more specific rule it has.
    pub is_shape: bool,
}

impl From<&'static str> for BreachKind<'_> {
    fn from(rule: &'static str) -> Self {
        Self { rule, topic: "", is_shape: false }
    }
}

impl<'a> BreachKind<'a> {
    pub fn about(rule: &'static str, topic: &'a str) -> Self {
        Self { rule, topic, is_shape: false }
    }
}

/// What makes breaches of one rule the same finding.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Fault {
    pub cause: String,
    /// Empty if the cause alone decides.
    pub place: String,
}

/// The place of a breach, as a report shows it.
#[derive(Debug, Clone)]
pub struct BreachSite {
    pub path: Option<String>,
    pub frames: Vec<Evidence>,
}

/// A breach that later events will confirm or clear.
#[derive(Debug)]
pub struct PendingBreach {
    pub side: Side,
    pub site: BreachSite,
    /// The offending frame, for declarations to match.
    pub text: String,
    pub count: u64,
}

/// The terms on which a connection ran.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Profile {
    pub transport: Transport,
    pub capabilities: Capabilities,
    /// A turn ran to its end, so each side had occasion to overstep.
    pub had_turn: bool,
}

/// A rule, its version, the side that broke it, and who declared that breach.
type Heading = (&'static str, Version, Side, Option<String>);

#[derive(Debug, Default)]
pub struct Ledger {
    /// These hold on every connection.
    pub declarations: Vec<Declaration>,
    pub judgement: Judgement,
    /// The version of the event that is being judged.
    pub version: Version,
    /// That event is no proof against its sender.
    pub is_unsure: bool,
    /// The index of the finding for each breach that it has established.
    pub latest: Vec<usize>,
    /// The index of the finding for each rule, side, declaration and fault.
    filed: HashMap<Heading, HashMap<Fault, usize>>,
    /// The capabilities that were used while advertised, and the rules that guard them.
    used: HashSet<(&'static str, Capability, Version), RandomState>,
    profiles: BTreeSet<Profile>,
    /// The rules that were broken only in the wake of another finding.
    unproven: HashSet<(&'static str, Side, Version)>,
}

impl Ledger {
    pub fn exercise(&mut self, rule: &'static str, side: Side) {
        self.judgement.exercised.insert((rule, side, self.version));
    }

    /// Keeps a rule from counting as held, though its breach is reported under another.
    pub fn withhold(&mut self, rule: &'static str, side: Side) {
        self.unproven.insert((rule, side, self.version));
    }

    pub fn note_use(&mut self, rule: &'static str, capability: Capability) {
        self.used.insert((rule, capability, self.version));
    }

    pub fn note_profile(&mut self, profile: Profile) {
        if self.profiles.len() < MAX_PROFILES {
            self.profiles.insert(profile);
        }
    }

    pub fn block(&mut self, reason: String) {
        let blocked = &mut self.judgement.blocked;
        if blocked.len() < MAX_TOPICS && !blocked.contains(&reason) {
            blocked.push(reason);
        }
    }

    /// Counts a breach by the sender of `text`, if its rule binds the version.
    /// `describe` is called only for the first of its kind.
    pub fn file(
        &mut self,
        scope: &Scope,
        breach: BreachKind,
        fault: Fault,
        side: Side,
        text: &str,
        describe: impl FnOnce() -> (String, BreachSite),
    ) -> Option<&mut Finding> {
        let rule = Requirement::find_in(self.version, breach.rule)?;
        let is_hidden = |id| self.judgement.blind_spots.reason(id, side, breach.is_shape).is_some();
        if self.is_unsure || is_hidden(breach.rule) || is_hidden(rule.id) {
            self.withhold(breach.rule, side);
            return None;
        }
        self.exercise(breach.rule, side);
        let mut declarations = scope.declarations.iter().rev().chain(&self.declarations);
        let declared_by = declarations
            .find(|declared| declared.side == side && covers(declared, breach, text))
            .map(|declared| declared.by.clone());
        let topics =
            self.filed.entry((rule.id, self.version, side, declared_by.clone())).or_default();
        let has_room = topics.len() < MAX_TOPICS || topics.contains_key(&fault);
        let fault = if has_room { fault } else { Fault::default() };
        let findings = &mut self.judgement.findings;
        let index = *topics.entry(fault).or_insert_with_key(|fault| {
            let (detail, BreachSite { path, frames }) = describe();

            let case = scope.case.clone();
            findings.push(Finding {
                rule,
                side,
                detail,
                path,
                cause: fault.cause.clone(),
                frames,
                count: 0,
                case,
                cases: BTreeSet::new(),
                declared_by,
            });
            findings.len() - 1
        });
        if !self.latest.contains(&index) {
            self.latest.push(index);
        }
        let finding = &mut findings[index];
        finding.count += 1;
        if let Some(case) = scope.case.as_ref().filter(|it| !finding.cases.contains(*it)) {
            finding.cases.extend((finding.cases.len() < MAX_CASES).then(|| case.clone()));
        }
        Some(finding)
    }

    pub fn confirm(
        &mut self,
        scope: &Scope,
        rule: &'static str,
        held: PendingBreach,
        detail: &str,
    ) {
        let describe = || (detail.to_owned(), held.site);
        let fault = Fault { cause: without_particulars(detail), ..Fault::default() };
        if let Some(finding) = self.file(scope, rule.into(), fault, held.side, &held.text, describe)
        {
            finding.count += held.count - 1;
        }
    }

    pub fn close(mut self) -> Judgement {
        // Not using a capability that a client lacks proves something only if the same capability
        // was used on a connection that had it.
        for &(rule, capability, version) in &self.used {
            if self.profiles.iter().any(|p| {
                p.had_turn && p.capabilities.version == version && p.capabilities.lacks(capability)
            }) {
                self.judgement.exercised.insert((rule, capability.side().other(), version));
            }
        }
        let proven = self.judgement.exercised.iter().filter(|it| !self.unproven.contains(it));
        let in_force = |&(id, side, version): &(&str, Side, Version)| {
            Some((Requirement::find_in(version, id)?.id, side, version))
        };
        self.judgement.exercised = proven.filter_map(in_force).collect();
        // What came before a handshake belongs to the version that the handshake then chose.
        if let [spoken] = self.judgement.spoken.iter().copied().collect::<Vec<_>>()[..] {
            for finding in &mut self.judgement.findings {
                finding.rule =
                    Requirement::find_in(spoken, finding.rule.id).unwrap_or(finding.rule);
            }
        }
        let meets = |profile: &Profile, need: &Need| match *need {
            Need::Transport(transport) => profile.transport == transport,
            Need::Capability(capability) => profile.capabilities.has(capability),
        };
        self.judgement.applicable = Version::ALL
            .into_iter()
            .flat_map(Requirement::of)
            .filter(|rule| {
                self.profiles.iter().any(|p| {
                    p.capabilities.version == rule.version && rule.needs.iter().all(|n| meets(p, n))
                })
            })
            .map(|rule| (rule.id, rule.version))
            .collect();
        if self.judgement.spoken.is_empty() && self.judgement.blocked.is_empty() {
            self.block(match self.judgement.frames {
                0 => "no message was recorded".to_owned(),
                _ => "no connection got through `initialize`".to_owned(),
            });
        }
        self.judgement
    }
}

fn covers(declared: &Declaration, breach: BreachKind, text: &str) -> bool {
    let same_kind = [breach.rule, Declaration::EVERY_RULE].contains(&&*declared.rule)
        || (breach.is_shape && declared.rule == "schema.1")
        || FAMILIES.iter().any(|ids| ids.contains(&breach.rule) && ids.contains(&&*declared.rule));
    same_kind && text.contains(&declared.contains)
}
