//! The rules of the child AuthPolicies. Every default is spelled out, so that a spec comes back as it was written.
//!
//! Users' text enters CEL only through [`quote`].

use serde_json::{Value, json};
use statute_expr::quote;
use statute_filter_core::backend::login::TOKEN_HEADER;
use statute_status::TargetRef;

use crate::{Login, login::Keys, session::Session};

/// Authorino fetches the provider's keys while it checks the first token that has been signed with one.
const TIMEOUT: &str = "15s";

pub(crate) fn entry(priority: i32, fields: Value) -> Value {
    let mut entry = fields;
    entry
        .as_object_mut()
        .into_iter()
        .for_each(|entry| entry.extend([("priority".into(), json!(priority)), ("metrics".into(), json!(false))]));
    entry
}

pub(crate) fn allow_if(priority: i32, predicates: impl IntoIterator<Item = String>) -> Value {
    let patterns: Vec<_> = predicates.into_iter().map(|predicate| json!({"predicate": predicate})).collect();
    entry(priority, json!({"patternMatching": {"patterns": patterns}}))
}

/// The spec of a child. It overrides, so that no policy below can replace its rules.
pub(crate) fn spec(targets: &[TargetRef], rules: &Value) -> Value {
    let body = [("strategy", json!("merge")), ("rules", rules.clone())].into_iter();
    let overrides: Value = body.chain(rules.get("session").map(|_| ("timeout", json!(TIMEOUT)))).collect();
    json!({"targetRefs": targets, "mode": "protect", "overrides": overrides})
}

/// The rules of a policy that cannot offer a login.
pub(crate) fn closed() -> Value {
    json!({"authorization": {"oidc": allow_if(0, ["false".into()])}})
}

/// Whether a claim is `wanted`, or a list that holds it. A bool or a number matches the text that spells it.
fn is_or_holds(claim: &str, wanted: &str) -> String {
    let number = wanted.parse::<i32>().ok().map(|number| format!("{number}.0"));
    let other = number.or(wanted.parse::<bool>().ok().map(|flag| flag.to_string()));
    let values = [Some(quote(wanted)), other].into_iter().flatten().collect::<Vec<_>>().join(", ");
    format!("(type({claim}) == list ? {claim} : [{claim}]).exists(v, v in [{values}])")
}

/// The places where a claim may be, each with the test of whether it is there. A name is tried as it stands, and then as a path.
fn places(name: &str) -> Vec<(String, String)> {
    let at = |path: &[&str]| {
        let (mut claim, mut guards) = ("auth.identity".to_owned(), Vec::new());
        for step in path {
            guards.push(format!("type({claim}) == map && {} in {claim}", quote(step)));
            claim = format!("{claim}[{}]", quote(step));
        }
        (claim, guards.join(" && "))
    };
    let steps: Vec<_> = name.split('.').collect();
    [at(&[name])].into_iter().chain((2..=4).contains(&steps.len()).then(|| at(&steps))).collect()
}

fn has_claim(name: &str, wanted: &str) -> String {
    let tests =
        places(name).into_iter().map(|(claim, is_there)| format!("({is_there} && {})", is_or_holds(&claim, wanted)));
    tests.collect::<Vec<_>>().join(" || ")
}

/// A claim as text, with commas between a list's items. One that is absent, null or an object is empty.
fn claim_text(name: &str) -> Value {
    let found = places(name)
        .into_iter()
        .rfold("[]".into(), |rest: String, (claim, is_there)| format!("{is_there} ? dyn({claim}) : ({rest})"));
    let items = format!("[{found}].map(c, type(c) == list ? c : [c])[0]");
    json!({"expression": format!("{items}.filter(v, type(v) in [string, bool, double, int]).map(v, string(v)).join(',')")})
}

/// The sections `authentication` and `authorization`, for a token that a login has left at `source`.
pub(crate) fn token_checks(login: &Login, source: &Value) -> (Value, Value) {
    let Login { client, keys, other_source, claims, .. } = login;
    let (jwt, issuer) = match keys {
        Keys::Issuer(url) => (json!({"issuerUrl": url}), Some(has_claim("iss", url))),
        Keys::Jwks(url) => (json!({"jwksUrl": url}), None),
    };
    let sources =
        [("oidc", source.clone())].into_iter().chain(other_source.iter().map(|other| ("oidc_direct", json!(other))));
    let authentication =
        sources.map(|(name, source)| (name, entry(0, json!({"jwt": jwt, "credentials": source})))).collect();
    // Authorino checks only the signature and the expiry. The rule has no `when`, so no other policy's entry gets past.
    let (aud, azp) = (has_claim("aud", client), has_claim("azp", client));
    // Where only ID tokens come, one that was issued to another client must not pass, whatever its audience.
    let is_strict = login.session.is_some() && other_source.is_none();
    let audience =
        if is_strict { format!("{aud} && (!('azp' in auth.identity) || {azp})") } else { format!("{aud} || {azp}") };
    let checks = issuer.into_iter().chain([audience]).chain(claims.iter().map(|(name, value)| has_claim(name, value)));
    (authentication, json!({"oidc": allow_if(0, checks)}))
}

fn session_rule(name: &str, login: &Login, session: &Session) -> Value {
    let https = login.redirect.as_ref().is_some_and(|url| url.is_https);
    json!({"oidcPolicy": name, "callbackPath": session.callback_path, "logoutPath": session.logout_path, "https": https})
}

/// The rules on the targets of a policy with `spec.login`. The filter turns the 401 into a login where it can.
pub(crate) fn session_guard(name: &str, login: &Login, session: &Session) -> Value {
    let (authentication, authorization) = token_checks(login, &json!({"customHeader": {"name": TOKEN_HEADER}}));
    let headers = session.headers.iter().map(|(header, claim)| (header, entry(0, json!({"plain": claim_text(claim)}))));
    let properties: Value = session.exports.iter().map(|(name, claim)| (name, claim_text(claim))).collect();
    let filters =
        (!session.exports.is_empty()).then(|| ("login", entry(0, json!({"json": {"properties": properties}}))));
    json!({
        "authentication": authentication,
        "authorization": authorization,
        "session": session_rule(name, login, session),
        "response": {
            "unauthenticated": {"code": 401, "headers": {"www-authenticate": {"value": "Bearer"}}},
            "success": {"headers": headers.collect::<Value>(), "filters": filters.into_iter().collect::<Value>()},
        },
    })
}

/// The rules on its callback. The filter answers there before it would ask Authorino.
pub(crate) fn session_callback(name: &str, login: &Login, session: &Session) -> Value {
    let mut rules = closed();
    rules.as_object_mut().map(|rules| rules.insert("session".into(), session_rule(name, login, session)));
    rules
}
