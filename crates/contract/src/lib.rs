//! The step catalogue, its directives, and the lines that programs print.
//!
//! [`Catalogue`] is `steps.json` as types, and [`fixtures`] are the wire values in the built-in
//! copy. A [`Directive`] is a prompt that tells an agent program what to do. Programs report with
//! [`StepLine`]s and a RESULT line, whose [`Figures`] scenarios assert on. [`Probes`] is
//! `probes.json`.

mod catalogue;
mod directive;
mod fixtures;
mod lines;
mod lists;
mod probes;
mod profile;

pub use catalogue::{Catalogue, Conventions, DirectiveHelp, Only, PassRules, Rewording, Step};
pub use directive::{BadDirective, Directive, FsRead};
pub use fixtures::{
    Elicitation, Extension, Fixtures, Permission, UnknownEnums, V2Fixtures, fixtures,
};
pub use lines::{Figures, StepLine, relayed};
pub use lists::{StepTimeouts, list, step_timeouts};
pub use probes::{Basis, CLIENT_LOST, Probe, Probes};
pub use profile::Profile;
