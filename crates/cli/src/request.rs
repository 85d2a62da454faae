//! `statute explain --request`.

use std::collections::BTreeMap;

use anstyle::Style;
use anyhow::Context;
use http::{Method, Uri, uri::Authority};
use serde::Serialize;
use statute_auth::AuthPolicy;
use statute_gateway::{Request, Router};
use statute_policy::Offline;
use statute_status::ScopePath;

use crate::{
    effect::{Effect, Kept, Path, describe},
    judge::Judgement,
    output::{HEADING, TextOutput, WARNING},
    policy_summary::PolicySummary,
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

/// What one Gateway does with a request.
#[derive(Serialize)]
pub(crate) struct RequestTrace<'a> {
    /// It ends at the listener if no route takes the request.
    scope: Path,
    steps: Vec<Step<'a>>,
    troubles: Vec<PolicySummary>,
}

#[derive(Serialize)]
struct Step<'a> {
    topic: &'static str,
    monitored: bool,
    rules: Vec<&'a Kept>,
}

/// The order in which a request meets things, which from the third on is that of the filter's actions.
fn rank(effect: &Effect, kept: &Kept) -> u8 {
    match (effect.kind, effect.monitored_by.is_some(), kept.traits.after_auth) {
        ("DNSPolicy", ..) => 0,
        ("TLSPolicy", ..) => 1,
        (_, true, false) => 2,
        ("TokenRateLimitPolicy", false, false) => 3,
        ("RateLimitPolicy", false, false) => 4,
        ("AuthPolicy", false, _) => 5,
        (_, true, true) => 6,
        ("RateLimitPolicy", ..) => 7,
        _ => 8,
    }
}

pub(crate) fn traces<'a>(request: &Request, judgement: &'a Judgement<'_>) -> Vec<RequestTrace<'a>> {
    let scopes = judgement.topology.gateways().filter_map(|node| Router::new(node).scope(request));
    let trace = |scope: Path| {
        let listener: Path = scope.iter().take_while(|target| Some(*target) != scope.route()).cloned().collect();
        let places = [Some(&listener), Some(&scope).filter(|scope| **scope != listener)];
        let effects = places.into_iter().flatten().filter_map(|path| judgement.effects.get(path)).flatten();
        let mut rules: Vec<_> = effects
            .flat_map(|effect| effect.rules.iter().map(move |kept| (rank(effect, kept), effect, kept)))
            .collect();
        rules.sort_by_key(|(rank, ..)| *rank);
        let steps = rules.chunk_by(|one, next| (one.0, one.1) == (next.0, next.1)).filter_map(|step| {
            let (_, effect, _) = step.first()?;
            Some(Step {
                topic: effect.topic,
                monitored: effect.monitored_by.is_some(),
                rules: step.iter().map(|(.., kept)| *kept).collect(),
            })
        });
        RequestTrace { steps: steps.collect(), troubles: PolicySummary::troubles(judgement, &scope), scope }
    };
    scopes.map(|scope| trace(scope.path().into())).collect()
}

pub(crate) fn text(traces: &[RequestTrace<'_>]) -> String {
    let mut out = TextOutput::default();
    for RequestTrace { scope, steps, troubles } in traces {
        out.gap();
        let is_routed = scope.route().is_some();
        out.line(
            0,
            HEADING,
            format!("{} {}", if is_routed { "Taken by" } else { "No route takes it on" }, describe(scope)),
        );
        for (step, number) in steps.iter().zip(1..) {
            out.line(
                1,
                Style::new(),
                format!("{number}. {}{}", step.topic, if step.monitored { ", only monitored" } else { "" }),
            );
            for kept in &step.rules {
                kept.write(&mut out, 3, "", Style::new());
            }
        }
        if is_routed && !steps.iter().any(|step| step.topic == AuthPolicy::TOPIC && !step.monitored) {
            out.line(1, WARNING, "No AuthPolicy is in effect.");
        }
        for trouble in troubles {
            trouble.write(&mut out, 1);
        }
    }
    out.0
}
