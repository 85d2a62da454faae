use proptest::{
    prelude::*,
    sample::{select, subsequence},
    test_runner::RngSeed,
};
use statute_status::MergeStrategy::{AtomicDefaults, AtomicOverrides, PatchDefaults, PatchOverrides};

use super::*;

const ROUTES: [&str; 2] = ["r", "s"];

/// At most 5 policies, so that no list of rivals is cut.
pub(crate) fn policies() -> impl Strategy<Value = Vec<Color>> {
    let targets = vec![gateway(), listener(), route("r"), rule("r"), route("s"), rule("s"), route("gone")];
    let strategies = select(vec![AtomicDefaults, PatchDefaults, AtomicOverrides, PatchOverrides]);
    let one = (
        subsequence(targets, 1..=2),
        strategies,
        subsequence(vec!["when", "a", "b", "c"], 1..=3),
        0..3_i64,
        prop::bool::weighted(0.9),
    );
    (prop::collection::vec(one, 1..=5), prop::bool::weighted(0.2)).prop_map(|(all, direct)| {
        let build = |(number, (targets, strategy, rules, age, valid)): (usize, (Vec<_>, _, Vec<_>, _, bool))| {
            let mut policy =
                policy(&format!("p{number}"), &targets, if direct { MergeStrategy::None } else { strategy }, &rules);
            policy.meta.creation_timestamp = Some(at(age));
            Arc::new(if valid { policy } else { Policy { rules: Err(Invalid::new("spec", "broken")), ..policy } })
        };
        all.into_iter().enumerate().map(build).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(713), failure_persistence: None, ..ProptestConfig::default() })]

    /// Each policy arrives in turn, and every status is rewritten over the one before.
    #[test]
    fn the_order_of_events_does_not_matter((given, shuffled) in policies().prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle()))) {
        let mut stored: BTreeMap<String, PolicyStatus> = BTreeMap::new();
        for (arrived, second) in (1..=shuffled.len()).zip(1..) {
            for (key, verdict) in Fixture::new(&ROUTES, shuffled[..arrived].to_vec()).verdicts(&Evidence::served()) {
                let status = checked(&verdict, stored.get(&*key.name), second);
                stored.insert(key.name.to_string(), status);
            }
        }
        let stored: BTreeMap<_, _> = stored.into_iter().map(|(name, status)| (name, status.timeless())).collect();
        prop_assert_eq!(stored, Fixture::new(&ROUTES, given).statuses());
    }

    #[test]
    fn an_override_is_never_lost_to_anything_below_it(policies in policies()) {
        for outcome in Fixture::new(&ROUTES, policies).outcomes {
            let layer = |policy: &Policy<()>| outcome.parts().position(|part| part.policy.key == policy.key);
            for loss in outcome.losses().filter(|loss| loss.loser.strategy.overrides()) {
                prop_assert!(layer(loss.winner) < layer(loss.loser) && loss.winner.strategy.overrides(), "{loss:?}");
            }
        }
    }

    #[test]
    fn every_rule_is_kept_or_lost_to_a_policy_in_effect(policies in policies()) {
        for outcome in Fixture::new(&ROUTES, policies).outcomes {
            for (part, rule) in outcome.parts().flat_map(|part| part.policy.rules().iter().map(move |rule| (part, rule))) {
                let lost = outcome.losses().any(|loss| loss.loser.key == part.policy.key && *loss.rule == rule.name);
                prop_assert_ne!(lost, part.kept().any(|kept| kept.rule.name == rule.name));
            }
            for loss in outcome.losses() {
                prop_assert!(loss.winner.key != loss.loser.key && outcome.kept().any(|kept| kept.source.key == loss.winner.key));
            }
        }
    }

    #[test]
    fn overridden_by_mirrors_overriding(policies in policies()) {
        let (mut lost, mut won) = (Vec::new(), Vec::new());
        for (name, status) in Fixture::new(&ROUTES, policies).statuses() {
            lost.extend(status.overridden_by.into_iter().map(|winner| (name.clone(), winner.name, winner.strategy, winner.rules)));
            won.extend(status.overriding.into_iter().map(|loser| (loser.name, name.clone(), loser.strategy, loser.rules)));
        }
        won.sort();
        prop_assert_eq!(lost, won);
    }
}
