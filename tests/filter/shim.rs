//! A model of wasm-shim. It reads the configuration's JSON, and evaluates its CEL with the crate that the shim uses.

#![allow(dead_code, reason = "the end-to-end tests share this file, and each side uses a part")]

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    sync::{Arc, LazyLock},
};

use cel::{Context, Env, Program};
use serde_json::{Value, json};
use statute_gateway::Config;

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) method: &'static str,
    pub(crate) path: String,
    pub(crate) query: Option<&'static str>,
    pub(crate) headers: BTreeMap<&'static str, &'static str>,
    /// The caller's address and port.
    pub(crate) source: &'static str,
}

/// A configuration as the shim receives it.
pub(crate) struct Loaded(pub(crate) Value);

impl Loaded {
    /// The shim refuses a whole configuration over one expression that does not parse.
    pub(crate) fn assert_parses(&self) {
        fn walk(node: &Value, is_code: bool) {
            match node {
                Value::String(code) if is_code => {
                    let quote_within_three = regex::Regex::new("'''[^'\n]+'[^'\n]*'''").unwrap();
                    assert!(!quote_within_three.is_match(code), "the shim misreads {code}");
                    drop(ENVIRONMENT.compile(code).unwrap());
                }
                Value::Array(items) => items.iter().for_each(|item| walk(item, is_code)),
                Value::Object(fields) => {
                    for (name, field) in fields {
                        walk(
                            field,
                            ["predicate", "predicates", "value", "messageBuilder", "denyWith"].contains(&name.as_str()),
                        );
                    }
                }
                _ => {}
            }
        }
        walk(&self.0, false);
    }
}

pub(crate) fn load(config: &Config) -> Loaded {
    Loaded(serde_json::to_value(config).unwrap())
}

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    environment.add_extension(cel::extensions::strings).unwrap();
    Arc::new(environment)
});

thread_local!(static PROGRAMS: RefCell<HashMap<String, Program>> = RefCell::default());

impl Request {
    pub(crate) fn get(path: &str) -> Self {
        Self {
            host: "a.test".into(),
            port: 80,
            method: "GET",
            path: path.into(),
            query: None,
            headers: BTreeMap::new(),
            source: "192.0.2.1:1234",
        }
    }

    /// An expression that does not parse panics, since the shim would refuse the whole configuration.
    pub(crate) fn evaluate(&self, code: &str) -> Result<cel::Value, cel::ExecutionError> {
        let mut request = json!({"host": self.host, "method": self.method, "url_path": self.path, "path": self.path, "headers": self.headers});
        if let Some(query) = self.query {
            request["path"] = format!("{}?{query}", self.path).into();
            request["query"] = query.into();
        }
        let mut context = Context::with_env(ENVIRONMENT.clone());
        context.add_variable("request", request).unwrap();
        let source = json!({"address": self.source, "remote_address": self.source.split(':').next()});
        context.add_variable("source", source).unwrap();
        context.add_variable("destination", BTreeMap::from([("port", i64::from(self.port))])).unwrap();
        PROGRAMS.with_borrow_mut(|programs| {
            programs.entry(code.into()).or_insert_with(|| ENVIRONMENT.compile(code).unwrap()).execute(&context)
        })
    }

    /// The actions of the set that the shim picks. A route predicate that fails panics, since that is a 500.
    pub(crate) fn actions(&self, Loaded(config): &Loaded) -> Vec<Value> {
        let sets = list(&config["actionSets"]);
        let hosts = |set: &Value| {
            list(&set["routeRuleConditions"]["hostnames"])
                .iter()
                .map(|host| host.as_str().unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        // It cuts the Host at its first colon, and marks the start of an exact name with a `$`.
        let host = self.host.split(':').next().unwrap().rsplit('$').next().unwrap();
        let best = sets
            .iter()
            .flat_map(hosts)
            .filter(|pattern| covers(pattern, host))
            .max_by_key(|pattern| specificity(pattern));
        let holds = |predicate: &Value| self.evaluate(predicate.as_str().unwrap()).unwrap() == true.into();
        let mut candidates = sets.iter().filter(|set| best.as_ref().is_some_and(|best| hosts(set).contains(best)));
        let set = candidates.find(|set| list(&set["routeRuleConditions"]["predicates"]).iter().all(holds));
        set.map(|set| set["actions"].as_array().unwrap().clone()).unwrap_or_default()
    }

    /// The actions that run before the request goes on. All that follow a token report wait with it for the response.
    pub(crate) fn guards(&self, config: &Loaded) -> Vec<Value> {
        let is_report = |action: &Value| action["service"].as_str().is_some_and(|service| service.contains("report"));
        self.actions(config).into_iter().take_while(|action| !is_report(action)).collect()
    }

    /// The AuthConfig that the request is checked against, or the status that it is denied with.
    pub(crate) fn auth(&self, config: &Loaded) -> Option<String> {
        self.guards(config).iter().find_map(|action| match action["denyWith"].as_str() {
            Some(denial) => Some(denial.matches(char::is_numeric).collect()),
            None => action["scope"].as_str().filter(|_| action["service"] == "auth-service").map(Into::into),
        })
    }

    /// The scopes of those actions.
    pub(crate) fn scopes(&self, config: &Loaded) -> Vec<String> {
        self.actions(config).iter().map(|action| action["scope"].as_str().unwrap().to_owned()).collect()
    }

    /// The descriptor that a limit action sends, if any. The shim joins expressions as text, and an error skips the action.
    pub(crate) fn descriptor(&self, action: &Value) -> Option<HashMap<String, String>> {
        let items = list(&action["conditionalData"]);
        let conditions = items.iter().map(|item| match list(&item["predicates"]) {
            [] => "true".to_owned(),
            [one] => one.as_str().unwrap().to_owned(),
            many => many.iter().map(|one| format!("({})", one.as_str().unwrap())).collect::<Vec<_>>().join(" && "),
        });
        let conditions: Vec<_> = conditions.collect();
        (self.evaluate(&conditions.join(" || ")).ok()? == true.into()).then_some(())?;
        let mut descriptor = HashMap::new();
        for (item, condition) in items.iter().zip(conditions) {
            for datum in
                list(&item["data"]).iter().filter(|_| self.evaluate(&format!("({condition})")) == Ok(true.into()))
            {
                let cel::Value::String(value) =
                    self.evaluate(&format!("string({})", datum["expression"]["value"].as_str()?)).ok()?
                else {
                    return None;
                };
                descriptor.insert(datum["expression"]["key"].as_str()?.to_owned(), value.to_string());
            }
        }
        Some(descriptor)
    }
}

/// What the caller gets for a denial's header or body. It panics where the shim does, which takes the Gateway down.
pub(crate) fn relayed(text: &str) -> String {
    assert!(!text.contains('\''), "the shim cannot quote {text}");
    let Ok(cel::Value::String(restored)) = Request::get("/").evaluate(&format!("'''{text}'''")) else {
        panic!("{text}")
    };
    restored.to_string()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn covers(pattern: &str, host: &str) -> bool {
    pattern.strip_prefix('*').map_or(pattern == host, |suffix| host.ends_with(suffix))
}

pub(crate) fn specificity(pattern: &str) -> (bool, usize) {
    (!pattern.starts_with('*'), pattern.len())
}
