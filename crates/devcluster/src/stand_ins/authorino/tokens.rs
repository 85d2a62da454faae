//! JSON Web Tokens: the stand-in's own, which pass for any issuer's, and those of an issuer that can be reached.

use std::{sync::LazyLock, time::Duration};

use anyhow::Context;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, jwk::JwkSet};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use statute_simulator::authorino::Jwt;

/// The `kid` of the stand-in's own tokens. No issuer is asked about one.
const KEY_ID: &str = "stand-in";

static SECRET: LazyLock<Vec<u8>> =
    LazyLock::new(|| rcgen::KeyPair::generate().map(|pair| pair.serialize_der()).unwrap_or_default());

/// A token with these claims, which Authorino's stand-in in this process takes for one of this issuer's for a day.
pub fn token(issuer: &str, mut claims: Value) -> anyhow::Result<String> {
    let expiry = jsonwebtoken::get_current_timestamp() + 24 * 3600;
    claims
        .as_object_mut()
        .context("claims are an object")?
        .extend([("iss".into(), json!(issuer)), ("exp".into(), json!(expiry))]);
    let header = Header { kid: Some(KEY_ID.into()), ..Header::new(Algorithm::HS256) };
    Ok(jsonwebtoken::encode(&header, &claims, &EncodingKey::from_secret(&SECRET))?)
}

pub(super) fn verify(Jwt { issuer_url, jwks_url, .. }: &Jwt, token: &str) -> anyhow::Result<Value> {
    #[derive(Deserialize)]
    struct Discovery {
        jwks_uri: String,
    }
    let header = jsonwebtoken::decode_header(token)?;
    let mut validation = Validation::new(header.alg);
    (validation.validate_aud, validation.leeway) = (false, 0);
    let keys = if header.kid.as_deref() == Some(KEY_ID) {
        validation.iss = (!issuer_url.is_empty()).then(|| [issuer_url.clone()].into());
        vec![DecodingKey::from_secret(&SECRET)]
    } else {
        let discovery =
            || fetch::<Discovery>(&format!("{}/.well-known/openid-configuration", issuer_url.trim_end_matches('/')));
        let JwkSet { keys } = fetch(&if jwks_url.is_empty() { discovery()?.jwks_uri } else { jwks_url.clone() })?;
        keys.iter().filter_map(|key| DecodingKey::from_jwk(key).ok()).collect()
    };
    let verified = keys.iter().find_map(|key| jsonwebtoken::decode(token, key, &validation).ok());
    Ok(verified.context("no key verifies it")?.claims)
}

fn fetch<T: DeserializeOwned>(url: &str) -> anyhow::Result<T> {
    let agent: ureq::Agent = ureq::Agent::config_builder().timeout_global(Some(Duration::from_secs(2))).build().into();
    Ok(serde_json::from_slice(&agent.get(url).call()?.body_mut().read_to_vec()?)?)
}
