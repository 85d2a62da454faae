//! Requests as people write them, and what becomes of them.

use std::collections::BTreeMap;

use anyhow::Context;
use http::{Method, Uri, uri::Authority};
use statute_filter_core::stats::Outcome;
use statute_gateway::Request;
use statute_simulator::{Call, Decision, Routed, Simulation};
use statute_status::ScopePath;

use crate::{
    effect::{Effect, Kept},
    judge::Judgement,
};

pub(crate) fn parse(line: &str, headers: &[String]) -> anyhow::Result<Request> {
    let (method, url) = line.trim().split_once(' ').map_or(("GET", line.trim()), |(method, url)| (method, url.trim()));
    let parsed = method.to_uppercase().parse::<Method>().ok().zip(url.parse::<Uri>().ok());
    let parsed = parsed.filter(|(_, uri)| matches!(uri.scheme_str(), Some("http" | "https")));
    let (method, uri) =
        parsed.with_context(|| format!("{line:?} is not a request such as 'POST https://shop.example.com/cart'"))?;
    let header = |header: &String| {
        let (name, value) =
            header.split_once(':').with_context(|| format!("{header:?} is not a header such as 'x-version: 2'"))?;
        anyhow::Ok((name.trim().to_ascii_lowercase(), value.trim().to_owned()))
    };
    let headers: BTreeMap<_, _> = headers.iter().map(header).collect::<Result<_, _>>()?;
    let named = headers
        .get("host")
        .map(|host| host.parse::<Authority>().with_context(|| format!("{host:?} is not a host")))
        .transpose()?;
    let has_port = uri.authority().is_some_and(|authority| !authority.as_str().ends_with(authority.host()));
    anyhow::ensure!(has_port == uri.port().is_some(), "{url:?} has no valid port");
    let is_https = uri.scheme_str() == Some("https");
    Ok(Request {
        method: method.to_string(),
        host: named
            .as_ref()
            .map(Authority::host)
            .or(uri.host())
            .unwrap_or_default()
            .to_ascii_lowercase()
            .as_str()
            .into(),
        path: uri.query().map_or_else(|| uri.path().into(), |query| format!("{}?{query}", uri.path())),
        url_path: uri.path().into(),
        query: uri.query().unwrap_or_default().into(),
        headers,
        port: uri.port_u16().unwrap_or(if is_https { 443 } else { 80 }),
        is_https,
    })
}

/// Where each Gateway takes a request.
pub(crate) fn route(
    simulation: &mut Simulation<'_>,
    call: &Call,
    judgement: &Judgement<'_>,
) -> anyhow::Result<Vec<Routed>> {
    let (mut all, Request { host, port, .. }) = (simulation.route(call), &call.request);
    anyhow::ensure!(!all.is_empty(), "no Gateway has a listener for {host} on port {port}");
    for routed in &mut all {
        let node = routed.scope.gateway().and_then(|gateway| judgement.topology.gateway(&gateway.object));
        routed.doubt = node.and_then(|node| Some(judgement.unsupported(node)?.cause.clone())).or(routed.doubt.take());
    }
    Ok(all)
}

/// Each rule that is in effect where a request is taken, the listener's first.
pub(crate) fn rules<'a>(routed: &Routed, judgement: &'a Judgement<'_>) -> Vec<(&'a Effect, &'a Kept)> {
    let path = routed.scope.path();
    let listener = path.iter().position(|target| Some(target) == path.route()).and_then(|route| path.get(..route));
    let effects = listener.into_iter().chain([path]).filter_map(|path| judgement.effects.get(path)).flatten();
    effects.flat_map(|effect| effect.rules.iter().map(move |kept| (effect, kept))).collect()
}

/// What the filter made of one rule: of a limit, or of the policy that a rule of auth is from.
pub(crate) fn outcomes<'a>(
    effect: &'a Effect,
    kept: &'a Kept,
    decisions: &'a [Decision],
) -> impl Iterator<Item = Outcome> + 'a {
    let (policy, identifier) = (kept.policy.to_string(), statute_limits::identifier("", &kept.policy, &kept.name));
    let is_its = move |decision: &&Decision| {
        (decision.kind, &decision.policy) == (effect.kind, &policy)
            && (!kept.traits.is_limit || statute_filter_core::table::Limit::name_in(&identifier) == decision.limit)
    };
    decisions.iter().filter(is_its).map(|decision| decision.outcome)
}
