//! An AuthPolicy's Rego, in regorus.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    sync::LazyLock,
};

use regex::{Captures, Regex};
use regorus::{Engine, PolicyLengthConfig};
use serde_json::Value;

/// What Authorino drops, an import, a default for `allow`, `if` in the head of a rule, a keyword as a field, and
/// a string or a comment.
static PATTERNS: LazyLock<Option<[Regex; 6]>> = LazyLock::new(|| {
    let all = [
        r"\s*package.*[;\n]+",
        r"(?m)^[ \t]*import[ \t][^#\n;]*;?",
        r"(?m)^\s*default\s+allow\s*:?=",
        r"(?m)^[ \t]*\w[^{\n]*[ \t]if\b",
        r"\.(as|default|else|import|not|package|some|with)\b",
        r#""(\\.|[^"\\\n])*"|`[^`]*`|#.*"#,
    ];
    all.map(Regex::new).into_iter().collect::<Result<Vec<_>, _>>().ok()?.try_into().ok()
});

static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"--> rego:(\d+):[\s\S]*?\nerror: (.*)").ok());

/// OPA has no such limits, and the API server bounds an object's size.
const ANY_LENGTH: PolicyLengthConfig =
    PolicyLengthConfig { max_col: NonZeroU32::MAX, max_file_bytes: NonZeroUsize::MAX, max_lines: NonZeroUsize::MAX };

/// Rules that have been parsed.
pub struct Rego(Engine);

impl Rego {
    /// The error says why Authorino cannot use them.
    pub fn parse(rules: &str) -> Result<Self, String> {
        let [package, import, default, keyword, field, text] = PATTERNS.as_ref().ok_or("a pattern is broken")?;
        let only_lines = |found: &Captures<'_>| found.get_match().as_str().matches('\n').collect::<String>();
        let rules = package.replace_all(rules, only_lines);
        let code = text.replace_all(&rules, "''");
        if let Some((_, [word])) = field.captures(&code).map(|found| found.extract()) {
            return Err(format!("{word} is a keyword, so write [\"{word}\"] for .{word}"));
        }
        if default.is_match(&code) {
            return Err("it adds `default allow = false` itself, and a rule can have only one default".into());
        }
        // OPA takes these anywhere, and regorus only at the top.
        let imports: Vec<_> =
            import.find_iter(&rules).map(|found| found.as_str().trim_end_matches(';').trim()).collect();
        let has_if =
            |import: &&str| ["rego.v1", "future.keywords", "keywords.if"].iter().any(|end| import.ends_with(end));
        if keyword.is_match(&code) && !imports.iter().any(has_if) {
            return Err("`if` is no keyword without `import rego.v1`".into());
        }
        let body = import.replace_all(&rules, "");
        let head = ["package rules"].into_iter().chain(imports).chain(["default allow = false\n"]).collect::<Vec<_>>();
        let mut engine = Engine::new();
        engine.set_policy_length_config(ANY_LENGTH);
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
