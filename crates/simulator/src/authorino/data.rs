//! What Authorino knows of a request, and the expressions that read it. Of a selector's syntax, only paths and templates
//! are modelled.

use std::{
    cell::RefCell,
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel::{Context, Env, ExecutionError};
use serde_json::{Map, Value, json};

use super::{
    AuthConfig, Rego,
    spec::{Condition, Dynamic},
};

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    // It fails only on a name that is taken.
    drop(environment.add_extension(cel::extensions::strings));
    environment.into()
});

/// Under `context`, Authorino has Envoy's whole message.
const MODELLED_CONTEXT: &str = "context.request.http";

pub(super) struct Data<'a> {
    config: &'a AuthConfig,
    attributes: &'a Value,
    pub(super) auth: Map<String, Value>,
    pub(super) doubt: RefCell<Option<String>>,
}

impl<'a> Data<'a> {
    pub(super) fn new(config: &'a AuthConfig, attributes: &'a Value, auth: Map<String, Value>) -> Self {
        Self { config, attributes, auth, doubt: RefCell::default() }
    }

    pub(super) fn with_identity(&self, identity: Value) -> Self {
        Self::new(self.config, self.attributes, Map::from_iter([("identity".into(), identity)]))
    }

    pub(super) fn request(&self) -> &'a Value {
        self.attributes.get("request").unwrap_or(&Value::Null)
    }

    /// The first cause stands.
    pub(super) fn doubt(&self, cause: String) {
        self.doubt.borrow_mut().get_or_insert(cause);
    }

    /// Sets `auth.<section>.<name>`.
    pub(super) fn note(&mut self, section: &str, name: &str, value: Value) {
        if let Value::Object(entries) = self.auth.entry(section).or_insert_with(|| json!({})) {
            entries.insert(name.into(), value);
        }
    }

    pub(super) fn all_hold(&self, conditions: &[Condition]) -> bool {
        self.combine(conditions, false) == Some(true)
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
    pub(super) fn rego(&self, rules: &str) -> Option<Value> {
        if rules.matches("input.context").count() > rules.matches(MODELLED_CONTEXT).count() {
            self.doubt(format!("some Rego reads input.context, of which only {MODELLED_CONTEXT} is known here"));
        }
        let mut engines = self.config.engines.borrow_mut();
        let engine = engines.entry(rules.into()).or_insert_with(|| Rego::parse(rules));
        let result = engine.as_mut().map_err(|cause| cause.clone()).and_then(|engine| engine.evaluate(&self.tree()));
        result.map_err(|cause| self.doubt(format!("some Rego cannot be evaluated here: {cause}"))).ok()
    }

    /// `all` if `decisive` is false, and `any` if it is true. An error ends either. A named pattern's comparisons join the
    /// list that refers to it, so in an `any` they are alternatives.
    fn combine(&self, conditions: &[Condition], decisive: bool) -> Option<bool> {
        for condition in conditions {
            let named = condition.pattern_ref.iter().filter_map(|name| self.config.spec.patterns.get(name)).flatten();
            let plain = named.chain([condition]).filter(|one| one.selector.is_some() || one.predicate.is_some());
            let lists =
                [(&condition.all, false), (&condition.any, true)].into_iter().filter(|(all, _)| !all.is_empty());
            for holds in plain.map(|one| self.holds(one)).chain(lists.map(|(all, is_any)| self.combine(all, is_any))) {
                if holds? == decisive {
                    return Some(decisive);
                }
            }
        }
        Some(!decisive)
    }

    fn holds(&self, Condition { predicate, selector, operator, value, .. }: &Condition) -> Option<bool> {
        let Some(path) = selector else { return self.evaluate(predicate.as_ref()?)?.as_bool() };
        let found = self.select(path);
        let items = found.as_array().map_or(std::slice::from_ref(&found), Vec::as_slice);
        let includes = || !found.is_null() && items.iter().any(|item| as_text(item) == *value);
        Some(match operator.as_str() {
            "eq" => as_text(&found) == *value,
            "neq" => as_text(&found) != *value,
            "incl" => includes(),
            "excl" => !includes(),
            _ => self.matches(value, &as_text(&found)),
        })
    }

    /// Go has other syntax than the crate, and classes that hold only ASCII.
    fn matches(&self, pattern: &str, text: &str) -> bool {
        let compiled = regex::Regex::new(pattern).ok().filter(|_| text.is_ascii() || !pattern.contains('\\'));
        if compiled.is_none() {
            self.doubt(format!("the regular expression {pattern} cannot be evaluated here"));
        }
        compiled.is_some_and(|compiled| compiled.is_match(text))
    }

    fn tree(&self) -> Value {
        let mut http = self.request().as_object().cloned().unwrap_or_default();
        http.retain(|name, _| ["id", "method", "headers", "path", "host", "scheme", "protocol"].contains(&&**name));
        let own = [("context", json!({"request": {"http": http}})), ("auth", self.auth.clone().into())];
        let given = self.attributes.as_object().into_iter().flatten().map(|(name, value)| (&**name, value.clone()));
        given.chain(own).collect()
    }

    fn select(&self, path: &str) -> Value {
        let is_unknown = path.starts_with("context") && !path.starts_with(MODELLED_CONTEXT);
        if is_unknown || path.contains(['@', '#', '*', '?', '|']) {
            self.doubt(format!("the selector {path} cannot be evaluated here"));
        }
        let pointer =
            path.replace('/', "~1").split(r"\.").map(|part| part.replace('.', "/")).collect::<Vec<_>>().join(".");
        self.tree().pointer(&format!("/{pointer}")).cloned().unwrap_or_default()
    }

    fn fill(&self, template: &str) -> String {
        if template.contains('@') {
            self.doubt(format!("the selector {template} cannot be evaluated here"));
        }
        let mut parts = template.split('{');
        let start = parts.next().unwrap_or_default().to_owned();
        parts
            .filter_map(|part| part.split_once('}'))
            .fold(start, |text, (path, rest)| text + &as_text(&self.select(path)) + rest)
    }

    fn evaluate(&self, code: &str) -> Option<Value> {
        let mut programs = self.config.programs.borrow_mut();
        let program = programs.entry(code.into()).or_insert_with(|| ENVIRONMENT.compile(code).ok());
        let mut context = Context::with_env(ENVIRONMENT.clone());
        for name in ["request", "source", "destination", "metadata"] {
            context.add_variable_from_value(name, to_cel(self.attributes.get(name).unwrap_or(&json!({}))));
        }
        context.add_variable_from_value("auth", to_cel(&self.auth.clone().into()));
        let value = match program.as_ref().map(|program| program.execute(&context)) {
            // These are errors in Authorino too. Any other may be a gap in the crate.
            Some(Err(ExecutionError::NoSuchKey(_) | ExecutionError::IndexOutOfBounds(_))) => return None,
            result => result.and_then(Result::ok).as_ref().and_then(from_cel),
        };
        if value.is_none() {
            self.doubt(format!("the expression {code} cannot be evaluated here"));
        }
        value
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
