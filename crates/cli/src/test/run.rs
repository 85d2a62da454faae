//! Runs tests.

use serde::Serialize;
use serde_saphyr::Spanned;
use statute_filter_core::stats::Outcome::{Denied, Error};
use statute_simulator::{Call, Caller, Outcome, Routed, Simulation, limitador::Counters};
use statute_status::Target;

use super::case::{Case, Credentials, Expected, Suite};
use crate::{InputError, judge::Judgement, request};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Verdict {
    Passed,
    Failed,
    NotJudged,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TestResult {
    pub(super) name: String,
    pub(super) file: String,
    pub(super) line: u64,
    pub(super) verdict: Verdict,
    pub(super) failures: Vec<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) not_judged: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Failure {
    pub(super) field: &'static str,
    pub(super) line: u64,
    pub(super) expected: String,
    pub(super) got: String,
}

/// What comparing one test's expectations has found.
#[derive(Default)]
struct Comparison {
    failures: Vec<Failure>,
    doubt: Option<String>,
}

impl Comparison {
    /// What is in doubt neither passes nor fails. `difference` is what was expected and what came, if they differ.
    fn add<T>(
        &mut self,
        field: &'static str,
        at: &Spanned<T>,
        doubt: Option<&String>,
        difference: Option<[String; 2]>,
    ) {
        match (doubt, difference) {
            (Some(doubt), _) => drop(self.doubt.get_or_insert_with(|| doubt.clone())),
            (None, Some([expected, got])) => {
                self.failures.push(Failure { field, line: at.referenced.line(), expected, got });
            }
            (None, None) => {}
        }
    }
}

fn difference<T: PartialEq + ToString>(expected: T, got: T) -> Option<[String; 2]> {
    (expected != got).then(|| [expected, got].map(|one| one.to_string()))
}

pub(super) struct Runner<'a> {
    judgement: &'a Judgement<'a>,
    simulation: Simulation<'a>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(judgement: &'a Judgement<'a>) -> anyhow::Result<Self> {
        Ok(Self { judgement, simulation: Simulation::new(&judgement.store, &judgement.topology)? })
    }

    pub(super) fn run(&mut self, Suite { file, cases }: Suite) -> Result<Vec<TestResult>, InputError> {
        let (mut results, mut counters) = (Vec::new(), Counters::default());
        for Spanned { value: case, referenced, .. } in cases {
            if !case.continues {
                counters = Counters::default();
            }
            let line = referenced.line();
            let call = case.call().map_err(|error| InputError::new(&file, Some(line), error))?;
            let Comparison { failures, doubt } = match self.route(&case, &call) {
                Ok(routed) => self.compare((&case, line), &call, &routed, &mut counters),
                Err(error) => {
                    let failure = Failure {
                        field: "request",
                        line,
                        expected: "one Gateway".into(),
                        got: format!("otherwise: {error}"),
                    };
                    Comparison { failures: vec![failure], doubt: None }
                }
            };
            let undecided = if doubt.is_some() { Verdict::NotJudged } else { Verdict::Passed };
            let verdict = if failures.is_empty() { undecided } else { Verdict::Failed };
            results.push(TestResult {
                name: case.name().into(),
                file: file.clone(),
                line,
                verdict,
                failures,
                not_judged: doubt,
            });
        }
        Ok(results)
    }

    fn route(&mut self, case: &Case, call: &Call) -> anyhow::Result<Routed> {
        let mut all = request::route(&mut self.simulation, call, self.judgement)?;
        let name =
            |routed: &Routed| routed.scope.gateway().map(|gateway| gateway.object.to_string()).unwrap_or_default();
        let names = all.iter().map(name).collect::<Vec<_>>().join(" and ");
        all.retain(|routed| case.gateway.as_ref().is_none_or(|wanted| ends_with(&name(routed), wanted)));
        let (last, is_alone) = (all.pop(), all.is_empty());
        last.filter(|_| is_alone).ok_or_else(|| anyhow::anyhow!("it could go to {names}; name one under gateway"))
    }

    fn compare(&self, (case, line): (&Case, u64), call: &Call, routed: &Routed, counters: &mut Counters) -> Comparison {
        let (mut found, Expected { rule, credentials, limits, status, allowed }) =
            (Comparison::default(), &case.expect);
        let mut last = self.simulation.send(routed, call, counters);
        let mut passed = u32::from(last.status == 200);
        for _ in 1..case.times() {
            let next = self.simulation.send(routed, call, counters);
            passed += u32::from(next.status == 200);
            (last.doubt, last.status, last.decisions) = (last.doubt.or(next.doubt), next.status, next.decisions);
        }
        let rules = request::rules(routed, self.judgement);
        let Caller { authenticated_by, metadata, authorization, .. } = &call.caller;
        let named = authenticated_by.iter().chain(metadata.keys()).chain(authorization.keys());
        for name in
            named.filter(|name| !rules.iter().any(|(effect, kept)| effect.kind == "AuthPolicy" && kept.name == **name))
        {
            let (expected, got) = (format!("a rule of auth named {name}"), "none".into());
            found.failures.push(Failure { field: "request", line, expected, got });
        }
        if let Some(rule) = rule {
            let differs = (!is_named(routed.scope.rule(), &rule.value))
                .then(|| [rule.value.clone(), name_of(routed.scope.rule())]);
            found.add("rule", rule, routed.doubt.as_ref(), differs);
        }
        if let Some(expected) = credentials {
            let Outcome { status, doubt, decisions, .. } = self.simulation.send_without_identity(routed, call);
            let is_refused = ![200, 404].contains(&status) || decisions.iter().any(|one| one.outcome == Denied);
            let got = if is_refused { Credentials::Needed } else { Credentials::None };
            found.add("credentials", expected, doubt.as_ref(), difference(expected.value.as_str(), got.as_str()));
        }
        if let Some(expected) = limits {
            let got = self.limits(routed, &last);
            let is_same = expected.value.iter().all(|name| got.iter().any(|limit| ends_with(limit, name)))
                && got.iter().all(|limit| expected.value.iter().any(|name| ends_with(limit, name)));
            let differs = (!is_same).then(|| [&expected.value, &got].map(|all| format!("[{}]", all.join(", "))));
            found.add("limits", expected, last.doubt.as_ref(), differs);
        }
        if let Some(expected) = status {
            found.add("status", expected, last.doubt.as_ref(), difference(expected.value, last.status));
        }
        if let Some(expected) = allowed {
            found.add("allowed", expected, last.doubt.as_ref(), difference(expected.value, passed));
        }
        found
    }

    /// Those that Limitador was asked about, each as `namespace/policy/limit`.
    fn limits(&self, routed: &Routed, outcome: &Outcome) -> Vec<String> {
        let all = request::rules(routed, self.judgement).into_iter().filter(|(effect, kept)| {
            kept.traits.is_limit && request::outcomes(effect, kept, &outcome.decisions).any(|one| one != Error)
        });
        all.map(|(_, kept)| format!("{}/{}", kept.source.key, kept.name)).collect()
    }
}

/// Whether a name's last parts are those that are given.
fn ends_with(name: &str, given: &str) -> bool {
    name.strip_suffix(given).is_some_and(|before| before.is_empty() || before.ends_with('/'))
}

/// As `statute explain` takes it.
fn name_of(rule: Option<&Target>) -> String {
    let name = |Target { kind, object, section }: &Target| {
        format!("{}/{object}#{}", kind.to_lowercase(), section.as_deref().unwrap_or_default())
    };
    rule.map_or_else(|| "none".into(), name)
}

/// `given` is `[KIND/][NAMESPACE/]NAME[#RULE]`, or `none`.
fn is_named(rule: Option<&Target>, given: &str) -> bool {
    let Some(Target { kind, object, section }) = rule else { return given == "none" };
    let (route, own) = given.split_once('#').map_or((given, None), |(route, own)| (route, Some(own)));
    let after_kind = route.split_once('/').filter(|(first, _)| first.eq_ignore_ascii_case(kind)).map(|(_, rest)| rest);
    ends_with(&object.to_string(), after_kind.unwrap_or(route)) && own.is_none_or(|own| section.as_deref() == Some(own))
}
