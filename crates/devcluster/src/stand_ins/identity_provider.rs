//! A stand-in for an OpenID Connect provider, at which everybody is Ann and is logged in already.
//!
//! It is strict: it demands PKCE, takes a code or a refresh token once, and ends all sessions if a refresh token comes again.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::Context;
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as BASE64},
};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use jsonwebtoken::get_current_timestamp;
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair},
};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use tokio::sync::Notify;

use crate::{Server, servers::ANY_PORT};

type Form = BTreeMap<String, String>;

/// It stops when this is dropped.
pub struct IdentityProvider {
    state: Arc<Mutex<State>>,
    _server: Server,
}

/// How it differs from the usual.
#[derive(Clone, Debug, Default)]
pub struct Quirks {
    /// Claims that replace or add to those of each ID token.
    pub claims: Map<String, Value>,
    /// Whether its tokens have `alg: none`.
    pub is_unsigned: bool,
    /// Whether it answers 503 for its keys.
    pub withholds_keys: bool,
    /// Its token endpoint answers only once this is notified.
    pub hold: Option<Arc<Notify>>,
    /// What a client must authenticate with, as `<ID>:<secret>`.
    pub credentials: Option<String>,
}

struct State {
    issuer: String,
    key: EcdsaKeyPair,
    quirks: Quirks,
    /// Each with the request that it answered.
    codes: BTreeMap<String, Form>,
    refresh_tokens: BTreeSet<String>,
    calls: Vec<String>,
}

impl IdentityProvider {
    /// Starts it on loopback.
    pub async fn start() -> anyhow::Result<Self> {
        let (issuer, quirks, random) = (String::new(), Quirks::default(), SystemRandom::new());
        let key = EcdsaKeyPair::generate_pkcs8(&ES256, &random).ok();
        let key = key
            .and_then(|key| EcdsaKeyPair::from_pkcs8(&ES256, key.as_ref(), &random).ok())
            .context("cannot make a key")?;
        let state = Arc::new(Mutex::new(State {
            issuer,
            key,
            quirks,
            codes: [].into(),
            refresh_tokens: [].into(),
            calls: Vec::new(),
        }));
        let shared = state.clone();
        let answer = move |request: Request<Bytes>| {
            let mut state = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let hold = state.quirks.hold.clone().filter(|_| request.uri().path() == "/token");
            let response = state.answer(&request).unwrap_or_else(|| reply(400, &json!({"error": "invalid_grant"})));
            async move {
                if let Some(hold) = hold {
                    hold.notified().await;
                }
                response.map(|body| Full::from(body).boxed())
            }
        };
        let server = Server::start(ANY_PORT, answer).await?;
        state.lock().unwrap_or_else(PoisonError::into_inner).issuer = format!("http://{}", server.address());
        Ok(Self { state, _server: server })
    }

    /// Its URL.
    pub fn issuer(&self) -> String {
        self.state().issuer.clone()
    }

    /// From now on it behaves so.
    pub fn set(&self, quirks: Quirks) {
        self.state().quirks = quirks;
    }

    /// How often it has been asked for a `grant_type`.
    pub fn grants(&self, r#type: &str) -> usize {
        self.state().calls.iter().filter(|call| *call == r#type).count()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn reply(status: u16, body: &Value) -> Response<String> {
    Response::builder()
        .status(status)
        .header("content-type", "application/json")
        .body(body.to_string())
        .unwrap_or_default()
}

impl State {
    fn answer(&mut self, request: &Request<Bytes>) -> Option<Response<String>> {
        let (issuer, given) = (self.issuer.clone(), request.uri().query().map_or(&**request.body(), str::as_bytes));
        let form: Form = form_urlencoded::parse(given).into_owned().collect();
        Some(match request.uri().path() {
            "/.well-known/openid-configuration" => reply(
                200,
                &json!({
                    "issuer": issuer, "authorization_endpoint": format!("{issuer}/authorize"), "token_endpoint": format!("{issuer}/token"),
                    "jwks_uri": format!("{issuer}/keys"), "end_session_endpoint": format!("{issuer}/logout"),
                    "scopes_supported": ["openid", "email", "offline_access"], "authorization_response_iss_parameter_supported": true,
                    "id_token_signing_alg_values_supported": ["ES256", "none"],
                }),
            ),
            "/keys" if self.quirks.withholds_keys => reply(503, &Value::Null),
            "/keys" => {
                let (x, y) = self.key.public_key().as_ref().get(1..)?.split_at_checked(32)?;
                reply(
                    200,
                    &json!({"keys": [{"kty": "EC", "crv": "P-256", "x": BASE64.encode(x), "y": BASE64.encode(y)}]}),
                )
            }
            "/authorize" => {
                let code = self.note("authorize");
                let back = [("code", &code), ("state", form.get("state")?), ("iss", &issuer)];
                let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(back).finish();
                let location = format!("{}?{query}", form.get("redirect_uri")?);
                self.codes.insert(code, form);
                Response::builder().status(302).header("location", location).body(String::new()).ok()?
            }
            "/token" => {
                let basic = request
                    .headers()
                    .get("authorization")
                    .and_then(|value| value.to_str().ok()?.strip_prefix("Basic "));
                let given = basic.and_then(|basic| String::from_utf8(BASE64_STANDARD.decode(basic).ok()?).ok());
                if given == self.quirks.credentials {
                    reply(200, &self.grant(&form)?)
                } else {
                    reply(401, &json!({"error": "invalid_client"}))
                }
            }
            _ => reply(404, &Value::Null),
        })
    }

    /// Returns a new code or token.
    fn note(&mut self, call: &str) -> String {
        self.calls.push(call.into());
        format!("opaque-{}", self.calls.len())
    }

    fn grant(&mut self, form: &Form) -> Option<Value> {
        let new = self.note(form.get("grant_type")?);
        let (client, nonce) = if let Some(token) = form.get("refresh_token") {
            if !self.refresh_tokens.remove(token) {
                self.refresh_tokens.clear();
                return None;
            }
            (token.split_once(' ')?.1.to_owned(), None)
        } else {
            let mut asked = self.codes.remove(form.get("code")?)?;
            let challenge = BASE64.encode(Sha256::digest(form.get("code_verifier")?));
            let expected = [
                ("code_challenge", &*challenge),
                ("code_challenge_method", "S256"),
                ("redirect_uri", form.get("redirect_uri")?),
            ];
            expected.iter().all(|(name, value)| asked.get(*name).is_some_and(|given| given == value)).then_some(())?;
            (asked.remove("client_id")?, asked.remove("nonce"))
        };
        let now = get_current_timestamp();
        let mut claims = json!({
            "iss": self.issuer, "aud": client, "sub": "ann", "iat": now, "exp": now + 3600, "nonce": nonce,
            "email": "ann@example.com", "groups": ["staff", "sales"],
        });
        claims.as_object_mut()?.extend(self.quirks.claims.clone());
        let header = json!({"alg": if self.quirks.is_unsigned { "none" } else { "ES256" }});
        let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let signature =
            self.key.sign(&SystemRandom::new(), signed.as_bytes()).ok().filter(|_| !self.quirks.is_unsigned);
        let id_token = format!("{signed}.{}", signature.map(|signature| BASE64.encode(signature)).unwrap_or_default());
        let refresh_token = format!("{new} {client}");
        self.refresh_tokens.insert(refresh_token.clone());
        Some(json!({"token_type": "Bearer", "access_token": new, "id_token": id_token, "refresh_token": refresh_token}))
    }
}
