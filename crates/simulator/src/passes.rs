//! The real passes of the filter's three controllers, over a [`Store`] in place of the API server.

use std::{collections::BTreeMap, sync::Arc};

use clap::{CommandFactory, FromArgMatches, Parser};
use jiff::Timestamp;
use serde_json::{Value, json};
use statute_auth::AuthController;
use statute_limits::LimitController;
use statute_object::{Key, Pass, Record, Refusals, Store, Write};
use statute_policy::{Controller, Flags, PolicyKind, Watches, by_key, read_policy};
use statute_ratelimit::RateLimitPolicy;
use statute_status::PolicyStatus;
use statute_tokenratelimit::TokenRateLimitPolicy;

/// The kinds that they read: the policies, what else users give, and then what is installed or written.
pub const WATCHED: [&str; 20] = [
    "AuthPolicy",
    "RateLimitPolicy",
    "TokenRateLimitPolicy",
    "Namespace",
    "Gateway",
    "ListenerSet",
    "HTTPRoute",
    "GRPCRoute",
    "HTTPRouteFilter",
    "ConfigMap",
    "GatewayClass",
    "Secret",
    "Deployment",
    "Limitador",
    "Authorino",
    "AuthConfig",
    "WasmPlugin",
    "EnvoyFilter",
    "EnvoyExtensionPolicy",
    "EnvoyPatchPolicy",
];

/// Those of [`WATCHED`] that are users' own. The `ConfigMap`s among them have a plan's tiers.
pub(crate) fn given_kinds() -> impl Iterator<Item = &'static str> {
    WATCHED.into_iter().take_while(|kind| *kind != "GatewayClass")
}

#[derive(Parser)]
struct Arguments<F: clap::Args> {
    #[command(flatten)]
    common: Flags,
    #[command(flatten)]
    own: F,
}

/// A policy's status, as one pass has judged it.
pub type Statuses = Box<dyn Fn(&Key) -> Option<PolicyStatus>>;

/// One pass over the state that each watch has reached.
pub type Process = Box<dyn FnMut(&[&Store], Timestamp) -> (Vec<Write>, Statuses)>;

fn process<C: Controller>(flags: &[&str]) -> anyhow::Result<Process> {
    // The variables of whoever runs this are not meant for these controllers.
    let command = Arguments::<C::Flags>::command().mut_args(|argument| argument.env(None));
    let Arguments { common, own } =
        Arguments::from_arg_matches(&command.try_get_matches_from(["controller"].iter().chain(flags))?)?;
    let mut watches = Watches::default();
    let caches = C::watch(own, &common, &mut watches);
    let mut controller = C::lead(&caches);
    let (mut policies, mut seen, mut verdicts) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    Ok(Box::new(move |views, now| {
        let mut own = Vec::new();
        for (kind, view) in WATCHED.into_iter().zip(views) {
            let versions: Vec<_> = view.all(kind).map(|record| record.meta.resource_version.clone()).collect();
            if seen.insert(kind, versions.clone()) != Some(versions) {
                watches.fill(kind, view);
            }
            for record in view.all(kind).filter(|_| kind == C::Kind::RESOURCE.kind) {
                let read = || Arc::new(read_policy::<C::Kind>(record.meta.clone(), &record.json));
                own.push(policies.entry(record.meta.resource_version.clone()).or_insert_with(read).clone());
            }
        }
        let refusals = Refusals::new();
        let mut pass = Pass::new(now, &refusals);
        let own = by_key(own);
        let changed = controller.reconcile_changes(&caches, &own, &mut pass).verdicts;
        verdicts.extend(changed.into_iter().map(|(key, verdict)| (key, Arc::new(verdict))));
        verdicts.retain(|key, _| own.binary_search_by(|policy| policy.key.cmp(key)).is_ok());
        let verdicts = verdicts.clone();
        let status = move |key: &Key| Some(verdicts.get(key)?.status(C::Kind::RESOURCE.kind, None, now).timeless());
        (pass.writes, Box::new(status))
    }))
}

/// The three controllers, in the order of [`WATCHED`].
pub fn start_all(flags: &[&str]) -> anyhow::Result<[Process; 3]> {
    let of_limits = [flags, &["--verify-limits=false"]].concat();
    Ok([
        process::<AuthController>(flags)?,
        process::<LimitController<RateLimitPolicy>>(&of_limits)?,
        process::<LimitController<TokenRateLimitPolicy>>(&of_limits)?,
    ])
}

/// Gives each `AuthConfig` the status of one that Authorino has loaded.
pub fn authorino_confirms(store: &mut Store) -> anyhow::Result<()> {
    authorino_confirms_some(store, |_| true)
}

/// The same for only some of them.
pub fn authorino_confirms_some(store: &mut Store, is_loaded: impl Fn(&Value) -> bool) -> anyhow::Result<()> {
    for mut config in store.all("AuthConfig").map(Record::tree).filter(is_loaded).collect::<Vec<_>>() {
        let summary = json!({"hostsReady": config.pointer("/spec/hosts")});
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}], "summary": summary});
        if config.as_object_mut().and_then(|fields| fields.insert("status".into(), status.clone())) != Some(status) {
            store.put("AuthConfig", &config)?;
        }
    }
    Ok(())
}
