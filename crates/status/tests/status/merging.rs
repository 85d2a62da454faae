use statute_status::MergeStrategy::{AtomicDefaults, AtomicOverrides, PatchDefaults, PatchOverrides};

use super::*;

fn kept(fixture: &Fixture) -> String {
    let names: Vec<_> = fixture.outcomes[0]
        .kept()
        .map(|kept| format!("{}.{}", kept.source.key.name, kept.rule.name.as_str()))
        .collect();
    names.join(" ")
}

#[test]
fn each_strategy_against_a_policy_below() {
    const WINS: &str = "ActiveProtect Programmed NotOverridden";
    const SHARES: &str = "ActiveProtect PartiallyProgrammed PartiallyOverridden NotOverriding";
    const REPLACED: &str = "Overridden Overridden AtomicallyReplaced NotOverriding";
    let table = [
        (AtomicDefaults, &["a", "b"][..], "low.b low.c", REPLACED.into(), format!("{WINS} AtomicallyReplacing")),
        (MergeStrategy::None, &["a", "b"], "low.b low.c", REPLACED.into(), format!("{WINS} AtomicallyReplacing")),
        (PatchDefaults, &["a", "b"], "top.a low.b low.c", SHARES.into(), format!("{WINS} PartiallyOverriding")),
        (
            PatchDefaults,
            &["b"],
            "low.b low.c",
            "Overridden Overridden FullyOverridden NotOverriding".into(),
            format!("{WINS} FullyOverriding"),
        ),
        (PatchDefaults, &["a"], "top.a low.b low.c", format!("{WINS} NotOverriding"), format!("{WINS} NotOverriding")),
        (AtomicOverrides, &["a", "b"], "top.a top.b", format!("{WINS} AtomicallyReplacing"), REPLACED.into()),
        (PatchOverrides, &["a", "b"], "top.a top.b low.c", format!("{WINS} PartiallyOverriding"), SHARES.into()),
    ];
    for (strategy, rules, effective, top, low) in table {
        let fixture = Fixture::new(
            &["r"],
            [policy("top", &[gateway()], strategy, rules), policy("low", &[route("r")], AtomicDefaults, &["b", "c"])],
        );
        assert_eq!(kept(&fixture), effective, "{strategy}");
        let statuses = fixture.statuses();
        assert_eq!((words(&statuses["top"]), words(&statuses["low"])), (top, low), "{strategy} {rules:?}");
    }
}

#[test]
fn blame_passes_on_with_the_strategy_of_the_step_that_stands() {
    let policies = [
        policy("top", &[gateway()], PatchOverrides, &["a"]),
        policy("middle", &[listener()], AtomicDefaults, &["x"]),
        policy("low", &[route("r")], AtomicDefaults, &["a", "b"]),
    ];
    let statuses = Fixture::new(&["r"], policies).statuses();
    let blamed: Vec<_> = statuses["middle"]
        .overridden_by
        .iter()
        .map(|rival| (rival.name.as_str(), rival.strategy, rival.rules.join(",")))
        .collect();
    assert_eq!(blamed, [("low", AtomicDefaults, "x".into()), ("top", PatchOverrides, "x".into())]);
    assert_eq!(statuses["middle"].reason(ConditionType::Overridden), Some(Reason::FullyOverridden));
}

#[test]
fn a_policy_with_several_targets_takes_part_where_it_is_strongest() {
    for (strategy, rival) in [(AtomicDefaults, AtomicDefaults), (AtomicOverrides, AtomicOverrides)] {
        let policies = [
            policy("both", &[gateway(), rule("r")], strategy, &["a"]),
            policy("between", &[route("r")], rival, &["b"]),
        ];
        assert_eq!(kept(&Fixture::new(&["r"], policies)), "both.a");
    }
}

#[test]
fn a_when_from_below_never_guards_an_override() {
    let guards = |strategy, top: &[&str]| {
        let fixture = Fixture::new(
            &["r"],
            [policy("top", &[gateway()], strategy, top), policy("low", &[route("r")], AtomicDefaults, &["when", "b"])],
        );
        let guarded = fixture.outcomes[0]
            .kept()
            .filter(|kept| kept.guard.is_some())
            .map(|kept| kept.rule.name.as_str().to_owned());
        guarded.collect::<Vec<_>>()
    };
    assert_eq!(guards(PatchOverrides, &["a"]), ["b"]);
    assert_eq!(guards(PatchOverrides, &["when", "a"]), ["a", "b"]);
    assert_eq!(guards(PatchDefaults, &["a"]), ["a", "b"]);
}

#[test]
fn blocked_rules_and_their_when() {
    let table = [
        (&["when"][..], "Scheduled Reconciling"),
        (&["a"], "ActiveProtect PartiallyProgrammed"),
        (&["a", "b"], "Scheduled Reconciling"),
    ];
    for (blocked, expected) in table {
        let mut fixture = Fixture::new(&["r"], [policy("p", &[route("r")], AtomicDefaults, &["when", "a", "b"])]);
        let missing = MissingRef::new("Palette", &Key::new("ns", "warm"));
        fixture.outcomes[0]
            .block(|kept| blocked.contains(&kept.rule.name.as_str()).then(|| Obstacle::absent(missing.clone())));
        let status = &fixture.statuses()["p"];
        assert_eq!(words(status), format!("{expected} NotOverridden NotOverriding"), "{blocked:?}");
        assert_eq!(status.missing_refs, [missing]);
        assert!(status.summary().contains("Palette ns/warm does not exist, so "), "{}", status.summary());
    }
}

#[test]
fn under_none_the_oldest_valid_policy_holds_a_target() {
    let aged = |name, second, targets: &[Target]| {
        let mut policy = policy(name, targets, MergeStrategy::None, &["a"]);
        policy.meta.creation_timestamp = Some(at(second));
        policy
    };
    let invalid = Policy { rules: Err(Invalid::new("spec.color", "is no color")), ..aged("invalid", 1, &[route("r")]) };
    let mut leaving = aged("leaving", 2, &[route("r")]);
    leaving.meta.deletion_timestamp = Some(at(9));
    let others = [
        aged("b-old", 3, &[route("r")]),
        aged("c-tie", 3, &[route("r")]),
        aged("a-young", 4, &[route("r"), route("s")]),
    ];
    let statuses = Fixture::new(&["r", "s"], [invalid, leaving].into_iter().chain(others)).statuses();

    assert_eq!(words(&statuses["invalid"]), "Rejected Invalid");
    assert_eq!(words(&statuses["leaving"]), "Unscheduled Reconciling NotOverridden NotOverriding");
    assert_eq!(words(&statuses["b-old"]), "ActiveProtect Programmed NotOverridden WonConflict");
    assert_eq!(words(&statuses["c-tie"]), "Rejected Conflicted");
    assert_eq!(words(&statuses["a-young"]), "ActiveProtect PartiallyProgrammed NotOverridden NotOverriding");
    assert!(statuses["c-tie"].summary().starts_with("ns/b-old came first and holds HTTPRoute ns/r"));
}

#[test]
fn each_ancestor_is_judged_over_its_own_scopes() {
    let policies = [
        policy("p", &[route("gone"), route("r"), route("s"), route("idle")], AtomicDefaults, &["a"]),
        policy("rival", &[rule("s")], AtomicDefaults, &["b"]),
    ];
    let status = &Fixture::new(&["r", "s"], policies).statuses()["p"];
    let reasons = |ancestor: &AncestorStatus| {
        ancestor.conditions.iter().take(2).map(|condition| condition.reason.clone()).collect::<Vec<_>>().join(" ")
    };
    let ancestors: Vec<_> = status
        .ancestors
        .iter()
        .map(|ancestor| format!("{}: {}", ancestor.ancestor_ref.name, reasons(ancestor)))
        .collect();
    assert_eq!(
        ancestors,
        ["gone: TargetNotFound", "r: Accepted Programmed", "s: Accepted Overridden", "idle: Accepted Reconciling"]
    );
    assert_eq!(words(status), "ActiveProtect PartiallyProgrammed PartiallyOverridden NotOverriding");
    assert_eq!(status.health, Some(Health::Warning));
}

#[test]
fn lists_and_messages_are_cut_and_give_the_totals() {
    let routes: Vec<_> = (0..40).map(|number| format!("r{number:02}")).collect();
    let rules: Vec<_> = (0..12).map(|number| format!("{number}{}", "é".repeat(200))).collect();
    let rules: Vec<_> = rules.iter().map(String::as_str).collect();
    let below = routes.iter().map(|name| policy(name, &[route(name)], AtomicDefaults, &rules));
    let routes: Vec<_> = routes.iter().map(String::as_str).collect();
    let status =
        &Fixture::new(&routes, below.chain([policy("top", &[gateway()], AtomicOverrides, &["a"])])).statuses()["top"];
    assert_eq!((status.overriding.len(), status.overriding[0].rules.len()), (8, 8));
    assert!(message(status, ConditionType::Overriding).ends_with("; and 37 more, 40 in all"));
}
