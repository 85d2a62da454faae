use statute_status::MergeStrategy::PatchDefaults;

use super::*;

fn lagging() -> Evidence {
    Evidence {
        configuration: Some(Gap::lag("the backend is behind")),
        replicas: Replicas::Behind(Gap::lag("a replica is behind")),
    }
}

fn fixture(routes: &[&str], rules: &[&str], rival: Option<&str>) -> Fixture {
    let rival = rival.map(|taken| policy("rival", &[route("r")], PatchDefaults, &[taken]));
    Fixture::new(routes, [policy("p", &[gateway()], PatchDefaults, rules)].into_iter().chain(rival))
}

fn phase(memory: &mut Confirmed, fixture: Fixture, evidence: &Evidence) -> Phase {
    let mut verdict = fixture.verdict("p", evidence);
    memory.apply(&mut verdict);
    checked(&verdict, None, 0).phase.unwrap()
}

#[test]
fn a_lag_disturbs_only_content_that_was_never_confirmed() {
    let absent = Evidence { configuration: Some(Gap::absence("it is gone")), replicas: Replicas::Current };
    let table = [
        ("a neighbour's change", fixture(&["r", "s"], &["a", "b"], None), lagging(), Phase::ActiveProtect),
        ("a rule lost to a neighbour", fixture(&["r", "s"], &["a", "b"], Some("a")), lagging(), Phase::ActiveProtect),
        ("a route deleted", fixture(&["r"], &["a", "b"], None), lagging(), Phase::ActiveProtect),
        ("a route added", fixture(&["r", "s", "t"], &["a", "b"], None), lagging(), Phase::Pending),
        ("a rule removed by an edit", fixture(&["r", "s"], &["a"], None), lagging(), Phase::Pending),
        ("the backend lost it", fixture(&["r", "s"], &["a", "b"], None), absent, Phase::Pending),
    ];
    for (event, after, evidence, expected) in table {
        let mut memory = Confirmed::default();
        assert_eq!(phase(&mut memory, fixture(&["r", "s"], &["a", "b"], None), &lagging()), Phase::Pending);
        assert_eq!(
            phase(&mut memory, fixture(&["r", "s"], &["a", "b"], None), &Evidence::served()),
            Phase::ActiveProtect
        );
        assert_eq!(phase(&mut memory, after, &evidence), expected, "{event}");
    }
}

#[test]
fn an_edit_that_is_undone_must_be_confirmed_again() {
    let mut memory = Confirmed::default();
    assert_eq!(phase(&mut memory, fixture(&["r"], &["a"], None), &Evidence::served()), Phase::ActiveProtect);
    assert_eq!(phase(&mut memory, fixture(&["r"], &["b"], None), &lagging()), Phase::Pending);
    assert_eq!(phase(&mut memory, fixture(&["r"], &["a"], None), &lagging()), Phase::Pending);
}

#[test]
fn the_stored_digest_carries_confirmation_across_a_restart() {
    let active = checked(&fixture(&["r"], &["a"], None).verdict("p", &Evidence::served()), None, 0);
    let pending = checked(&fixture(&["r"], &["b"], None).verdict("p", &lagging()), Some(&active), 1);
    assert_eq!(pending.confirmed, active.confirmed);
    let mut earlier = active.clone();
    earlier.observed_generation = active.observed_generation.map(|generation| generation - 2);
    for (stored, rule, expected) in [
        (&active, "a", Phase::ActiveProtect),
        (&earlier, "a", Phase::Pending),
        (&active, "b", Phase::Pending),
        (&pending, "a", Phase::Pending),
    ] {
        let mut memory = Confirmed::recall(&fixture(&["r"], &[rule], None).verdict("p", &lagging()), Some(stored));
        assert_eq!(phase(&mut memory, fixture(&["r"], &[rule], None), &lagging()), expected);
    }
}

#[test]
fn the_rollout_conditions_say_what_is_awaited() {
    use Reason::{ConfigurationRejected, ConfigurationVersionMatch, LatestReplicaSetIsNotUniquelyReachable};
    let refused = Evidence { configuration: Some(Gap::lag("too large").refused()), replicas: Replicas::NotApplicable };
    let old_replica = Evidence { configuration: None, replicas: Replicas::Behind(Gap::lag("pod x is old")) };
    let table = [
        (refused, ConfigurationRejected, None, "too large"),
        (old_replica, ConfigurationVersionMatch, Some(LatestReplicaSetIsNotUniquelyReachable), "pod x is old"),
    ];
    for (evidence, configuration, replicas, summary) in table {
        let status = checked(&fixture(&["r", "s"], &["a"], None).verdict("p", &evidence), None, 0);
        assert_eq!(status.reason(ConditionType::ConfigurationUpToDate), Some(configuration));
        assert_eq!(status.reason(ConditionType::UniquelyReachable), replicas);
        assert_eq!((status.phase, status.summary()), (Some(Phase::Pending), summary));
    }
}

#[test]
fn a_refusal_is_never_hidden_behind_a_wait() {
    let both = Gap::worse(Some(Gap::absence("waiting")), Some(Gap::lag("no").refused()));
    assert_eq!(both, Some(Gap::absence("no").refused()));
}

#[test]
fn only_the_policies_that_fare_differently_are_judged_again() {
    let on = |name| policy(name, &[route(name)], MergeStrategy::AtomicDefaults, &["a"]);
    let Fixture { policy_index, outcomes } = Fixture::new(&["r", "s"], [on("r"), on("s")]);
    let (outcomes, gateway) = (outcomes.into_iter().map(Arc::new).collect::<Vec<_>>(), Key::new("ns", "gw"));
    let (lag, absence) = (Some(Gap::lag("soon")), Some(Gap::absence("gone")));
    let (mut all, mut last) = (AllFindings::default(), None);
    for (scopes, gaps, changed, phases) in [
        (0..2, [&None, &lag], "r s", [Phase::ActiveProtect, Phase::Pending]),
        (0..2, [&lag, &lag], "", [Phase::ActiveProtect, Phase::Pending]),
        (0..2, [&lag, &None], "s", [Phase::ActiveProtect, Phase::ActiveProtect]),
        (0..2, [&absence, &None], "r", [Phase::Pending, Phase::ActiveProtect]),
        (1..2, [&None, &None], "r s", [Phase::Unscheduled, Phase::ActiveProtect]),
    ] {
        let evidence = |position: usize, _: Part<'_, ()>| Evidence::everywhere(gaps[position].clone());
        let findings = &*last.insert(Findings::new(last.as_ref(), &outcomes[scopes], evidence));
        let found: Vec<_> = all.update([(&gateway, findings)].into_iter()).into_iter().map(|key| key.name).collect();
        assert_eq!(found.join(" "), changed);
        let verdicts = all.verdicts(&policy_index, ["r", "s"].map(|name| Key::new("ns", name)));
        assert_eq!(verdicts.values().filter_map(|verdict| checked(verdict, None, 0).phase).collect::<Vec<_>>(), phases);
    }
}
