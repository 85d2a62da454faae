//! A kind of a user's own, as it was written for the last release.

use std::{sync::Arc, time::Duration};

use clap::Parser;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use statute_object::{Body, Meta, Object, Pass, Refusals, Resource, Store};
use statute_owned::listener::{Custodian, Estate, Job, Post, Ward};
use statute_runtime::{
    Cache, Controller, Flags, NoDetails, NoFlags, Policies, PolicyKind, Reading, Report, TopologyCache, Watches,
    read_policy,
};
use statute_status::{MergeStrategy, Phase, Policy, Roster};
use statute_topology::{Hostname, Site};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
struct Color {
    color: String,
}

#[derive(PartialEq, Eq, Deserialize)]
struct Theme {
    spec: Color,
}

impl Body for Theme {
    const RESOURCE: Resource = Resource::new("example.com", "v1", "Theme", "themes");
    const WRITTEN: bool = true;
}

impl Ward for Theme {
    fn serves(&self, _: &Hostname) -> bool {
        true
    }

    fn part(&self) -> &'static str {
        ""
    }
}

struct ColorPolicy;

impl PolicyKind for ColorPolicy {
    const RESOURCE: Resource = Resource::new("example.com", "v1", "ColorPolicy", "colorpolicies");
    const DESCRIPTION: &'static str = "Colors a listener.";
    const TARGETS: &'static [&'static str] = &["Gateway"];
    const STRATEGY: MergeStrategy = MergeStrategy::None;
    const HAS_MODE: bool = false;
    const LEFTOVER_CONDITIONS: &'static [&'static str] = &[];

    type Spec = Color;
    type Rule = Color;
    type Details = NoDetails;

    fn read(_: &Meta, spec: &Color) -> Reading<Color> {
        Reading::whole(Ok(spec.clone()))
    }
}

struct ColorController(Custodian);

fn posts(site: &Site) -> impl Iterator<Item = Post<'_>> {
    site.listeners().iter().filter_map(move |listener| {
        let hostname = listener.hostname.as_ref()?;
        Some(Post { site, name: &listener.name, hostname, parts: vec![""], scope: site.scope(listener) })
    })
}

impl Controller for ColorController {
    type Kind = ColorPolicy;
    type Flags = NoFlags;
    type Caches = (TopologyCache, Cache<Object<Theme>>);

    fn watch(_: NoFlags, _: &Flags, watches: &mut Watches) -> Self::Caches {
        (TopologyCache::listeners(watches), watches.all())
    }

    fn lead(_: &Self::Caches) -> Self {
        Self(Custodian::new(Duration::ZERO))
    }

    fn objects_to_retiring(_: &Self::Caches) -> Option<String> {
        None
    }

    fn reconcile(
        &mut self,
        (topology, themes): &Self::Caches,
        policies: Policies<ColorPolicy>,
        pass: &mut Pass<'_>,
    ) -> Report<ColorPolicy> {
        let topology = topology.current();
        let roster: Roster<Color> = topology.roster(policies);
        let posts: Vec<_> = topology.sites().flat_map(|site| posts(site)).collect();
        let estate =
            Estate { kind: ColorPolicy::RESOURCE, roster: &roster, topology: &topology, stored: &themes.all() };
        let program = |job: &Job<'_, Color, Theme>, policy: &Policy<Color>, color: &Color, pass: &mut Pass<'_>| {
            assert_eq!(job.post.name, "web");
            Ok(job.put(&job.names[0], policy, color, |theme| theme.spec == *color, pass).err())
        };
        let (verdicts, coverage) = self.0.reconcile(&estate, &posts, pass, program);
        Report::new(verdicts, coverage)
    }
}

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    flags: Flags,
}

#[test]
fn a_released_controller_still_programs_and_confirms() {
    let (mut store, mut watches) = (Store::default(), Watches::default());
    let caches = ColorController::watch(NoFlags {}, &Arguments::parse_from(["colors"]).flags, &mut watches);
    let mut controller = ColorController::lead(&caches);
    let listener = json!({"name": "web", "port": 80, "protocol": "HTTP", "hostname": "shop.test"});
    let spec = json!({"gatewayClassName": "any", "listeners": [listener]});
    store.put("Gateway", &json!({"metadata": {"namespace": "shop", "name": "gw"}, "spec": spec})).unwrap();
    let target = json!({"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "gw"});
    let metadata = json!({"namespace": "shop", "name": "red", "uid": "1"});
    let json = json!({"metadata": metadata, "spec": {"targetRef": target, "color": "red"}}).to_string();
    let policy = Arc::new(read_policy::<ColorPolicy>(Meta::of(&json).unwrap(), &json));

    for (writes, phase) in [(1, Phase::Pending), (0, Phase::ActiveProtect)] {
        for kind in ["Gateway", "Theme"] {
            watches.fill(kind, &store);
        }
        let refusals = Refusals::new();
        let mut pass = Pass::new(jiff::Timestamp::UNIX_EPOCH, &refusals);
        let report = controller.reconcile(&caches, vec![policy.clone()], &mut pass);
        let status = report.verdicts[&policy.key].status("ColorPolicy", None, pass.now);
        assert_eq!(
            (pass.writes.iter().filter(|write| store.apply(write)).count(), status.phase),
            (writes, Some(phase))
        );
    }
}
