//! Finds the line of a field. This parses the input again, so that positions cost nothing until there is an error.

use serde::Serialize;
use serde_json::Value;
use statute_status::MissingRef;

use super::{
    documents::with_huge_numbers_quoted,
    source::{Source, options},
};

/// A place in a file.
#[derive(Clone, Serialize)]
pub(crate) struct Excerpt {
    pub(crate) file: String,
    pub(crate) line: u64,
    pub(crate) column: usize,
    /// The whole line.
    #[serde(rename = "excerpt")]
    pub(crate) text: String,
}

impl Excerpt {
    /// Where `steps` lead in the document that starts on line `document`, or the nearest place on the way.
    pub(crate) fn at<'a>(source: &Source, document: u64, steps: impl Iterator<Item = &'a String>) -> Self {
        let documents = source.outline.get_or_init(|| {
            serde_saphyr::from_multiple_with_options(&with_huge_numbers_quoted(&source.text), options())
                .unwrap_or_default()
        });
        let mut node = documents.iter().find(|found| found.referenced.line() == document);
        let mut place = node.map(|node| node.referenced);
        for step in steps {
            let Some((key, child)) = node.and_then(|node| node.value.0.iter().find(|(key, _)| key.value == *step))
            else {
                break;
            };
            (node, place) = (Some(child), Some(key.referenced));
        }
        let (line, column) = place.map_or((document, 1), |place| (place.line(), place.column()));
        let text = usize::try_from(line).ok().and_then(|line| source.text.lines().nth(line.checked_sub(1)?));
        Self {
            file: source.name.clone(),
            line: line + source.lines_before,
            column: column.try_into().unwrap_or(1),
            text: text.unwrap_or_default().into(),
        }
    }
}

/// A node's fields or items, each with the step that leads to it.
pub(crate) fn children(node: &Value) -> Vec<(String, &Value)> {
    match node {
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), field)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    }
}

/// The keys and indexes of the field that a message begins with, such as `spec.limits["a.b"].when[0]: ...`.
pub(crate) fn steps(message: &str) -> Vec<String> {
    let (mut steps, mut rest) = (Vec::new(), message);
    while let Some((step, after)) = step(rest) {
        steps.push(step);
        rest = after;
    }
    steps
}

fn step(text: &str) -> Option<(String, &str)> {
    let Some(inside) = text.strip_prefix('[') else {
        let text = text.trim_start_matches('.');
        let (name, rest) = text.split_at(text.find(['.', '[', ':'])?);
        return (!name.is_empty()).then(|| (name.into(), rest));
    };
    let mut values = serde_json::Deserializer::from_str(inside).into_iter::<Value>();
    let key = values.next()?.ok()?;
    Some((
        key.as_str().map_or_else(|| key.to_string(), Into::into),
        inside.get(values.byte_offset()..)?.strip_prefix(']')?,
    ))
}

/// The way to the first text in a spec that names what is missing, or for a path under `auth`, that reads it.
pub(crate) fn mention(object: &Value, missing: &MissingRef) -> Option<Vec<String>> {
    fn search(node: &Value, missing: &MissingRef) -> Option<Vec<String>> {
        let below = |key: String, child| Some([vec![key], search(child, missing)?].concat());
        let name = missing.name.as_str();
        let text = |field| node.get(field).and_then(Value::as_str);
        let is_another = text("kind")
            .is_some_and(|kind| (kind, text("sectionName")) != (&missing.kind, missing.section_name.as_deref()));
        match node {
            Value::String(text) => (text == name
                || ((name.starts_with("auth.") || missing.kind == ATTRIBUTE) && text.contains(name)))
            .then(Vec::new),
            Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| below(index.to_string(), item)),
            Value::Object(fields) if !is_another => fields.iter().find_map(|(key, field)| below(key.clone(), field)),
            _ => None,
        }
    }
    Some([vec!["spec".into()], search(object.get("spec")?, missing)?].concat())
}

/// The kind under which [`mention`] looks for an attribute within expressions.
pub(crate) const ATTRIBUTE: &str = "Attribute";
