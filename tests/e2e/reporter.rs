//! Which verdicts a pass reports, also after one that went by a stale cache.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use statute_limits::LimitRule;
use statute_object::{Digest, Meta};
use statute_policy::{Coverage, Judged, Reporter, read_policy};
use statute_ratelimit::RateLimitPolicy;
use statute_status::{Evidence, Findings, Gap, Outcome, PolicyIndex, Scope};

use crate::{
    manifests::policy,
    test_env::{RATE_LIMIT, yaml},
};

/// A Gateway with one scope.
#[derive(PartialEq)]
struct Filter {
    outcome: Arc<Outcome<LimitRule>>,
    lags: bool,
}

impl Judged<LimitRule> for Filter {
    fn judge(&self, last: Option<&Findings<LimitRule>>) -> Findings<LimitRule> {
        Findings::new(last, [&self.outcome], |_, _| Evidence::everywhere(self.lags.then(|| Gap::lag("it lags"))))
    }

    fn coverage(&self) -> Coverage {
        Coverage::of([&self.outcome])
    }
}

#[test]
fn a_retracted_report_is_given_again_and_what_it_confirmed_excuses_no_lag() {
    let policies = ["a", "b"].map(|name| {
        let limits = "limits: {all: {rates: [{limit: 1, window: 1m}]}}";
        let json = yaml(&policy(RATE_LIMIT, name, &format!("Gateway/{name}"), limits)).to_string();
        Arc::new(read_policy::<RateLimitPolicy>(Meta::of(&json).unwrap(), &json))
    });
    let index = PolicyIndex::new(policies.clone(), |_| true);
    let outcomes =
        policies.each_ref().map(|own| Arc::new(index.outcome(&Scope::new(own.targets.clone(), Digest::default()))));
    let mut reporter = Reporter::default();
    for (step, is_retracted, lags, expected) in [
        ("the first has all", false, true, "a Pending, b ActiveProtect"),
        ("nothing has changed", false, true, ""),
        ("it is confirmed", false, false, "a ActiveProtect"),
        ("that is taken back, and holds", true, false, "a ActiveProtect"),
        ("it is taken back again, and did not hold", true, true, "a Pending"),
        ("it is confirmed for good", false, false, "a ActiveProtect"),
        ("so a lag is no news", false, true, ""),
    ] {
        if is_retracted {
            reporter.retract();
        }
        let filters = outcomes.clone().into_iter().zip([lags, false]).map(|(outcome, lags)| Filter { outcome, lags });
        let gateways = policies.iter().map(|own| &own.key).zip(filters);
        let verdicts = reporter.changes::<RateLimitPolicy>(&index, BTreeSet::new(), gateways).verdicts;
        let phases = verdicts.iter().map(|(key, verdict)| {
            format!("{} {}", key.name, verdict.status(RATE_LIMIT, None, Timestamp::UNIX_EPOCH).phase.unwrap())
        });
        assert_eq!(phases.collect::<Vec<_>>().join(", "), expected, "{step}");
    }
}
