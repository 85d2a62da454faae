//! Finding out who is calling.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Sources, by_priority,
    data::Data,
    spec::{Authentication, Credentials, Entries, Entry},
};
use crate::Caller;

type Named<'a> = (&'a String, &'a Entry<Authentication>);

/// The identity, with all that its rule adds.
pub(super) fn identify(rules: &Entries<Authentication>, data: &Data<'_>, sources: &dyn Sources) -> Option<Value> {
    let applying: Vec<_> = by_priority(rules).filter(|(_, entry)| data.all_hold(&entry.when)).collect();
    applying.chunk_by(|(_, one), (_, next)| one.priority == next.priority).find_map(|peers| {
        let mut found = peers.iter().filter_map(|rule| extended(by_rule(*rule, data, sources)?, &rule.1.body, data));
        let first = found.next()?;
        if found.any(|other| other != first) {
            data.doubt("several authentication rules of one priority take the caller, and the quickest wins".into());
        }
        Some(first)
    })
}

/// The rule fails if one of its expressions does.
fn extended(mut identity: Value, rule: &Authentication, data: &Data<'_>) -> Option<Value> {
    let own = data.with_identity(identity.clone());
    let wanted = rule.defaults.iter().filter(|(name, _)| identity.get(name).is_none()).chain(&rule.overrides);
    let added: Option<Vec<_>> = wanted.map(|(name, value)| Some((name.clone(), own.value(value)?))).collect();
    own.doubt.take().into_iter().for_each(|cause| data.doubt(cause));
    for (name, value) in added? {
        identity.as_object_mut()?.insert(name, value);
    }
    Some(identity)
}

fn by_rule((name, entry): Named<'_>, data: &Data<'_>, sources: &dyn Sources) -> Option<Value> {
    let credential = credential(&entry.body.credentials, data.request());
    match (&entry.body, sources.given()) {
        (Authentication { anonymous: Some(_), .. }, _) => Some(json!({"anonymous": true})),
        (Authentication { plain: Some(plain), .. }, _) => data.value(plain).filter(|found| !found.is_null()),
        (_, Some(Caller { authenticated_by: Some(other), .. })) if other != name => None,
        (rule, Some(Caller { identity: Some(identity), .. })) => is_selected(rule, identity).then(|| identity.clone()),
        (_, Some(_)) => {
            credential?;
            data.doubt(format!(
                "the request has credentials for the rule {name:?}; give the identity that they stand for"
            ));
            None
        }
        (Authentication { api_key: Some(keys), .. }, None) => sources.api_key(keys, credential?),
        (Authentication { jwt: Some(jwt), .. }, None) => sources.jwt(jwt, credential?),
        (_, None) => None,
    }
}

/// An identity that shows its Secret's labels must have those that a rule for API keys asks for.
fn is_selected(rule: &Authentication, identity: &Value) -> bool {
    let labels = identity.pointer("/metadata/labels").and_then(|labels| BTreeMap::deserialize(labels).ok());
    rule.api_key.as_ref().zip(labels).is_none_or(|(keys, labels)| keys.selector.selects(&labels))
}

fn credential<'a>(credentials: &Credentials, request: &'a Value) -> Option<&'a str> {
    let header = |name: &str| request.get("headers")?.get(name.to_ascii_lowercase())?.as_str();
    let pair = |all: &'a str, separator, name: &str| {
        all.split(separator).find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
    };
    match credentials {
        Credentials { custom_header: Some(named), .. } => header(&named.name),
        Credentials { cookie: Some(named), .. } => pair(header("cookie")?, ';', &named.name),
        Credentials { query_string: Some(named), .. } => pair(request.get("query")?.as_str()?, '&', &named.name),
        Credentials { authorization_header, .. } => {
            let prefix = authorization_header.as_ref().and_then(|header| header.prefix.as_deref());
            header("authorization")?.strip_prefix(prefix.unwrap_or("Bearer"))?.strip_prefix(' ')
        }
    }
}
