use super::*;

fn verdict(targets: &[Target], evidence: &Evidence) -> Verdict<()> {
    Fixture::new(&["r", "s"], [policy("p", targets, MergeStrategy::AtomicDefaults, &["a"])]).verdict("p", evidence)
}

fn foreign_condition(r#type: &str) -> Condition {
    let (reason, message) = ("Because".into(), String::new());
    Condition {
        r#type: r#type.into(),
        status: ConditionStatus::Unknown,
        reason,
        message,
        observed_generation: None,
        last_transition_time: at(0),
    }
}

fn foreign_ancestor(port: i32) -> AncestorStatus {
    let ancestor_ref = AncestorRef { port: Some(port), ..AncestorRef::from(&gateway()) };
    AncestorStatus {
        ancestor_ref,
        controller_name: "example.com/other".into(),
        conditions: vec![foreign_condition("Accepted")],
    }
}

#[test]
fn a_transition_time_moves_only_when_its_status_flips() {
    let waiting = |message: &str| Evidence { configuration: Some(Gap::lag(message)), ..Evidence::served() };
    let first = checked(&verdict(&[route("r")], &waiting("one thing")), None, 1);
    let second = checked(&verdict(&[route("r")], &waiting("another")), Some(&first), 2);
    let third = checked(&verdict(&[route("r")], &Evidence::served()), Some(&second), 3);
    let times = |status: &PolicyStatus| {
        [&status.conditions[0], &status.conditions[1], &status.ancestors[0].conditions[1]]
            .map(|one| one.last_transition_time)
    };
    assert_eq!(times(&second), [at(1), at(1), at(1)]);
    assert_eq!(times(&third), [at(1), at(3), at(3)]);
    assert_eq!(checked(&verdict(&[route("r")], &Evidence::served()), Some(&third), 4), third);
}

#[test]
fn what_others_wrote_stays_in_place_and_enforced_goes() {
    let stored = PolicyStatus {
        conditions: vec![foreign_condition("example.com/Audited"), foreign_condition("Enforced")],
        ancestors: vec![foreign_ancestor(80)],
        ..PolicyStatus::default()
    };
    let verdict = verdict(&[route("r")], &Evidence::served());
    let status = checked(&verdict, Some(&stored), 1);
    assert_eq!((&status.conditions[0], &status.ancestors[0]), (&stored.conditions[0], &stored.ancestors[0]));
    assert_eq!(
        (status.conditions.len(), status.ancestors[1].controller_name.as_str()),
        (8, "kuadrant.io/colorpolicy-controller")
    );
    assert_eq!(checked(&verdict, Some(&status), 2), status);
}

#[test]
fn our_ancestors_give_way_when_others_fill_the_list() {
    let stored = PolicyStatus { ancestors: (0..15).map(foreign_ancestor).collect(), ..PolicyStatus::default() };
    let status = checked(&verdict(&[route("r"), route("s")], &Evidence::served()), Some(&stored), 1);
    assert_eq!(
        (&status.ancestors[..15], status.ancestors[15].ancestor_ref.name.as_str()),
        (&stored.ancestors[..], "r")
    );
    assert!(
        message(&status, ConditionType::Accepted).starts_with("1 of the targets have no entry in status.ancestors")
    );
}

#[test]
fn the_checker_notices_a_status_that_lies() {
    let honest = checked(
        &verdict(&[route("r")], &Evidence { configuration: Some(Gap::lag("later")), ..Evidence::served() }),
        None,
        0,
    );
    let lies: [fn(&mut PolicyStatus); 5] = [
        |status| status.phase = Some(Phase::ActiveProtect),
        |status| status.conditions[1].status = ConditionStatus::True,
        |status| status.observed_generation = Some(2),
        |status| status.health = Some(Health::Warning),
        |status| drop(status.ancestors[0].conditions.pop()),
    ];
    for (number, lie) in lies.into_iter().enumerate() {
        let mut status = honest.clone();
        lie(&mut status);
        assert!(invariants::check(&status).is_err(), "lie {number}");
    }
}
