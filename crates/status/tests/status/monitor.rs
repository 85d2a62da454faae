use proptest::{prelude::*, test_runner::RngSeed};
use statute_status::MergeStrategy::{AtomicDefaults, AtomicOverrides, PatchOverrides};

use super::*;

fn in_mode(policy: &Policy<()>, mode: Mode) -> Color {
    let rules = policy
        .rules
        .as_ref()
        .map(|rules| rules.iter().map(|rule| Rule::new(rule.name.clone(), ())).collect())
        .map_err(Clone::clone);
    Arc::new(Policy {
        mode,
        ..Policy::new(policy.meta.clone(), policy.targets.clone(), policy.strategy, policy.content, rules)
    })
}

#[test]
fn a_monitor_policy_says_what_would_happen() {
    let top = in_mode(&policy("top", &[gateway()], AtomicOverrides, &["a"]), Mode::Monitor);
    let wide = in_mode(&policy("wide", &[gateway()], AtomicDefaults, &["b"]), Mode::Monitor);
    let statuses =
        Fixture::new(&["r"], [top, wide, policy("low", &[route("r")], AtomicDefaults, &["c"]).into()]).statuses();
    assert_eq!(words(&statuses["top"]), "ActiveMonitor Programmed NotOverridden AtomicallyReplacing");
    assert!(message(&statuses["top"], ConditionType::Overriding).starts_with(r#"would override color "c" of ns/low"#));
    assert!(statuses["wide"].summary().starts_with(r#"color "b" would be overridden by ns/low"#));
    assert_eq!(words(&statuses["low"]), "ActiveProtect Programmed NotOverridden NotOverriding");
}

#[test]
fn a_rule_can_displace_the_when_below_it() {
    let mut top = policy("top", &[gateway()], PatchOverrides, &["a"]);
    top.rules.as_mut().unwrap()[0].displaces_when = true;
    let statuses = Fixture::new(&["r"], [top, policy("low", &[route("r")], AtomicDefaults, &["when", "b"])]).statuses();
    assert_eq!(
        (statuses["low"].overridden_by[0].name.as_str(), &statuses["low"].overridden_by[0].rules[..]),
        ("top", &["when".to_owned()][..])
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(713), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn monitors_change_no_protect_status_and_each_fares_as_if_it_alone_protected(all in properties::policies(), count in 1..3_usize) {
        let (trials, protecting) = all.split_at(count.min(all.len()));
        let judge = |more: Vec<Color>| Fixture::new(&["r", "s"], protecting.iter().cloned().chain(more)).statuses();
        let mixed = judge(trials.iter().map(|trial| in_mode(trial, Mode::Monitor)).collect());
        for (name, status) in judge(Vec::new()) {
            prop_assert_eq!(&mixed[&name], &status);
        }
        for trial in trials.iter().filter(|trial| trial.strategy != MergeStrategy::None) {
            let (tried, alone) = (&mixed[&*trial.key.name], &judge(vec![trial.clone()])[&*trial.key.name]);
            prop_assert_eq!(words(tried), words(alone).replace("ActiveProtect", "ActiveMonitor"));
            prop_assert_eq!((&tried.overriding, &tried.overridden_by), (&alone.overriding, &alone.overridden_by));
        }
    }
}
