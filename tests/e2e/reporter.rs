//! Which verdicts a pass reports, also after one that went by a stale cache or postponed its report.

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

/// What comes before a report.
enum Before {
    Nothing,
    Retraction,
    /// With the second policy changed.
    Postponement,
}

#[test]
fn a_retracted_or_postponed_report_is_made_up_for_and_what_was_retracted_excuses_no_lag() {
    let policies = ["a", "b"].map(|name| {
        let limits = "limits: {all: {rates: [{limit: 1, window: 1m}]}}";
        let json = yaml(&policy(RATE_LIMIT, name, &format!("Gateway/{name}"), limits)).to_string();
        Arc::new(read_policy::<RateLimitPolicy>(Meta::of(&json).unwrap(), &json))
    });
    let index = PolicyIndex::new(policies.clone(), |_| true);
    let outcomes =
        policies.each_ref().map(|own| Arc::new(index.outcome(&Scope::new(own.targets.clone(), Digest::default()))));
    let mut reporter = Reporter::default();
    for (step, before, lags, expected) in [
        ("the first has all", Before::Nothing, true, "a Pending, b ActiveProtect"),
        ("nothing has changed", Before::Nothing, true, ""),
        ("it is confirmed", Before::Nothing, false, "a ActiveProtect"),
        ("that is taken back, and holds", Before::Retraction, false, "a ActiveProtect"),
        ("it is taken back again, and did not hold", Before::Retraction, true, "a Pending"),
        ("it is confirmed for good", Before::Nothing, false, "a ActiveProtect"),
        ("so a lag is no news", Before::Nothing, true, ""),
        ("a change has had to wait", Before::Postponement, false, "b ActiveProtect"),
        ("and is reported once", Before::Nothing, false, ""),
    ] {
        match before {
            Before::Nothing => {}
            Before::Retraction => reporter.retract(),
            Before::Postponement => {
                let report = reporter.postpone::<RateLimitPolicy>([policies[1].key.clone()].into());
                assert_eq!((report.verdicts.len(), report.coverage.counts()), (0, (2, 0)));
            }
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
