//! Keeps the policies below an OIDCPolicy from getting a caller past its login.
//!
//! Any one authentication entry is enough for Authorino, and a login can test only the claims of the identity that results.

use std::sync::Arc;

use statute_status::{Kept, Obstacle, Outcome};

use crate::{AuthRule, api::Authentication, rule::Unit};

/// Whether a rule is from an OIDCPolicy's child.
pub(crate) fn is_logins(kept: &Kept<'_, AuthRule>) -> bool {
    kept.source.meta.controller().is_some_and(|owner| owner.kind == "OIDCPolicy")
}

/// Whether an entry adds claims to the identity that it finds.
pub(crate) fn adds_claims(entry: &Authentication) -> bool {
    entry.defaults.iter().chain(&entry.overrides).any(|claims| !claims.is_empty())
}

/// The kept rules that go into the AuthConfig.
pub(crate) fn included(outcome: &Outcome<AuthRule>) -> impl Iterator<Item = Kept<'_, AuthRule>> {
    outcome.kept().filter(|kept| exclusion(kept, outcome).is_none())
}

/// Blocks the others.
pub(crate) fn block_excluded(outcome: &mut Outcome<AuthRule>) {
    if outcome.kept().any(|kept| exclusion(&kept, outcome).is_some()) {
        let merged = outcome.clone();
        outcome.block(|kept| exclusion(kept, &merged));
    }
}

/// Why a rule is left out, if it is: it is another namespace's, lies below a login, and could supply the claims that the login tests.
pub(crate) fn exclusion(kept: &Kept<'_, AuthRule>, outcome: &Outcome<AuthRule>) -> Option<Arc<Obstacle>> {
    let Unit::Authentication(entry) = &kept.rule.body.unit else { return None };
    let above = outcome.kept().take_while(|other| other.source.key != kept.source.key);
    let mut logins = above.filter(|other| other.source.key.namespace != kept.source.key.namespace && is_logins(other));
    let login = logins.find(|other| {
        matches!(&other.rule.body.unit, Unit::Authentication(own) if own.jwt.is_some() && could_pass_for(entry, own))
    })?;
    Some(Obstacle::because(format!(
        "{} of {} could supply the claims that the OIDCPolicy {} checks",
        kept.rule.name, kept.source.key, login.source.key
    )))
}

/// A token under the login's own keys cannot be made up, but a cache hands one caller's identity to the next. An API key, a
/// certificate and a Kubernetes token have no such claims.
fn could_pass_for(entry: &Authentication, login: &Authentication) -> bool {
    let [keys, trusted] = [entry, login].map(|one| one.jwt.as_ref().map(|jwt| (&jwt.issuer_url, &jwt.jwks_url)));
    adds_claims(entry)
        || entry.plain.is_some()
        || entry.oauth2_introspection.is_some()
        || (keys.is_some() && (keys != trusted || entry.common.cache.is_some()))
}
