//! What makes a policy kind: its API, and how its spec becomes rules.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use statute_object::{Digest, Meta, RENAMED_KEY, RESERVED_KEY, Resource, decode};
use statute_status::{Invalid, MergeStrategy, Mode, Policy, Rule, RuleName, Targeting};

/// All policies of one kind.
pub type Policies<K> = Vec<Arc<Policy<<K as PolicyKind>::Rule>>>;

/// A kind's API, and how its spec becomes rules.
pub trait PolicyKind: 'static {
    /// The kind's API.
    const RESOURCE: Resource;
    /// One sentence for `kubectl explain`.
    const DESCRIPTION: &'static str;
    /// The kinds of object that it can target.
    const TARGETS: &'static [&'static str];
    /// The strategy of a spec that names none.
    const STRATEGY: MergeStrategy;
    /// Whether it has `spec.mode`.
    const HAS_MODE: bool = false;
    /// The types of Kuadrant's conditions on this kind alone. They are removed, since nobody keeps them true.
    const LEFTOVER_CONDITIONS: &'static [&'static str] = &[];

    /// The spec, without `targetRef`, `targetRefs` and `mode`.
    type Spec: DeserializeOwned + Serialize + JsonSchema;
    /// The body of one rule.
    type Rule: Eq + Send + Sync;
    /// The fields that it adds to the status.
    type Details: Default + Eq + Serialize + DeserializeOwned + JsonSchema + Send + Sync;

    /// Checks a spec and turns it into rules.
    fn read(meta: &Meta, spec: &Self::Spec) -> Reading<Self::Rule>;
}

/// For a kind that adds nothing to the status.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct NoDetails {}

/// The annotation with the time at which a child policy's parent was made. The child ranks by that.
pub const PARENT_CREATED: &str = "statute.kuadrant.io/parent-created";
/// The annotation that makes a child policy invalid for as long as its parent is.
pub const PARENT_INVALID: &str = "statute.kuadrant.io/parent-invalid";

/// What a spec says.
#[derive(Debug)]
pub struct Reading<R> {
    /// How it meets the policies below it.
    pub strategy: MergeStrategy,
    /// Its rules, or why it cannot work.
    pub rules: Result<Vec<Rule<R>>, Invalid>,
    /// What is surprising, though valid, in how it is read.
    pub remarks: Vec<String>,
    /// If it is invalid, the names that its rules would have had, for a kind that needs to know.
    pub outline: Vec<RuleName>,
}

impl<R> Reading<R> {
    /// The reading of a spec that is one rule, under the strategy `None`.
    pub fn whole(rule: Result<R, Invalid>) -> Self {
        Self::new(MergeStrategy::None, rule.map(|body| vec![Rule::new(RuleName::Spec, body)]))
    }

    /// A reading with no remarks.
    pub fn new(strategy: MergeStrategy, rules: Result<Vec<Rule<R>>, Invalid>) -> Self {
        Self { strategy, rules, remarks: Vec::new(), outline: Vec::new() }
    }
}

/// It is read apart from the rest, so that a monitor policy that cannot be decoded still denies nothing.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Moded {
    /// With `monitor` the policy is evaluated on live traffic, denies nothing, and displaces no other policy.
    #[serde(default)]
    mode: Mode,
}

/// Reads a policy from its JSON. One that cannot be decoded is invalid, and keeps its targets if those are readable.
pub fn read_policy<K: PolicyKind>(mut meta: Meta, json: &str) -> Policy<K::Rule> {
    #[derive(Deserialize)]
    struct Manifest<S> {
        spec: S,
    }

    meta = verdict_meta(meta);
    let targeting = decode::<Manifest<Targeting>>(json).map_err(Invalid::from);
    let targets = targeting.and_then(|manifest| manifest.spec.resolve(&meta.namespace, K::TARGETS));
    let spec = is_small_enough(json).and_then(|()| Ok(decode::<Manifest<K::Spec>>(json)?));
    let (content, reading) = match spec {
        Ok(Manifest { spec }) => (Digest::of(&spec), K::read(&meta, &spec)),
        Err(invalid) => (Digest::default(), Reading::new(K::STRATEGY, Err(invalid))),
    };
    let mode = if K::HAS_MODE {
        decode::<Manifest<Moded>>(json).map(|manifest| manifest.spec.mode)
    } else {
        Ok(Mode::Protect)
    };
    let (targets, rules) = match targets {
        Ok(targets) => (targets, mode.clone().map_err(Invalid::from).and(reading.rules)),
        Err(invalid) => (Vec::new(), Err(invalid)),
    };
    let parent = Invalid::unless(
        !meta.annotations.contains_key(PARENT_INVALID),
        "metadata.ownerReferences",
        "the policy that this one was made from is invalid",
    );
    let keys = Invalid::unless(
        !(json.contains(RENAMED_KEY) && spec_in(json).contains(RENAMED_KEY)),
        "spec",
        &format!("has the key {RESERVED_KEY}, which cannot be passed on; choose another"),
    );
    let (rules, mode) = (parent.and(keys).and(rules), mode.unwrap_or_default());
    let content = if mode == Mode::Monitor { Digest::of(&(content, mode)) } else { content };
    Policy {
        mode,
        outline: reading.outline,
        remarks: reading.remarks,
        ..Policy::new(meta, targets, reading.strategy, content, rules)
    }
}

/// The JSON of the spec alone. A status quotes what other tenants wrote, so it must have no say in how a policy is read.
fn spec_in(json: &str) -> &str {
    #[derive(Deserialize)]
    struct Manifest<'a> {
        #[serde(borrow)]
        spec: &'a RawValue,
    }
    serde_json::from_str(json).map_or("", |Manifest { spec }| spec.get())
}

/// Decoding takes time and memory for each value, however few bytes that has. So they are counted first.
fn is_small_enough(json: &str) -> Result<(), Invalid> {
    const MAX_VALUES: usize = 20_000;
    let large = if json.len() > MAX_VALUES { spec_in(json) } else { "" };
    let (mut values, mut is_text, mut is_escaped) = (1, false, false);
    for byte in large.bytes() {
        values += usize::from(byte == b',' && !is_text);
        is_text ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
    }
    Invalid::unless(values <= MAX_VALUES, "spec", &format!("has {values} values; the most is {MAX_VALUES}"))
}

/// Only the metadata that a verdict depends on. A policy is read again when that changes.
pub fn verdict_meta(mut meta: Meta) -> Meta {
    (meta.resource_version, meta.labels, meta.finalizers) = Default::default();
    let annotations = std::mem::take(&mut meta.annotations);
    meta.annotations = [PARENT_INVALID, PARENT_CREATED]
        .into_iter()
        .filter_map(|name| Some((name.into(), annotations.get(name)?.clone())))
        .collect();
    let of_parent = meta.annotations.get(PARENT_CREATED).filter(|_| !meta.owner_references.is_empty());
    meta.creation_timestamp = of_parent.and_then(|time| time.parse().ok()).or(meta.creation_timestamp);
    meta
}
