//! Checks a spec, and turns it into rules.

use std::{collections::BTreeMap, sync::LazyLock, time::Duration};

use regex::Regex;
use statute_expr::{Budget, CelError, Expression};
use statute_object::Key;
use statute_policy::{
    Reading,
    api::{Field, When},
    go_duration,
};
use statute_status::{Invalid, MergeStrategy, Rule, RuleName};

use crate::{
    Limit, LimitRule, LimitSpec, Rate,
    api::{LimitBody, WINDOW},
    identifier,
};

/// The most limits in one policy.
const MAX_LIMITS: usize = 256;

/// The most entries in any one list of rates, counters or predicates.
const MAX_ENTRIES: usize = 32;

/// The longest name of a limit, in bytes.
const MAX_NAME: usize = 512;

/// The CRD checks this too, but the command line has no CRD.
static WINDOW_FORM: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(WINDOW).ok());

/// Reads the spec of the policy `policy`, whose kind begins its identifiers with `prefix`.
pub fn read(prefix: &str, policy: &Key, spec: &LimitSpec) -> Reading<LimitRule> {
    let (path, when, limits, strategy) = match (&spec.defaults, &spec.overrides) {
        (None, None) => ("spec", &spec.when, &spec.limits, MergeStrategy::AtomicDefaults),
        (Some(body), _) => ("spec.defaults", &body.when, &body.limits, body.strategy.of_defaults()),
        (_, Some(body)) => ("spec.overrides", &body.when, &body.limits, body.strategy.of_overrides()),
    };
    let mut reader = Reader { prefix, policy, cel: Budget::default(), remarks: Vec::new() };
    if path != "spec" && spec.when.as_ref().is_some_and(|when| !when.is_empty()) {
        reader.remarks.push(format!("spec.when has no effect beside {path}; move it to {path}.when"));
    }
    let bodies = [spec.limits.is_some(), spec.defaults.is_some(), spec.overrides.is_some()];
    let rules = match limits.as_ref().filter(|limits| !limits.is_empty()) {
        _ if bodies.into_iter().filter(|given| *given).count() != 1 => {
            Err(Invalid::new("spec", "give exactly one of limits, defaults and overrides"))
        }
        Some(limits) => reader.rules(path, when.as_deref().unwrap_or_default(), limits),
        None => Err(Invalid::new(format!("{path}.limits"), "give at least one limit")),
    };
    Reading { remarks: reader.remarks, ..Reading::new(strategy, rules) }
}

impl Rate {
    /// The window, or why Limitador cannot count over it.
    pub fn window(&self) -> Result<Duration, String> {
        let has_form = WINDOW_FORM.as_ref().is_some_and(|form| form.is_match(&self.window));
        match go_duration(&self.window).ok().filter(|_| has_form) {
            None => Err("not a duration of 1 to 4 parts, each up to 5 digits and h, m, s or ms".into()),
            Some(window) if window.as_secs() == 0 => {
                Err(format!("{} is shorter than 1s, the least that Limitador counts over", self.window))
            }
            Some(window) => Ok(window),
        }
    }
}

struct Reader<'a> {
    prefix: &'a str,
    policy: &'a Key,
    cel: Budget,
    remarks: Vec<String>,
}

fn at_most(most: usize, found: usize, unit: &str, field: &str) -> Result<(), Invalid> {
    if found <= most { Ok(()) } else { Err(Invalid::new(field, format!("has {found} {unit}; the most is {most}"))) }
}

impl Reader<'_> {
    fn rules(
        &mut self,
        path: &str,
        when: &[When],
        limits: &BTreeMap<String, LimitBody>,
    ) -> Result<Vec<Rule<LimitRule>>, Invalid> {
        at_most(MAX_LIMITS, limits.len(), "limits", &format!("{path}.limits"))?;
        let mut rules = Vec::with_capacity(limits.len() + usize::from(!when.is_empty()));
        if !when.is_empty() {
            rules.push(Rule::new(RuleName::When, LimitRule::When(self.predicates(path, when)?)));
        }
        for (name, body) in limits {
            let path = Field::root(path).child("limits").child(name).to_string();
            at_most(MAX_NAME, name.len(), "bytes in its name", &path)?;
            let limit = self.limit(&path, name, body)?;
            rules.push(Rule::new(RuleName::named("limit", limit.name.clone()), LimitRule::Limit(limit)));
        }
        Ok(rules)
    }

    fn limit(&mut self, path: &str, name: &str, body: &LimitBody) -> Result<Limit, Invalid> {
        let when = self.predicates(path, body.when.as_deref().unwrap_or_default())?;
        let sources = body.counters.iter().flatten().map(|counter| counter.expression.as_str());
        let mut counters = self.expressions(
            &format!("{path}.counters"),
            "expression",
            &sources.collect::<Vec<_>>(),
            Expression::counter,
        )?;
        let mut seen = std::collections::BTreeSet::new();
        counters.retain(|counter| seen.insert(counter.text().to_owned()));
        let rates = self.rates(&format!("{path}.rates"), body.rates.as_deref().unwrap_or_default())?;
        Ok(Limit {
            name: name.into(),
            identifier: identifier(self.prefix, self.policy, name).into(),
            rates,
            when,
            counters,
        })
    }

    fn rates(&mut self, path: &str, given: &[Rate]) -> Result<BTreeMap<i64, i64>, Invalid> {
        at_most(MAX_ENTRIES, given.len(), "entries", path)?;
        if given.is_empty() {
            self.remarks.push(format!("{path} is empty, so that limit denies nothing"));
        }
        let mut rates = BTreeMap::new();
        for (index, rate) in given.iter().enumerate() {
            let field = format!("{path}[{index}].window");
            let window = rate.window().map_err(|cause| Invalid::new(&field, cause))?;
            let seconds = window.as_secs().cast_signed();
            if window.subsec_millis() > 0 {
                self.remarks.push(format!("{field} counts as {seconds}s"));
            }
            if rate.limit < 0 {
                self.remarks.push(format!("{path}[{index}].limit counts as 0, which denies every request"));
            }
            // To Limitador, rates with equal windows are one limit. Holding to the strictest holds to them all.
            let most = rate.limit.max(0);
            rates.entry(seconds).and_modify(|other: &mut i64| *other = most.min(*other)).or_insert(most);
        }
        Ok(rates)
    }

    fn predicates(&mut self, path: &str, when: &[When]) -> Result<Vec<Expression>, Invalid> {
        let sources: Vec<_> = when.iter().map(|when| when.predicate.as_str()).collect();
        self.expressions(&format!("{path}.when"), "predicate", &sources, Expression::predicate)
    }

    fn expressions(
        &mut self,
        path: &str,
        field: &str,
        sources: &[&str],
        check: fn(&str) -> Result<Expression, CelError>,
    ) -> Result<Vec<Expression>, Invalid> {
        at_most(MAX_ENTRIES, sources.len(), "entries", path)?;
        let checked = sources.iter().enumerate().map(|(index, source)| {
            self.cel.check(source, check).map_err(|cause| Field::root(path).item(index).child(field).invalid(cause))
        });
        checked.collect()
    }
}
