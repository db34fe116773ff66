//! Reads a JSON Schema that an agent sent, and makes up values that fit it.

use std::cell::Cell;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

/// How many parts of one schema are looked at. References can make it endless.
const BUDGET: usize = 10_000;
/// How deep choices and made-up values may nest.
const MAX_DEPTH: usize = 24;
const MAX_LENGTH: u64 = 4096;
const TEXT: &str = "Mock";

/// A whole schema.
pub struct Schema<'a> {
    root: &'a Value,
    budget: Cell<usize>,
}

/// One form that a value may take: a schema with its references followed and its choices made.
#[derive(Clone, Default)]
pub struct Form<'a> {
    /// The schemas that all apply.
    parts: Vec<&'a Value>,
}

/// The plainest value that fits.
pub fn example(schema: &Value) -> Value {
    Schema::new(schema).example(schema)
}

impl<'a> Schema<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self { root, budget: Cell::new(BUDGET) }
    }

    fn spend(&self) -> bool {
        self.budget.replace(self.budget.get().saturating_sub(1)) > 0
    }

    /// The forms that this part of the schema allows, in its order.
    pub fn forms(&self, part: &'a Value) -> Vec<Form<'a>> {
        self.narrow(Form::default(), part, 0)
    }

    fn narrow(&self, mut form: Form<'a>, part: &'a Value, depth: usize) -> Vec<Form<'a>> {
        if depth > MAX_DEPTH || !self.spend() {
            return Vec::new();
        }
        form.parts.push(part);
        let target = part["$ref"].as_str().and_then(|it| self.root.pointer(it.strip_prefix('#')?));
        let all = target.into_iter().chain(list(&part["allOf"])).map(std::slice::from_ref);
        let any = ["anyOf", "any_of", "oneOf"].map(|key| list(&part[key]));
        all.chain(any).filter(|it| !it.is_empty()).fold(vec![form], |forms, choices| {
            let pairs = forms.iter().flat_map(|form| choices.iter().map(move |it| (form, it)));
            pairs.flat_map(|(form, choice)| self.narrow(form.clone(), choice, depth + 1)).collect()
        })
    }

    /// The plainest value that fits this part of the schema.
    pub fn example(&self, part: &'a Value) -> Value {
        self.make(part, 0, 0)
    }

    /// Values with different `variant`s differ where they can.
    fn make(&self, part: &'a Value, depth: usize, variant: usize) -> Value {
        let forms = self.forms(part);
        // A schema that holds itself can end only at a null.
        let end = forms.iter().find(|form| form.is("null") && form.kinds().count() == 1);
        let Some(form) = end.filter(|_| depth > 3).or(forms.first()) else { return Value::Null };
        if let Some(value) = form.choices().get(variant).or(form.choices().first()) {
            return value.clone();
        }
        match form.kinds().next().unwrap_or_default().as_str() {
            "string" => form.text(variant).into(),
            "integer" | "number" => form.number(variant),
            "boolean" => json!(false),
            "null" => Value::Null,
            _ if depth > MAX_DEPTH => Value::Null,
            "array" => {
                let fixed = list(form.get("prefixItems"));
                let count = form.count("minItems", "min_items").max(fixed.len());
                let are_unique = form.get("uniqueItems") == true;
                let item = |at| {
                    let part = fixed.get(at).unwrap_or(form.get("items"));
                    self.make(part, depth + 1, if are_unique { at } else { 0 })
                };
                (0..count).take_while(|_| self.spend()).map(item).collect()
            }
            _ => {
                let properties = form.properties();
                let member = |name: &str| {
                    let part = properties.get(name).copied().unwrap_or(&Value::Null);
                    (name.to_owned(), self.make(part, depth + 1, variant))
                };
                form.required().into_iter().map(member).collect::<Map<_, _>>().into()
            }
        }
    }
}

impl<'a> Form<'a> {
    /// The value of a keyword, or null.
    pub fn get(&self, keyword: &str) -> &'a Value {
        self.parts.iter().find_map(|part| part.get(keyword)).unwrap_or(&Value::Null)
    }

    fn kinds(&self) -> impl Iterator<Item = String> {
        let kinds = crate::conversation::items(self.get("type")).iter().filter_map(Value::as_str);
        // Gemini writes the types in capitals.
        kinds.map(str::to_lowercase)
    }

    /// Whether it allows this type by name.
    pub fn is(&self, kind: &str) -> bool {
        self.kinds().any(|it| it == kind)
    }

    /// The only values that it allows, if it lists them.
    pub fn choices(&self) -> &'a [Value] {
        match self.get("const") {
            Value::Null => list(self.get("enum")),
            only => std::slice::from_ref(only),
        }
    }

    pub fn properties(&self) -> IndexMap<&'a str, &'a Value> {
        let all = self.parts.iter().filter_map(|part| part["properties"].as_object()).flatten();
        all.map(|(name, part)| (name.as_str(), part)).collect()
    }

    pub fn required(&self) -> IndexSet<&'a str> {
        let all = self.parts.iter().flat_map(|part| list(&part["required"]));
        all.filter_map(Value::as_str).collect()
    }

    /// Gemini also takes a keyword in snake case, and a count as a string.
    fn count(&self, keyword: &str, snake_case: &str) -> usize {
        let read = |it: &Value| it.as_u64().or_else(|| it.as_str()?.parse().ok());
        let count = read(self.get(keyword)).or_else(|| read(self.get(snake_case)));
        count.unwrap_or(0).min(MAX_LENGTH) as usize
    }

    fn text(&self, variant: usize) -> String {
        let formatted = match self.get("format").as_str() {
            Some("date-time") => "2000-01-01T00:00:00Z",
            Some("date") => "2000-01-01",
            Some("time") => "00:00:00Z",
            Some("email") => "mock@example.invalid",
            Some("uri") => "https://example.invalid/",
            Some("uuid") => "00000000-0000-4000-8000-000000000000",
            _ => "",
        };
        if !formatted.is_empty() {
            return formatted.to_owned();
        }
        let text = if variant == 0 { TEXT.to_owned() } else { format!("{variant}{TEXT}") };
        let longest = Some(self.count("maxLength", "max_length")).filter(|it| *it > 0);
        let length = text.len().max(self.count("minLength", "min_length"));
        text.chars().cycle().take(length.min(longest.unwrap_or(length))).collect()
    }

    fn number(&self, variant: usize) -> Value {
        let bound = |closed: &str, open: &str, step: f64| {
            let open = self.get(open).as_f64().map(|it| it + step);
            self.get(closed).as_f64().or(open)
        };
        let low = bound("minimum", "exclusiveMinimum", 1.0);
        let high = bound("maximum", "exclusiveMaximum", -1.0);
        let number = match (low, high) {
            (Some(low), Some(high)) if low > high => low.midpoint(high),
            _ => (low.unwrap_or(1.0) + variant as f64).min(high.unwrap_or(f64::MAX)),
        };
        let is_whole = number.fract() == 0.0 || self.is("integer");
        if is_whole { json!(number.ceil() as i64) } else { json!(number) }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
