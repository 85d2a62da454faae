//! A kind's CustomResourceDefinition, generated from its types.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::Serialize;
use serde_json::{Value, json};
use statute_status::{GATEWAY_API, MergeStrategy, PolicyStatus, Targeting, controller_name};

use crate::{PolicyKind, kind::Moded};

/// Whether the policy is in force, and if not, why and because of whom.
#[derive(Serialize, JsonSchema)]
pub struct FullStatus<C, D> {
    #[serde(flatten)]
    common: C,
    #[serde(flatten)]
    details: D,
}

impl<C, D> FullStatus<C, D> {
    /// The status that all kinds have, with one kind's own fields.
    pub fn new(common: C, details: D) -> Self {
        Self { common, details }
    }
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Manifest<S, D> {
    spec: Option<Spec<S>>,
    status: Option<FullStatus<PolicyStatus, D>>,
}

/// What the policy asks for, and where.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Spec<S> {
    #[serde(flatten)]
    targeting: Targeting,
    #[serde(flatten)]
    moded: Moded,
    #[serde(flatten)]
    body: S,
}

/// The kind's CustomResourceDefinition, as YAML.
pub fn crd<K: PolicyKind>() -> anyhow::Result<String> {
    let resource = K::RESOURCE;
    let ours = format!(r#".status.ancestors[?(@.controllerName=="{}")].ancestorRef"#, controller_name(resource.kind));
    let programmed = r#".status.conditions[?(@.type=="Programmed")]"#;
    let attachment = if K::STRATEGY == MergeStrategy::None { "direct" } else { "inherited" };
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": resource.definition(), "labels": {"gateway.networking.k8s.io/policy": attachment}},
        "spec": {
            "group": resource.group,
            "scope": "Namespaced",
            "names": {
                "kind": resource.kind,
                "listKind": format!("{}List", resource.kind),
                "plural": resource.plural,
                "singular": resource.kind.to_lowercase(),
            },
            "versions": [{
                "name": resource.version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                // A column cannot choose between targetRef and targetRefs, so the target is read from the status.
                "additionalPrinterColumns": [
                    {"name": "Target Kind", "type": "string", "jsonPath": format!("{ours}.kind"), "priority": 1},
                    {"name": "Target", "type": "string", "jsonPath": format!("{ours}.name")},
                    {"name": "Section", "type": "string", "jsonPath": format!("{ours}.sectionName"), "priority": 1},
                    {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
                    {"name": "Programmed", "type": "string", "jsonPath": format!("{programmed}.reason")},
                    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
                ],
                "schema": {"openAPIV3Schema": schema::<K>()},
            }],
        },
    });
    Ok(serde_saphyr::to_string(&definition)?)
}

/// The OpenAPI schema of the kind's objects.
pub fn schema<K: PolicyKind>() -> Value {
    let settings =
        SchemaSettings::draft07().with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let generator = settings.with_transform(RecursiveTransform(make_structural)).into_generator();
    let mut schema = generator.into_root_schema_for::<Manifest<K::Spec, K::Details>>();
    schema.remove("title");
    schema.insert("description".into(), K::DESCRIPTION.into());

    let mut schema = schema.to_value();
    if let Some(fields) =
        schema.pointer_mut("/properties/spec/properties").and_then(Value::as_object_mut).filter(|_| !K::HAS_MODE)
    {
        fields.remove("mode");
    }
    // Without it, Flux takes a policy that no controller has seen for healthy.
    if let Some(status) = schema.pointer_mut("/properties/status").and_then(Value::as_object_mut) {
        status.insert("default".into(), json!({"observedGeneration": 0}));
    }
    let section = |of: &str| format!("(has({of}.sectionName) ? {of}.sectionName : '')");
    let distinct = format!(
        "self.all(a, self.exists_one(b, a.kind == b.kind && a.name == b.name && {} == {}))",
        section("a"),
        section("b")
    );
    let spec = "/properties/spec";
    let refs = "/properties/spec/properties/targetRefs";
    add_rule(
        &mut schema,
        spec,
        "has(self.targetRef) != has(self.targetRefs)",
        "give exactly one of targetRef and targetRefs",
    );
    add_rule(&mut schema, refs, &distinct, "each target may be named only once");
    for target in [format!("{spec}/properties/targetRef"), format!("{refs}/items")] {
        add_rule(
            &mut schema,
            &target,
            &format!("self.group == '{GATEWAY_API}'"),
            &format!("group must be {GATEWAY_API}"),
        );
        let kinds = format!("self.kind in ['{}']", K::TARGETS.join("', '"));
        add_rule(&mut schema, &target, &kinds, &format!("kind must be {}", K::TARGETS.join(" or ")));
    }
    schema
}

fn add_rule(schema: &mut Value, pointer: &str, rule: &str, message: &str) {
    let node = schema.pointer_mut(pointer).and_then(Value::as_object_mut);
    let rules = node.and_then(|node| node.entry("x-kubernetes-validations").or_insert(json!([])).as_array_mut());
    if let Some(rules) = rules {
        rules.push(json!({"rule": rule, "message": message}));
    }
}

/// Rewrites what schemars makes of options and documented enums into the forms that Kubernetes admits.
///
/// Nothing is nullable, so the API server drops an explicit `null` as it does for Kuadrant's CRDs.
fn make_structural(schema: &mut Schema) {
    let is_null = |variant: &Value| variant.get("type").is_some_and(|r#type| r#type == "null");
    if let Some(Value::Array(variants)) = schema.remove("anyOf") {
        let present = variants.into_iter().find(|variant| !is_null(variant));
        for (key, value) in present.iter().filter_map(Value::as_object).flatten() {
            schema.ensure_object().entry(key).or_insert_with(|| value.clone());
        }
    }
    if let Some(Value::Array(variants)) = schema.remove("oneOf") {
        schema.insert("type".into(), "string".into());
        schema.insert("enum".into(), variants.iter().filter_map(|variant| variant.get("const").cloned()).collect());
    }
    if let Some(Value::Array(types)) = schema.get("type").cloned() {
        schema.insert("type".into(), types.into_iter().find(|r#type| r#type != "null").unwrap_or_default());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
}
