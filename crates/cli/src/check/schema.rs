//! What `kubectl apply` would refuse: a policy against its CRD's schema, and the API server's rules for metadata.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{LazyLock, Mutex},
};

use cel::{Context, Program};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use statute_status::{ConditionType, Reason};

use super::fault::{Fault, Sort};
use crate::{Judged, KINDS, Kind, Manifest, files::locate::children, manifest::WithoutNulls};

/// The keywords that our CRDs use, and two for metadata: `propertyNames` and `title`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Schema {
    r#type: Option<String>,
    properties: Option<BTreeMap<String, Self>>,
    additional_properties: Option<Box<Self>>,
    property_names: Option<Box<Self>>,
    items: Option<Box<Self>>,
    all_of: Vec<Self>,
    required: Vec<String>,
    r#enum: Vec<Value>,
    pattern: Option<String>,
    /// The pattern in words.
    title: Option<String>,
    format: Option<String>,
    #[serde(alias = "minLength", alias = "minItems")]
    minimum: Option<f64>,
    #[serde(alias = "maxLength", alias = "maxItems")]
    maximum: Option<f64>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    keeps_unknown: bool,
    #[serde(rename = "x-kubernetes-validations")]
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
struct Rule {
    rule: String,
    message: Option<String>,
}

/// By kind, that of a whole manifest.
static SCHEMAS: LazyLock<BTreeMap<&str, Schema>> =
    LazyLock::new(|| KINDS.iter().filter_map(|kind| Some((kind.resource.kind, of_manifest(kind)?))).collect());

static PATTERNS: LazyLock<Mutex<HashMap<String, Option<Regex>>>> = LazyLock::new(Mutex::default);
static PROGRAMS: LazyLock<Mutex<HashMap<String, Option<Program>>>> = LazyLock::new(Mutex::default);

const UNCHECKED_METADATA: &str = "generateName finalizers ownerReferences uid resourceVersion generation creationTimestamp \
    deletionTimestamp deletionGracePeriodSeconds managedFields selfLink";

/// What kubectl reads as a bool, and we do not.
const BOOLS: [&str; 6] = ["y", "yes", "on", "n", "no", "off"];

fn of_manifest(kind: &Kind) -> Option<Schema> {
    let (label, name) = ("[a-z0-9]([-a-z0-9]*[a-z0-9])?", "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?");
    let domain = format!(r"{label}(\.{label})*");
    let text = |pattern: &str, most, marks: &str| {
        let title = format!("it may have {marks}, and must begin and end with a letter or a digit");
        json!({"type": "string", "pattern": format!("^({pattern})$"), "title": title, "maxLength": most})
    };
    let (lower, any) = ("lower-case letters, digits and -", "letters, digits, -, _ and .");
    let map = |flags, value| json!({"type": "object", "propertyNames": text(&format!("{flags}({domain}/)?{name}"), 317, "a domain and /, and then letters, digits, -, _ and ."), "additionalProperties": value});
    let checked = [
        ("name", text(&domain, 253, "lower-case letters, digits, - and .")),
        ("namespace", text(&format!("({label})?"), 63, lower)),
        ("labels", map("", text(&format!("({name})?"), 63, any))),
        ("annotations", map("(?i)", json!({"type": "string"}))),
    ];
    let metadata: Value =
        UNCHECKED_METADATA.split_whitespace().map(|field| (field, json!({}))).chain(checked).collect();
    let fields = json!({
        "apiVersion": {"enum": [kind.resource.api_version()]}, "kind": {}, "metadata": {"properties": metadata},
        "spec": (kind.schema)().pointer("/properties/spec"), "status": {},
    });
    Schema::deserialize(json!({"properties": fields})).ok()
}

/// Of a policy that is `Invalid`, the spec is only searched for unknown fields. Its status names the rest.
pub(super) fn faults(policy: &Judged<'_>) -> Vec<Fault> {
    let is_invalid = policy.status.reason(ConditionType::Accepted) == Some(Reason::Invalid);
    let mut walk = Walk { manifest: policy.manifest, is_invalid, steps: Vec::new(), faults: Vec::new() };
    if let Some(schema) = SCHEMAS.get(policy.kind) {
        walk.visit(&json!(WithoutNulls(&policy.manifest.object)), schema);
    }
    walk.faults
}

struct Walk<'a> {
    manifest: &'a Manifest,
    is_invalid: bool,
    steps: Vec<String>,
    faults: Vec<Fault>,
}

impl Walk<'_> {
    fn visit(&mut self, node: &Value, schema: &Schema) {
        let is_told = self.is_invalid && self.steps.first().is_some_and(|first| first == "spec");
        let cause = (!is_told).then(|| schema.refusal(node).or_else(|| self.unquoted_bool(node, schema))).flatten();
        if let Some(cause) = cause {
            self.refuse(format!("the API server would refuse {}: {cause}", self.steps.join(".")));
        }
        let (known, any) =
            (schema.properties.as_ref(), schema.additional_properties.as_deref().or(schema.items.as_deref()));
        for (name, child) in children(node) {
            self.steps.push(name.clone());
            if let Some(cause) = schema.property_names.as_ref().and_then(|names| names.refusal(&json!(name))) {
                self.refuse(format!("the API server would refuse the key {name:?}: {cause}"));
            }
            let is_closed = node.is_object() && !schema.keeps_unknown && (known.is_some() || schema.r#type.is_some());
            match known.and_then(|known| known.get(&name)).or(any) {
                Some(below) => self.visit(child, below),
                None if is_closed => self.unknown(&name, known.into_iter().flat_map(BTreeMap::keys)),
                None => {}
            }
            self.steps.pop();
        }
    }

    fn unknown<'a>(&mut self, name: &str, known: impl Iterator<Item = &'a String>) {
        let scored =
            known.map(|field| (strsim::damerau_levenshtein(&field.to_lowercase(), &name.to_lowercase()), field));
        let guess = scored.min().filter(|(distance, field)| *distance <= field.len().div_ceil(3));
        let guess = guess.map(|(_, field)| format!("; did you mean {field}?")).unwrap_or_default();
        self.refuse(format!(
            "there is no field {}, so the API server refuses or drops it{guess}",
            self.steps.join(".")
        ));
    }

    fn unquoted_bool(&self, node: &Value, schema: &Schema) -> Option<String> {
        let word = node.as_str().filter(|word| schema.r#type.is_some() && BOOLS.contains(&&*word.to_lowercase()))?;
        let at = self.manifest.as_read(&self.steps)?;
        let from_key: String = at.text.chars().skip(at.column.saturating_sub(1)).collect();
        let value = from_key.strip_prefix(self.steps.last()?.as_str()).and_then(|rest| rest.strip_prefix(':'));
        let is_bare = value.unwrap_or(&from_key).trim_start().starts_with(word);
        is_bare.then(|| format!("kubectl reads {word} as a bool; put it in quotes"))
    }

    fn refuse(&mut self, message: String) {
        self.faults.push(Fault { sort: Sort::Schema, steps: self.steps.clone(), message });
    }
}

impl Schema {
    /// Why a value does not fit, whatever its children are.
    fn refusal(&self, node: &Value) -> Option<String> {
        let (r#type, size, unit) = match node {
            Value::Null => return self.r#type.as_ref().map(|_| "it is null".into()),
            Value::Bool(_) => ("boolean", None, ""),
            Value::Number(number) if number.as_f64().is_some_and(|all| all.fract() == 0.0) => {
                ("integer", number.as_f64(), "")
            }
            Value::Number(number) => ("number", number.as_f64(), ""),
            Value::String(text) => ("string", json!(text.chars().count()).as_f64(), " characters"),
            Value::Array(items) => ("array", json!(items.len()).as_f64(), " items"),
            Value::Object(_) => ("object", None, ""),
        };
        let maximum = self.maximum.or((self.format.as_deref() == Some("int32")).then_some(i32::MAX.into()));
        let other_type =
            self.r#type.as_ref().filter(|own| *own != r#type && (own.as_str(), r#type) != ("number", "integer"));
        let choices = || self.r#enum.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ");
        let causes = [
            other_type.map(|own| format!("its type must be {own}, and is {type}")),
            (!self.r#enum.is_empty() && !self.r#enum.contains(node)).then(|| format!("it must be {}", choices())),
            self.required.iter().find(|field| node.get(field).is_none()).map(|field| format!("it needs {field}")),
            self.minimum
                .filter(|least| size.is_some_and(|size| size < *least))
                .map(|least| format!("the least is {least}{unit}")),
            maximum
                .filter(|most| size.is_some_and(|size| size > *most))
                .map(|most| format!("the most is {most}{unit}")),
            self.pattern
                .as_ref()
                .filter(|pattern| !matches(pattern, node))
                .map(|pattern| self.title.clone().unwrap_or_else(|| format!("it must match {pattern}"))),
        ];
        let broken = || self.rules.iter().find(|rule| !holds(&rule.rule, node));
        (causes.into_iter().flatten().next())
            .or_else(|| self.all_of.iter().find_map(|part| part.refusal(node)))
            .or_else(|| broken().map(|Rule { rule, message }| message.as_ref().unwrap_or(rule).clone()))
    }
}

fn matches(pattern: &str, node: &Value) -> bool {
    let Some((text, mut all)) = node.as_str().zip(PATTERNS.lock().ok()) else { return true };
    all.entry(pattern.into())
        .or_insert_with(|| Regex::new(pattern).ok())
        .as_ref()
        .is_none_or(|found| found.is_match(text))
}

/// One that cannot be evaluated has met a fault below, which is found there.
fn holds(rule: &str, node: &Value) -> bool {
    let (Ok(mut all), mut context) = (PROGRAMS.lock(), Context::default()) else { return true };
    let program = all.entry(rule.into()).or_insert_with(|| Program::compile(rule).ok()).as_ref();
    let program = program.filter(|_| context.add_variable("self", node).is_ok());
    program.and_then(|program| program.execute(&context).ok()) != Some(false.into())
}
