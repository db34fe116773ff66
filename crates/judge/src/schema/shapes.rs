//! Every shape that the schema allows a value: each arm of a union, each optional member present,
//! absent and null, empty and large values, and any JSON where any will do.
//!
//! A shape differs in one place from the least that the schema asks for, so a peer that fails on it
//! shows where. The schema cannot say what an id or a path must be; the caller gives [`Advice`].

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use interop_protocol::Version;
use interop_transcript::Side;
use serde_json::{Map, Value, json};

use super::forms::{Form, Member, forms};
use super::{Part, Schema};

/// Well under the line limit of common readers, which has a rule of its own.
const LARGE_TEXT: usize = 16 * 1024;
const LARGE_LIST: usize = 100;
/// What a template, a markup language or a shell would take for its own.
const ODD_TEXT: &str = "[/b] [x <b>&amp; %s %d {0} {a} $1 \\ \"q\" 'q' `a (*\n\té😀";

/// One value of a definition.
#[derive(Debug, Clone)]
pub struct Shape {
    /// The value.
    pub value: Value,
    /// Where it differs from the least one, such as `content[].oldText`. Empty for the whole.
    pub path: String,
    /// How it differs.
    pub choice: Choice,
    /// Every choice that it makes, that one included.
    pub choices: Vec<Choice>,
}

/// One thing that the schema leaves to the sender.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Choice {
    /// A definition, or one of its members as in `Diff.oldText`.
    pub place: String,
    /// What was chosen there.
    pub way: Way,
}

/// What a sender can choose.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Way {
    /// Only what is required.
    Least,
    /// Every optional member.
    Most,
    /// Every member that may be null, as null.
    AllNull,
    /// The arm of a union that has this name.
    Arm(String),
    /// An optional member is there.
    Present,
    /// It is not.
    Absent,
    /// It is null.
    Null,
    /// A value that is described so, such as "empty".
    Value(String),
}

/// What to do about a member or an arm.
#[derive(Debug, Clone)]
pub enum Advice {
    /// Give it all that the schema allows.
    Any,
    /// Give it only these values, and null if it may be. The first is the ordinary one.
    Only(Vec<Value>),
    /// Leave it out. A member that is required has to be added afterwards.
    Omit,
}

impl Choice {
    /// The choice of this arm of a union.
    pub fn arm(union: &str, name: &str) -> Self {
        Self::new(union, Way::Arm(name.to_owned()))
    }

    /// Whether it is an arm, or a member that is present, absent or null. There are only so many.
    pub fn is_structural(&self) -> bool {
        matches!(self.way, Way::Arm(_) | Way::Present | Way::Absent | Way::Null)
    }

    fn new(place: &str, way: Way) -> Self {
        Self { place: place.to_owned(), way }
    }
}

impl Shape {
    /// Whether it holds a value or variant that only an extension would know.
    pub fn is_custom(&self) -> bool {
        self.choices.iter().any(|it| matches!(&it.way, Way::Arm(name) if name == "custom"))
    }

    fn new(value: Value, place: &str, way: Way) -> Self {
        let choice = Choice::new(place, way);
        Self { value, path: String::new(), choices: vec![choice.clone()], choice }
    }

    /// The same shape as a part of `whole`, which `step` leads into.
    fn within(mut self, step: &str, whole: impl FnOnce(Value) -> Value) -> Self {
        let dot = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        self.path = format!("{step}{dot}{}", self.path);
        Self { value: whole(self.value), ..self }
    }
}

/// How it differs, as in "`content` null".
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of = if self.path.is_empty() { String::new() } else { format!(" of `{}`", self.path) };
        let path = &self.path;
        match &self.choice.way {
            Way::Arm(name) if !path.is_empty() => write!(f, "`{path}` as {name}"),
            Way::Least | Way::Arm(_) => write!(f, "only the required members{of}"),
            Way::Most => write!(f, "every member{of}"),
            Way::AllNull => write!(f, "null for every optional member{of}"),
            Way::Present => write!(f, "`{path}` present"),
            Way::Absent => write!(f, "`{path}` absent"),
            Way::Null => write!(f, "`{path}` null"),
            Way::Value(words) => write!(f, "`{path}` {words}"),
        }
    }
}

/// The shapes of a definition of the stable schema, the least first. `advise` gets the name of a
/// definition, and that of one of its members or arms.
pub fn of(version: Version, definition: &str, advise: &dyn Fn(&str, &str) -> Advice) -> Vec<Shape> {
    let all = &Schema::stable(version).0.definitions;
    let Some((name, schema)) = all.get_key_value(definition) else { return Vec::new() };
    let (varied, enlarged) = Default::default();
    Maker { all, advise, varied, enlarged }.shapes(name, name, schema, Depth::At(0))
}

/// Every structural choice in the messages that this side sends.
pub fn choices_of(version: Version, sender: Side) -> BTreeSet<Choice> {
    let definitions = Schema::stable(version).0.methods.values().flatten();
    let sent = definitions.filter(|it| (it.server == Some(sender)) == (it.part == Part::Result));
    let shapes = sent.flat_map(|it| of(version, &it.name, &|_, _| Advice::Any));
    shapes.flat_map(|shape| shape.choices).filter(Choice::is_structural).collect()
}

/// Whether the stable schema allows these parameters for a request or notification.
pub fn allows(version: Version, method: &str, params: &Value) -> bool {
    let (schema, text, mut spare) = (Schema::stable(version), params.to_string(), Vec::new());
    let definition = schema.method(method).iter().find(|it| it.part != Part::Result);
    let document = crate::json::parse(&text, &mut spare).ok();
    definition
        .zip(document)
        .is_some_and(|(it, json)| schema.flaws(it, json.root(), false).is_empty())
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// Only the ordinary shape is wanted.
    First,
    /// All are, of a value that is inside so many objects.
    At(usize),
}

struct Maker<'a> {
    all: &'a Map<String, Value>,
    advise: &'a dyn Fn(&str, &str) -> Advice,
    /// The members that have had their shapes in this arm of the outermost union.
    varied: HashSet<(&'a str, &'a str)>,
    /// The places that have had a large value.
    enlarged: HashSet<String>,
}

impl<'a> Maker<'a> {
    fn shapes(
        &mut self,
        owner: &'a str,
        place: &str,
        schema: &'a Value,
        depth: Depth,
    ) -> Vec<Shape> {
        let mut found = Vec::new();
        for form in forms(self.all, owner, schema) {
            let is_omitted =
                |(union, arm): &(&str, String)| matches!((self.advise)(union, arm), Advice::Omit);
            if form.kind == Some("null") || form.arms.iter().any(is_omitted) {
                continue;
            }
            if depth == Depth::At(0) {
                self.varied.clear();
            }
            let arms: Vec<_> =
                form.arms.iter().map(|(union, arm)| Choice::arm(union, arm)).collect();
            let mut shapes = self.of_form(owner, place, &form, depth);
            if let Some((first, arm)) = shapes.first_mut().zip(arms.last()) {
                first.choice = arm.clone();
            }
            shapes.iter_mut().for_each(|shape| shape.choices.extend(arms.iter().cloned()));
            found.extend(shapes);
            if depth == Depth::First {
                found.truncate(1);
                break;
            }
        }
        found
    }

    fn of_form(
        &mut self,
        owner: &'a str,
        place: &str,
        form: &Form<'a>,
        depth: Depth,
    ) -> Vec<Shape> {
        let least = |value| Shape::new(value, place, Way::Least);
        let described = |value, words: &str| Shape::new(value, place, Way::Value(words.to_owned()));
        let entries = form.keyword("additionalProperties").filter(|it| it.is_object());
        let number = |keyword| form.keyword(keyword).and_then(Value::as_u64);
        if let Some(constant) = form.keyword("const") {
            return vec![least(constant.clone())];
        }
        let values = match (form.kind, form.keyword("items"), entries) {
            (Some("string"), ..) if form.is_custom => vec![json!("_acp_run")],
            (Some("string"), ..) => {
                let mut shapes =
                    vec![least(json!("A sample")), described(json!(ODD_TEXT), "with markup")];
                shapes.extend(number("minLength").is_none().then(|| described(json!(""), "empty")));
                if number("maxLength").is_none() && self.enlarges(place, depth) {
                    shapes.push(described("Long text. ".repeat(LARGE_TEXT / 11).into(), "large"));
                }
                return shapes;
            }
            (Some("integer"), ..) => {
                let bits = match form.keyword("format").and_then(Value::as_str) {
                    Some("int32") => 31,
                    Some("uint32") => 32,
                    // The most that every parser keeps exact.
                    _ => 53,
                };
                let most = number("maximum").unwrap_or((1 << bits) - 1);
                vec![json!(2), json!(number("minimum").unwrap_or(0)), json!(most)]
            }
            (Some("number"), ..) => vec![json!(0.5), json!(0), json!(1)],
            (Some("boolean"), ..) => vec![json!(true), json!(false)],
            (Some("array"), Some(items), _) => {
                let items = self.shapes(owner, &format!("{place}[]"), items, depth);
                let many = items.first().map(|it| Value::Array(vec![it.value.clone(); LARGE_LIST]));
                let listed = items.into_iter().map(|it| it.within("[]", |item| json!([item])));
                let mut shapes: Vec<_> = listed.collect();
                shapes.extend(number("minItems").is_none().then(|| described(json!([]), "empty")));
                shapes.extend(
                    many.filter(|_| self.enlarges(place, depth)).map(|it| described(it, "large")),
                );
                return shapes;
            }
            (Some("object"), _, Some(entry)) => {
                let entries = self.shapes(owner, &format!("{place}.*"), entry, depth).into_iter();
                let keyed = entries.map(|it| it.within("field", |value| json!({"field": value})));
                return keyed.chain([described(json!({}), "empty")]).collect();
            }
            _ if !form.members.is_empty() => return self.of_object(form, depth),
            (Some(_), ..) => vec![json!({"dev.acp-run/data": {"list": [1, null]}})],
            (None, ..) => any_json(),
        };
        listed(values, place)
    }

    fn of_object(&mut self, form: &Form<'a>, depth: Depth) -> Vec<Shape> {
        let place = |member: &Member| format!("{}.{}", member.owner, member.key);
        let choice = |member: &Member, way| Choice::new(&place(member), way);
        let name = form.members.last().map_or("", |member| member.owner);
        let mut least = Shape::new(json!({}), name, Way::Least);
        let mut most = Shape::new(json!({}), name, Way::Most);
        let mut members = Vec::new();
        for member in &form.members {
            if !member.is_required {
                least.choices.push(choice(member, Way::Absent));
            }
            let is_new = depth != Depth::First && self.varied.insert((member.owner, member.key));
            let inner = match depth {
                Depth::At(depth) if is_new => Depth::At(depth + 1),
                _ => Depth::First,
            };
            let is_tag = form.is_custom && member.is_required && member.schema["type"] == "string";
            let mut shapes = match (self.advise)(member.owner, member.key) {
                Advice::Omit => continue,
                Advice::Only(values) => listed(values, &place(member)),
                Advice::Any if is_tag => listed(vec![json!("_acp_run")], &place(member)),
                Advice::Any => self.shapes(member.owner, &place(member), member.schema, inner),
            };
            if !member.is_required {
                let present = choice(member, Way::Present);
                shapes.iter_mut().for_each(|shape| shape.choices.push(present.clone()));
                if let Some(first) = shapes.first_mut() {
                    (first.choice, first.path) = (present, String::new());
                }
            }
            if let Some(first) = shapes.first() {
                for whole in [&mut most].into_iter().chain(member.is_required.then_some(&mut least))
                {
                    whole.value[member.key] = first.value.clone();
                    whole.choices.extend(first.choices.iter().cloned());
                }
            }
            let is_null = |form: &Form| matches!(form.kind, Some("null") | None);
            let may_be_null = forms(self.all, member.owner, member.schema).iter().any(is_null);
            members.extend(is_new.then_some((member, shapes, may_be_null)));
        }

        let with = |whole: &Shape, member: &Member, shape: Shape| {
            shape.within(member.key, |value| {
                let mut whole = whole.value.clone();
                whole[member.key] = value;
                whole
            })
        };
        let null = |member: &Member| Shape::new(Value::Null, &place(member), Way::Null);
        let mut all_null = Shape::new(least.value.clone(), name, Way::AllNull);
        let (mut single, mut beside_others) = (Vec::new(), Vec::new());
        for (member, shapes, may_be_null) in members {
            let others = shapes.into_iter().skip(member.is_required.into());
            let others = others.chain(may_be_null.then(|| null(member)));
            single.extend(others.map(|shape| with(&least, member, shape)));
            if may_be_null {
                all_null.value[member.key] = Value::Null;
                all_null.choices.push(choice(member, Way::Null));
                beside_others.push(with(&most, member, null(member)));
            }
            if !member.is_required {
                let mut without = Shape::new(most.value.clone(), &place(member), Way::Absent);
                without.value.as_object_mut().map(|it| it.shift_remove(member.key));
                beside_others.push(Shape { path: member.key.to_owned(), ..without });
            }
        }
        // A peer often looks at one member only when another is there.
        beside_others.retain(|_| matches!(depth, Depth::At(0 | 1)) && most.value != least.value);
        beside_others.iter_mut().for_each(|it| it.choices.extend(most.choices.iter().cloned()));
        let is_varied = !single.is_empty();
        let combined =
            [most, all_null].into_iter().filter(|it| is_varied && it.value != least.value);
        let others: Vec<_> = single.into_iter().chain(combined).chain(beside_others).collect();
        [vec![least], others].concat()
    }

    fn enlarges(&mut self, place: &str, depth: Depth) -> bool {
        depth != Depth::First && self.enlarged.insert(place.to_owned())
    }
}

fn listed(values: Vec<Value>, place: &str) -> Vec<Shape> {
    let shape = |(index, value): (usize, Value)| {
        let words = format!("as {}", interop_report::shortened(&value.to_string(), 40));
        Shape::new(value, place, if index == 0 { Way::Least } else { Way::Value(words) })
    };
    values.into_iter().enumerate().map(shape).collect()
}

/// The last has keys that peers often look for, with other types than they expect.
fn any_json() -> Vec<Value> {
    let misleading = json!({"command": ["a", "b"], "path": null, "content": 7, "output": {}});
    let plain = [json!({"key": "value"}), json!({}), json!("text"), json!(""), json!(1.5)];
    plain.into_iter().chain([json!(false), json!([]), json!([1, "a", null]), misleading]).collect()
}

#[cfg(test)]
mod tests {
    use interop_protocol::method;

    use super::*;

    /// The schema gives a format for a URI, and ties one code to its `data`.
    fn advise(_: &str, key: &str) -> Advice {
        match key {
            "uri" | "src" | "url" => Advice::Only(vec![json!("file:///a")]),
            "code" => Advice::Only(vec![json!(-32603)]),
            _ => Advice::Any,
        }
    }

    #[test]
    fn every_shape_of_an_update_fits_the_schema() {
        for version in Version::ALL {
            let shapes = of(version, "SessionUpdate", &advise);
            assert!(shapes.len() > 1000, "{}", shapes.len());
            for shape in shapes {
                let params = json!({"sessionId": "s", "update": shape.value});
                assert!(allows(version, method::UPDATE, &params), "{shape}: {params}");
            }
        }
        assert!(!allows(Version::V1, method::UPDATE, &json!({"sessionId": "s", "update": {}})));
    }

    #[test]
    fn a_member_is_present_absent_null_and_at_its_limits() {
        let shapes = of(Version::V1, "ToolCallLocation", &|_, key| match key {
            "path" => Advice::Only(vec![json!("/a")]),
            "_meta" => Advice::Omit,
            _ => Advice::Any,
        });
        let lines: Vec<_> = shapes.iter().map(|it| it.value.get("line").cloned()).collect();
        let given = [json!(2), json!(0), json!(u32::MAX), Value::Null].map(Some);
        assert_eq!(lines[..5], [&[None][..], &given].concat());
        assert_eq!(shapes[4].to_string(), "`line` null");
    }

    #[test]
    fn the_choices_of_a_side_are_those_of_what_it_sends() {
        let [agent, client] = [Side::Agent, Side::Client].map(|it| choices_of(Version::V1, it));
        let grouped = Choice::arm("SessionConfigSelectOptions", "SessionConfigSelectGroup");
        let cursor = Choice::new("ListSessionsRequest.cursor", Way::Null);
        assert!(agent.contains(&grouped) && !client.contains(&grouped));
        assert!(client.contains(&cursor) && !agent.contains(&cursor));
    }
}
