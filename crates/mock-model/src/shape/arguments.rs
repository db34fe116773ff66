//! Puts a call's values into the arguments that one tool's schema describes.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use super::jobs::{AGENT_KINDS, Content, Job, LABELS, Slot};
use crate::schema::{Form, Schema};

/// How many objects may lie around the one that takes the values.
const MAX_NESTING: usize = 3;

/// Arguments that fit a tool, and how well.
#[derive(Default)]
pub struct Arguments {
    pub members: Map<String, Value>,
    /// The plain names of the members that the tool has beside and around the values.
    pub names: Vec<String>,
    /// The plain names of those that took a value.
    pub filled: Vec<String>,
    /// The place in the job's words of the action that was chosen, for a tool that has several.
    pub action: Option<usize>,
    /// How many texts the tool requires that the call does not have.
    pub made_up: usize,
}

pub struct Writer<'a> {
    pub schema: Schema<'a>,
    pub job: &'a Job,
    /// What the agent says of the tool.
    pub description: &'a str,
}

/// A name in lower case, with only its letters and digits.
fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

impl<'a> Writer<'a> {
    /// An object for this part of the schema, with every slot in it or in one object below it.
    pub fn object(&self, part: &'a Value, slots: &[Slot], depth: usize) -> Option<Arguments> {
        let fitting = self.schema.forms(part).into_iter().filter_map(|form| {
            let arguments = self.direct(&form, slots).or_else(|| self.nested(&form, slots, depth));
            Some(self.complete(&form, arguments?, None))
        });
        fitting.min_by_key(|it| (it.action.unwrap_or(usize::MAX), it.made_up))
    }

    fn direct(&self, form: &Form<'a>, slots: &[Slot]) -> Option<Arguments> {
        let (properties, mut arguments) = (form.properties(), Arguments::default());
        for slot in slots {
            let member = slot.names.iter().find_map(|wanted| {
                let (name, part) = properties.iter().find(|(name, _)| plain(name) == *wanted)?;
                let forms = self.schema.forms(part);
                Some((*name, forms.iter().find_map(|form| self.value(wanted, form, slot.value))?))
            });
            match member {
                Some((name, value)) => {
                    arguments.filled.push(plain(name));
                    arguments.members.insert(name.to_owned(), value);
                }
                None if slot.is_optional => {}
                None => return None,
            }
        }
        Some(arguments)
    }

    fn nested(&self, form: &Form<'a>, slots: &[Slot], depth: usize) -> Option<Arguments> {
        let depth = (depth < MAX_NESTING).then_some(depth + 1)?;
        form.properties().into_iter().find_map(|(name, part)| {
            let listed = self.schema.forms(part).into_iter().find(|form| form.is("array"));
            let inner = listed.as_ref().map_or(part, |form| form.get("items"));
            let mut arguments = self.object(inner, slots, depth)?;
            let object = Value::Object(std::mem::take(&mut arguments.members));
            let value = if listed.is_some() { json!([object]) } else { object };
            arguments.members.insert(name.to_owned(), value);
            Some(arguments)
        })
    }

    fn takes_text(&self, part: &'a Value) -> bool {
        self.schema.forms(part).iter().any(is_text)
    }

    fn value(&self, name: &str, form: &Form<'a>, content: Content) -> Option<Value> {
        let items = form.is("array").then(|| form.get("items"));
        let lists_texts = items.is_some_and(|items| self.takes_text(items));
        match content {
            Content::Text(text) | Content::Command(text) if is_text(form) => Some(text.into()),
            // The parts of one command, and not a list of commands.
            Content::Command(line) if lists_texts && !name.ends_with('s') => {
                Some(json!(["sh", "-c", line]))
            }
            Content::Text(text) | Content::Command(text) => lists_texts.then(|| json!([text])),
            Content::List(texts) if lists_texts => Some(json!(texts)),
            Content::List(texts) if is_text(form) && name.starts_with("todo") => {
                Some(texts.iter().map(|text| format!("- [ ] {text}\n")).collect::<String>().into())
            }
            Content::List(texts) => {
                let forms = self.schema.forms(items?);
                let entry = |(at, text): (usize, &&str)| {
                    forms.iter().find_map(|form| self.entry(form, at, text))
                };
                texts.iter().enumerate().map(entry).collect()
            }
        }
    }

    /// The object for one step or choice.
    pub fn entry(&self, form: &Form<'a>, at: usize, text: &str) -> Option<Value> {
        let slot = Slot { names: LABELS, value: Content::Text(text), is_optional: false };
        let arguments = self.direct(form, &[slot])?;
        Some(self.complete(form, arguments, Some((at, text))).members.into())
    }

    /// Adds what else the object needs. `entry` is its place and text, if it is one of a list.
    fn complete(
        &self,
        form: &Form<'a>,
        mut arguments: Arguments,
        entry: Option<(usize, &str)>,
    ) -> Arguments {
        let (properties, required) = (form.properties(), form.required());
        arguments.names.extend(properties.keys().map(|name| plain(name)));
        let mut members = Map::new();
        let optional = properties.keys().filter(|name| !required.contains(*name));
        for name in required.iter().chain(optional) {
            if arguments.members.contains_key(*name) {
                continue;
            }
            let part = properties.get(name).copied().unwrap_or(&Value::Null);
            let (forms, key) = (self.schema.forms(part), plain(name));
            let choices: Vec<_> = forms.iter().flat_map(Form::choices).collect();
            let choice = |wanted: &[&str]| {
                wanted.iter().enumerate().find_map(|(at, word)| {
                    let is_it = |it: &&&Value| it.as_str().is_some_and(|it| plain(it) == *word);
                    Some((at, (*choices.iter().find(is_it)?).clone()))
                })
            };
            let is_free = choices.is_empty() && forms.iter().any(is_text);
            let action = choice(self.job.words);
            let value = match (key.as_str(), entry) {
                ("status" | "state", Some(_)) if is_free => "pending".into(),
                ("status" | "state", Some(_)) if !choices.is_empty() => {
                    let to_do = choice(&["pending", "notstarted", "todo", "open"]);
                    to_do.map_or_else(|| choices[0].clone(), |(_, value)| value)
                }
                _ if !required.contains(name) => continue,
                _ if action.is_some() => {
                    let (at, value) = action.unzip();
                    arguments.action = at;
                    value.into()
                }
                // Some tools list every member as required, and take a null for "not given".
                _ if forms.iter().any(|form| form.is("null")) => Value::Null,
                ("id", Some((at, _))) if is_free => (at + 1).to_string().into(),
                ("id", Some((at, _))) if choices.is_empty() => (at + 1).into(),
                ("priority", Some(_)) if is_free => "medium".into(),
                (_, Some((_, text))) if is_free => text.into(),
                (key, _) if AGENT_KINDS.contains(&key) => self.general_agent(key, part, &choices),
                ("cwd" | "cd" | "workdir" | "directory" | "workingdirectory", _) if is_free => {
                    ".".into()
                }
                (key, _) if key.starts_with("timeout") && !is_free && choices.is_empty() => {
                    generous_timeout(key, &forms)
                }
                _ => {
                    arguments.made_up += usize::from(is_free || !choices.is_empty());
                    let given = forms.first().map(|form| form.get("default"));
                    given.filter(|it| !it.is_null()).cloned().unwrap_or(self.schema.example(part))
                }
            };
            members.insert((*name).to_owned(), value);
        }
        members.append(&mut arguments.members);
        Arguments { members, ..arguments }
    }

    /// The kind of subagent that takes any task. Most tools list the kinds only in their text.
    fn general_agent(&self, key: &str, part: &Value, choices: &[&Value]) -> Value {
        static GENERAL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?:^|[-*] +|["'`>])\**(general[\w-]*)["'`*]*(?::|<|["'`]|$)"#)
                .expect("a valid pattern")
        });
        let general = |text: &str| Some(GENERAL.captures(text)?[1].into());
        let listed = choices.iter().filter_map(|it| it.as_str()).find_map(general);
        let described = [part["description"].as_str().unwrap_or_default(), self.description];
        // Gemini CLI, which asks for a name, lists its subagents only in its instructions.
        let usual = if key == "agentname" { "generalist" } else { "general-purpose" };
        listed
            .or_else(|| choices.first().map(|it| (*it).clone()))
            .or_else(|| described.into_iter().find_map(general))
            .unwrap_or_else(|| usual.into())
    }
}

fn is_text(form: &Form) -> bool {
    form.is("string") && form.choices().is_empty()
}

/// The plainest number would end a command at once. Without a unit, this is long in either.
fn generous_timeout(name: &str, forms: &[Form]) -> Value {
    let keyword = |keyword| forms.iter().find_map(|form| form.get(keyword).as_u64());
    let wanted = if name.contains("sec") { 60 } else { 60_000 };
    keyword("default").unwrap_or(wanted.min(keyword("maximum").unwrap_or(wanted))).into()
}
