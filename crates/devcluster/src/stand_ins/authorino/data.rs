//! What Authorino knows of a request, and the expressions that read it. Its CEL runs in the `cel` crate, and its Rego in
//! regorus. Of a selector's syntax, only paths and templates are modelled.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use cel::{Context, Env};
use serde_json::{Map, Value, json};

use super::config::{Condition, Dynamic};

pub(super) struct Data<'a> {
    pub(super) request: &'a Value,
    pub(super) auth: Map<String, Value>,
    pub(super) patterns: &'a BTreeMap<String, Vec<Condition>>,
}

impl Data<'_> {
    /// Sets `auth.<section>.<name>`.
    pub(super) fn note(&mut self, section: &str, name: &str, value: Value) {
        if let Value::Object(entries) = self.auth.entry(section).or_insert_with(|| json!({})) {
            entries.insert(name.into(), value);
        }
    }

    pub(super) fn all_hold(&self, conditions: &[Condition]) -> bool {
        conditions.iter().all(|condition| self.holds(condition))
    }

    /// None if an expression fails.
    pub(super) fn value(&self, Dynamic { value, selector, expression }: &Dynamic) -> Option<Value> {
        match (expression, selector) {
            (Some(code), _) => self.evaluate(code),
            (_, Some(template)) if template.contains('{') => Some(self.fill(template).into()),
            (_, Some(path)) => Some(self.select(path)),
            _ => Some(value.clone().unwrap_or_default()),
        }
    }

    /// An expression that fails gives an empty text.
    pub(super) fn text(&self, dynamic: &Dynamic) -> String {
        as_text(&self.value(dynamic).unwrap_or_default())
    }

    /// The values of some Rego's rules.
    pub(super) fn rego(&self, rules: &str) -> anyhow::Result<Value> {
        let mut engine = regorus::Engine::new();
        engine.set_rego_v0(true);
        engine.set_strict_builtin_errors(false);
        engine.add_policy("rules".into(), format!("package rules\ndefault allow = false\n{rules}"))?;
        engine.set_input_json(&self.tree().to_string())?;
        let results = engine.eval_query("data.rules".into(), false)?.result;
        Ok(serde_json::to_value(
            results.first().and_then(|result| result.expressions.first()).map(|found| &found.value),
        )?)
    }

    fn holds(&self, condition: &Condition) -> bool {
        let Condition { predicate, pattern_ref, selector, operator, value, all, any } = condition;
        let compares = |path: &String| {
            let found = self.select(path);
            let includes = || found.as_array().is_some_and(|items| items.iter().any(|item| as_text(item) == *value));
            match operator.as_str() {
                "eq" => as_text(&found) == *value,
                "neq" => as_text(&found) != *value,
                "incl" => includes(),
                "excl" => !includes(),
                _ => regex::Regex::new(value).is_ok_and(|pattern| pattern.is_match(&as_text(&found))),
            }
        };
        predicate.iter().all(|code| self.evaluate(code) == Some(true.into()))
            && pattern_ref.iter().all(|name| self.patterns.get(name).is_some_and(|named| self.all_hold(named)))
            && selector.iter().all(compares)
            && self.all_hold(all)
            && (any.is_empty() || any.iter().any(|one| self.holds(one)))
    }

    fn tree(&self) -> Value {
        json!({"request": self.request, "context": {"request": {"http": self.request}}, "auth": self.auth})
    }

    fn select(&self, path: &str) -> Value {
        let pointer =
            path.replace('/', "~1").split(r"\.").map(|part| part.replace('.', "/")).collect::<Vec<_>>().join(".");
        self.tree().pointer(&format!("/{pointer}")).cloned().unwrap_or_default()
    }

    fn fill(&self, template: &str) -> String {
        let mut parts = template.split('{');
        let start = parts.next().unwrap_or_default().to_owned();
        parts
            .filter_map(|part| part.split_once('}'))
            .fold(start, |text, (path, rest)| text + &as_text(&self.select(path)) + rest)
    }

    fn evaluate(&self, code: &str) -> Option<Value> {
        let mut environment = Env::stdlib();
        environment.add_extension(cel::extensions::strings).ok()?;
        let program = environment.compile(code).ok()?;
        let mut context = Context::with_env(Arc::new(environment));
        context.add_variable_from_value("request", to_cel(self.request));
        context.add_variable_from_value("auth", to_cel(&self.auth.clone().into()));
        from_cel(&program.execute(&context).ok()?)
    }
}

pub(super) fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}

/// Authorino's data passes through JSON, so every number is a double.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(holds) => (*holds).into(),
        Value::Number(number) => number.as_f64().unwrap_or_default().into(),
        Value::String(text) => text.clone().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.clone(), to_cel(field))).collect::<HashMap<_, _>>().into()
        }
    }
}

fn from_cel(value: &cel::Value) -> Option<Value> {
    Some(match value {
        cel::Value::Null => Value::Null,
        cel::Value::Bool(holds) => json!(holds),
        cel::Value::Int(number) => json!(number),
        cel::Value::UInt(number) => json!(number),
        cel::Value::Float(number) => json!(number),
        cel::Value::String(text) => json!(text),
        cel::Value::List(items) => items.iter().map(from_cel).collect::<Option<_>>()?,
        cel::Value::Map(fields) => {
            fields.map.iter().map(|(name, field)| Some((name.to_string(), from_cel(field)?))).collect::<Option<_>>()?
        }
        _ => return None,
    })
}
