//! Keeps a caller from supplying a success header.
//!
//! The shim replaces a header only under the very name that Envoy has for it, which is in lower case, and only if
//! Authorino sets it. It cannot remove one. So where no entry has set a header that the caller sent, a last one empties it.

use std::{collections::BTreeMap, sync::Arc};

use statute_expr::quote;
use statute_filter_core::backend::may_set_header;
use statute_status::{Kept, Obstacle};

use crate::{
    AuthRule,
    api::{Common, Condition, Dynamic, Named, Output},
    rule::Unit,
};

/// Why Statute's filter would drop a rule's header, if it would.
pub(crate) fn obstacle(kept: &Kept<'_, AuthRule>) -> Option<Arc<Obstacle>> {
    let Unit::Header(output) = &kept.rule.body.unit else { return None };
    let name = output.key_or(kept.rule.name.as_str()).to_ascii_lowercase();
    (!may_set_header(&name)).then(|| Obstacle::because(format!("the filter cannot set a header named {name:?}")))
}

/// The entries to write for a policy's success headers.
pub(crate) fn entries(given: &BTreeMap<&str, &Output>) -> Named<Output> {
    let mut all = Named::new();
    let mut by_header: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (name, output) in given {
        let header = output.key_or(name).to_ascii_lowercase();
        let key = (header != *name || output.key.is_some()).then(|| header.clone());
        all.insert((*name).into(), Output { key, plain: output.plain.as_ref().map(printable), ..(*output).clone() });
        by_header.entry(header).or_default().push(name);
    }
    let priority = given.values().map(|output| output.common.priority).max().unwrap_or(0).saturating_add(1);
    for (header, names) in by_header {
        let names: Vec<_> = names.into_iter().map(quote).collect();
        let predicate = format!(
            "{} in request.headers && !(has(auth.response) && [{}].exists(name, name in auth.response))",
            quote(&header),
            names.join(", ")
        );
        let when = Some(vec![Condition { predicate: Some(predicate), ..Condition::default() }]);
        let mut name = format!("unset-{header}");
        while all.contains_key(&name) {
            name.push('-');
        }
        let common = Common { when, priority, metrics: false, cache: None };
        all.insert(
            name,
            Output {
                common,
                key: Some(header),
                plain: Some(printable(&Dynamic::text(""))),
                json: None,
                wristband: None,
            },
        );
    }
    all
}

/// Authorino would put a fixed value into a header as a list of its bytes. The result of an expression it prints as text.
fn printable(given: &Dynamic) -> Dynamic {
    let is_set = |field: &Option<String>| field.as_ref().is_some_and(|text| !text.is_empty());
    match given.value_as_text() {
        Some(text) if !is_set(&given.selector) && !is_set(&given.expression) => {
            Dynamic { value: None, selector: None, expression: Some(quote(&text)) }
        }
        _ => given.clone(),
    }
}
