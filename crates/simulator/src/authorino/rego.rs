//! An AuthPolicy's Rego, in regorus.

use std::sync::LazyLock;

use regex::Regex;
use regorus::Engine;
use serde_json::Value;

/// Authorino drops the first of these, and OPA takes the second anywhere. regorus wants both at the top.
static PACKAGE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"package.*").ok());
static IMPORT: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?m)^[ \t]*import[ \t][^#\n;]*;?").ok());

static DEFAULT: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?m)^\s*default\s+allow\s*:?=").ok());
static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"--> rego:(\d+):[\s\S]*?\nerror: (.*)").ok());

/// Rules that have been parsed.
pub struct Rego(Engine);

impl Rego {
    /// The error says why Authorino would refuse them.
    pub fn parse(rules: &str) -> Result<Self, String> {
        let (Some(package), Some(import), Some(default)) = (&*PACKAGE, &*IMPORT, &*DEFAULT) else {
            return Err("a pattern is broken".into());
        };
        if default.is_match(rules) {
            return Err("Authorino adds `default allow = false` itself, and a rule can have only one default".into());
        }
        let imports: Vec<_> = import.find_iter(rules).map(|found| found.as_str().trim_end_matches(';')).collect();
        let body = import.replace_all(&package.replace_all(rules, ""), "").into_owned();
        let head = ["package rules"].into_iter().chain(imports).chain(["default allow = false\n"]).collect::<Vec<_>>();
        let mut engine = Engine::new();
        engine.set_rego_v0(true);
        engine.set_strict_builtin_errors(false);
        match engine.add_policy("rego".into(), head.join("\n") + &body) {
            Ok(_) => Ok(Self(engine)),
            Err(error) => Err(in_brief(&error, head.len())),
        }
    }

    /// The value of each rule.
    pub(super) fn evaluate(&mut self, input: &Value) -> Result<Value, String> {
        let mut run = || {
            self.0.set_input_json(&input.to_string())?;
            let results = self.0.eval_query("data.rules".into(), false)?.result;
            let found = results.first().and_then(|result| result.expressions.first());
            anyhow::Ok(serde_json::to_value(found.map(|found| &found.value))?)
        };
        run().map_err(|error| in_brief(&error, usize::MAX))
    }
}

/// One line, which counts lines from the end of our own.
fn in_brief(error: &anyhow::Error, own_lines: usize) -> String {
    let text = error.to_string();
    let Some((_, [line, cause])) = PLACE.as_ref().and_then(|place| Some(place.captures(&text)?.extract())) else {
        return text.trim().replace('\n', " ");
    };
    let line = line.parse::<usize>().ok().and_then(|line| line.checked_sub(own_lines)).filter(|line| *line > 0);
    line.map_or_else(|| cause.into(), |line| format!("in its line {line}: {cause}"))
}
