//! Finds the objects in a document that has been parsed.

use std::sync::Arc;

use serde_json::Value;
use statute_object::Resource;

use super::{Reading, source::Source};
use crate::{InputError, Manifest, kinds::POLICY_TYPES, resources::with_policies};

impl Reading {
    /// `steps` lead to it from the document that starts on line `document`.
    pub(super) fn add_object(
        &mut self,
        source: &Arc<Source>,
        document: u64,
        steps: &[String],
        object: Value,
    ) -> Result<(), InputError> {
        let mut manifest = Manifest::given(object, source.clone(), document, steps.into());
        if let Some(items) = take_items(&mut manifest) {
            for (path, item) in items {
                self.add_object(source, document, &[steps, &path].concat(), item)?;
            }
        } else if manifest.object.is_array() || (!manifest.object.is_object() && source.was_found() && steps.is_empty())
        {
            self.passed_over += usize::from(!manifest.object.is_null());
        } else if source.was_found() && is_template(&manifest, source) {
            self.templates.insert(source.name.clone());
        } else if !manifest.object.is_null() {
            check(&manifest)?;
            self.manifests.push(manifest);
        }
        Ok(())
    }
}

/// Whether it is an object of ours with placeholders that happen to parse, or an OpenShift Template for one.
fn is_template(manifest: &Manifest, source: &Source) -> bool {
    let has_action = |at| manifest.object.pointer(at).is_some_and(|found| found.to_string().contains("{{"));
    let is_ours = |object: &Value| {
        Manifest::live(object.clone()).resource(&POLICY_TYPES).is_some_and(|own| !own.group.is_empty())
    };
    let objects =
        manifest.object.get("objects").and_then(Value::as_array).filter(|_| manifest.text("kind") == "Template");
    let has_placeholder = || {
        has_action("/metadata/name")
            || has_action("/metadata/namespace")
            || (source.is_among_templates() && has_action(""))
    };
    objects.is_some_and(|all| all.iter().any(is_ours))
        || (manifest.resource(&POLICY_TYPES).is_some() && has_placeholder())
}

/// Those of a `List`, or of an array of objects as `jq` prints one, each with the way to it.
fn take_items(list: &mut Manifest) -> Option<Vec<(Vec<String>, Value)>> {
    let (kind, version) = (list.text("kind").to_owned(), list.text("apiVersion").to_owned());
    let is_object = |item: &Value| item.get("kind").is_some() && item.get("apiVersion").is_some();
    if let Some(items) = list.object.as_array_mut().filter(|items| items.iter().any(is_object)) {
        let objects = items.drain(..).enumerate().filter(|(_, item)| is_object(item));
        return Some(objects.map(|(index, item)| (vec![index.to_string()], item)).collect());
    }
    let (of, items) = (kind.strip_suffix("List")?, list.object.get_mut("items")?.as_array_mut()?);
    let items = Some(items).filter(|items| of.is_empty() || items.iter().all(Value::is_object))?;
    // The API server leaves these out of the items of a typed list.
    for item in items.iter_mut().filter_map(Value::as_object_mut).filter(|_| !of.is_empty()) {
        item.entry("kind").or_insert_with(|| of.into());
        item.entry("apiVersion").or_insert_with(|| version.as_str().into());
    }
    Some(items.drain(..).enumerate().map(|(index, item)| (vec!["items".into(), index.to_string()], item)).collect())
}

/// Refuses what was meant as an object of ours, since passing it over would hide a policy.
fn check(manifest: &Manifest) -> Result<(), InputError> {
    let (kind, version) = (manifest.text("kind"), manifest.text("apiVersion"));
    let group = version.split('/').next().unwrap_or_default();
    let is_near =
        |given: &str, known: &str| strsim::damerau_levenshtein(&given.to_lowercase(), &known.to_lowercase()) <= 1;
    let find = |holds: &dyn Fn(&Resource) -> bool| with_policies(&POLICY_TYPES).find(holds);
    let has_our_group = find(&|ours| !ours.group.is_empty() && is_near(group, ours.group)).is_some();
    // A policy's kind with no real group, and a kind of policy that Kuadrant's own group lacks.
    let has_lost_group = (!group.contains('.') || group.starts_with("kuadrant"))
        && !group.is_empty()
        && POLICY_TYPES.iter().any(|ours| ours.kind == kind);
    let nearest =
        POLICY_TYPES.iter().filter(|ours| ours.group == group && group == "kuadrant.io" && kind.ends_with("Policy"));
    let nearest = nearest
        .max_by(|one, other| strsim::jaro_winkler(kind, one.kind).total_cmp(&strsim::jaro_winkler(kind, other.kind)));
    let meant = find(&|ours| is_near(kind, ours.kind)).or(nearest.copied());
    let has_target = ["/spec/targetRef", "/spec/targetRefs"].iter().any(|at| manifest.object.pointer(at).is_some());
    let is_meant = has_our_group || (version.is_empty() && (meant.is_some() || (kind.is_empty() && has_target)));
    let at_kind = |cause| Err(manifest.error(&["kind".into()], cause));
    match meant {
        _ if !manifest.object.is_object() => {
            Err(manifest.error(&[], "expected a Kubernetes object, with apiVersion and kind"))
        }
        _ if is_meant && (kind.is_empty() || version.is_empty()) && manifest.object.get("spec").is_some() => {
            Err(manifest.error(&[], "the object needs both apiVersion and kind"))
        }
        _ if has_our_group && !kind.is_ascii() => at_kind(format!("the kind {kind} has characters beyond ASCII")),
        Some(meant) if (has_our_group || has_lost_group) && manifest.resource(&POLICY_TYPES).is_none() => at_kind(
            format!("there is no kind {kind} in {version}; did you mean {} in {}?", meant.kind, meant.api_version()),
        ),
        _ => Ok(()),
    }
}
