//! One policy's provider: what discovery has said of it, and the calls of the code flow.

use std::{borrow::Cow, sync::Arc};

use anyhow::{Context, anyhow, ensure};
use openidconnect::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet, EndpointSet, IssuerUrl,
    Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError,
    RevocationUrl, Scope, TokenUrl,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreErrorResponseType, CoreIdToken, CoreIdTokenVerifier, CoreJsonWebKeySet,
        CoreJwsSigningAlgorithm as Algorithm, CoreTokenResponse,
    },
    url::Url,
};
use serde::{Deserialize, Serialize};

use super::fetch::Fetcher;
use crate::{Login, login::Keys, session::Session};

/// Those that Authorino can check too. Neither `none` nor one with a shared secret is among them.
const ALGORITHMS: [Algorithm; 9] = [
    Algorithm::RsaSsaPkcs1V15Sha256,
    Algorithm::RsaSsaPkcs1V15Sha384,
    Algorithm::RsaSsaPkcs1V15Sha512,
    Algorithm::RsaSsaPssSha256,
    Algorithm::RsaSsaPssSha384,
    Algorithm::RsaSsaPssSha512,
    Algorithm::EcdsaP256Sha256,
    Algorithm::EcdsaP384Sha384,
    Algorithm::EdDsa,
];

const USUAL_SCOPES: [&str; 3] = ["profile", "email", "offline_access"];

/// The most keys that are kept. For a token that needs another, all are fetched again.
const MAX_KEYS: usize = 32;

/// The most bytes of an ID token and a refresh token together. Envoy takes 60 KiB of headers.
const MAX_TOKENS: usize = 32_000;

/// A longer token would make the URL too long for a provider's front end.
const MAX_HINT: usize = 4000;

/// The fields that we use of a discovery document.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    end_session_endpoint: Option<String>,
    revocation_endpoint: Option<String>,
    scopes_supported: Vec<String>,
    token_endpoint_auth_methods_supported: Vec<String>,
    authorization_response_iss_parameter_supported: bool,
}

type Client = CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet, EndpointNotSet>;

pub(super) struct Provider {
    fetcher: Fetcher,
    client_id: ClientId,
    metadata: Metadata,
    keys: CoreJsonWebKeySet,
}

/// What a browser keeps while it is at the provider.
#[derive(Serialize, Deserialize)]
pub(super) struct Attempt {
    pub(super) state: String,
    nonce: Nonce,
    verifier: String,
    /// The path and the query that it wanted.
    pub(super) target: String,
}

/// What a browser keeps so that its token can be renewed.
#[derive(Serialize, Deserialize)]
pub(super) struct Grant {
    subject: String,
    refresh_token: String,
}

pub(super) struct Tokens {
    pub(super) id_token: String,
    pub(super) grant: Option<Grant>,
}

impl Tokens {
    fn new(
        token: &CoreIdToken,
        subject: String,
        response: &CoreTokenResponse,
        before: Option<&Grant>,
    ) -> anyhow::Result<Self> {
        ensure!(before.is_none_or(|before| before.subject == subject), "the renewed token is another user's");
        let (id_token, renewed) = (token.to_string(), response.refresh_token().map(RefreshToken::secret));
        let refresh_token = renewed.or(before.map(|before| &before.refresh_token)).cloned();
        let size = id_token.len() + refresh_token.as_ref().map_or(0, String::len);
        ensure!(size <= MAX_TOKENS, "the tokens have {size} bytes; the most is {MAX_TOKENS}");
        Ok(Self { id_token, grant: refresh_token.map(|refresh_token| Grant { subject, refresh_token }) })
    }
}

pub(super) enum Failure {
    /// The provider has said no, or what it said cannot be trusted.
    Refused(anyhow::Error),
    /// Another try may work.
    Unavailable(anyhow::Error),
}

type TokenError = RequestTokenError<std::io::Error, openidconnect::StandardErrorResponse<CoreErrorResponseType>>;

impl From<TokenError> for Failure {
    /// A reply's text stays out of the message, since it may quote a token or the client's secret.
    fn from(error: TokenError) -> Self {
        match error {
            RequestTokenError::ServerResponse(said) => {
                let cause = anyhow!("the provider says {:.40}", said.error().as_ref());
                // Dex says `invalid_request` of a refresh token that has expired.
                let is_final =
                    matches!(said.error(), CoreErrorResponseType::InvalidGrant | CoreErrorResponseType::InvalidRequest);
                if is_final { Self::Refused(cause) } else { Self::Unavailable(cause) }
            }
            RequestTokenError::Request(error) => Self::Unavailable(error.into()),
            _ => Self::Unavailable(anyhow!("the provider's answer has no token that can be read")),
        }
    }
}

impl Provider {
    pub(super) async fn discover(login: &Login, session: &Session, fetcher: &Fetcher) -> anyhow::Result<Arc<Self>> {
        let mut metadata = match &login.keys {
            Keys::Issuer(issuer) => {
                let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
                let found: Metadata = fetcher.get(&url).await?;
                ensure!(
                    found.issuer == *issuer,
                    "the provider says that its issuer is {:?}, and issuerURL is {issuer:?}",
                    format!("{:.200}", found.issuer)
                );
                found
            }
            Keys::Jwks(url) => Metadata { jwks_uri: url.clone(), ..Metadata::default() },
        };
        metadata.authorization_endpoint =
            session.authorization_endpoint.clone().unwrap_or(metadata.authorization_endpoint);
        metadata.token_endpoint = session.token_endpoint.clone().unwrap_or(metadata.token_endpoint);
        for url in [&metadata.authorization_endpoint, &metadata.token_endpoint, &metadata.jwks_uri] {
            fetcher.permit(url)?;
        }
        metadata.scopes_supported.retain(|scope| USUAL_SCOPES.contains(&scope.as_str()));
        metadata.token_endpoint_auth_methods_supported.truncate(MAX_KEYS);
        let keys: CoreJsonWebKeySet = fetcher.get(&metadata.jwks_uri).await?;
        let keys = CoreJsonWebKeySet::new(keys.keys().iter().take(MAX_KEYS).cloned().collect());
        Ok(Arc::new(Self { fetcher: fetcher.clone(), client_id: ClientId::new(login.client.clone()), metadata, keys }))
    }

    /// Without an issuer of its own, it is given one that is never compared.
    fn issuer(&self) -> anyhow::Result<IssuerUrl> {
        let Metadata { issuer, jwks_uri, .. } = &self.metadata;
        Ok(IssuerUrl::new(if issuer.is_empty() { jwks_uri } else { issuer }.clone())?)
    }

    fn client(&self, secret: Option<ClientSecret>) -> anyhow::Result<Client> {
        let lists = |method| self.metadata.token_endpoint_auth_methods_supported.iter().any(|listed| listed == method);
        let in_body = lists("client_secret_post") && !lists("client_secret_basic");
        let client = CoreClient::new(self.client_id.clone(), self.issuer()?, CoreJsonWebKeySet::default())
            .set_auth_uri(AuthUrl::new(self.metadata.authorization_endpoint.clone())?)
            .set_token_uri(TokenUrl::new(self.metadata.token_endpoint.clone())?)
            .set_auth_type(if in_body { AuthType::RequestBody } else { AuthType::BasicAuth });
        Ok(secret.into_iter().fold(client, Client::set_client_secret))
    }

    /// Where to send a browser, and what it must bring back.
    pub(super) fn start(&self, session: &Session, callback: String, target: String) -> anyhow::Result<(Url, Attempt)> {
        let is_listed = |scope: &String| self.metadata.scopes_supported.contains(scope);
        let usual = || USUAL_SCOPES.map(String::from).into_iter().filter(is_listed).collect();
        let scopes = session.scopes.clone().unwrap_or_else(usual).into_iter().filter(|scope| scope != "openid");
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state, nonce) = self
            .client(None)?
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .set_redirect_uri(Cow::Owned(RedirectUrl::new(callback)?))
            .add_scopes(scopes.map(Scope::new))
            .set_pkce_challenge(challenge)
            .url();
        Ok((url, Attempt { state: state.into_secret(), nonce, verifier: verifier.into_secret(), target }))
    }

    /// Whether a callback's `iss` is as it must be. That keeps one provider from passing off another's code.
    pub(super) fn is_named_by(&self, iss: Option<&str>) -> bool {
        let Metadata { issuer, authorization_response_iss_parameter_supported: is_promised, .. } = &self.metadata;
        iss.map_or(!is_promised, |iss| issuer.is_empty() || iss == issuer)
    }

    pub(super) async fn exchange(
        &self,
        secret: Option<ClientSecret>,
        code: String,
        callback: String,
        attempt: &Attempt,
    ) -> Result<Tokens, Failure> {
        let client = self.client(secret).map_err(Failure::Unavailable)?;
        let callback = RedirectUrl::new(callback).map_err(|error| Failure::Refused(error.into()))?;
        let request = client.exchange_code(AuthorizationCode::new(code)).set_redirect_uri(Cow::Owned(callback));
        let response = request
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()))
            .request_async(&self.fetcher)
            .await?;
        self.accept(&response, Some(&attempt.nonce), None).await
    }

    pub(super) async fn refresh(&self, secret: Option<ClientSecret>, grant: &Grant) -> Result<Tokens, Failure> {
        let (client, token) =
            (self.client(secret).map_err(Failure::Unavailable)?, RefreshToken::new(grant.refresh_token.clone()));
        let response = client.exchange_refresh_token(&token).request_async(&self.fetcher).await?;
        self.accept(&response, None, Some(grant)).await
    }

    async fn accept(
        &self,
        response: &CoreTokenResponse,
        nonce: Option<&Nonce>,
        before: Option<&Grant>,
    ) -> Result<Tokens, Failure> {
        let token = response
            .extra_fields()
            .id_token()
            .context("the provider's answer has no ID token")
            .map_err(Failure::Refused)?;
        let mut subject = self.verify(token, self.keys.clone(), nonce);
        if subject.is_err() {
            // The provider may have a new key.
            let keys = self.fetcher.get(&self.metadata.jwks_uri).await.map_err(Failure::Unavailable)?;
            subject = self.verify(token, keys, nonce);
        }
        subject.and_then(|subject| Tokens::new(token, subject, response, before)).map_err(Failure::Refused)
    }

    /// The subject of a token that is sound, and is meant for this client.
    fn verify(&self, token: &CoreIdToken, keys: CoreJsonWebKeySet, nonce: Option<&Nonce>) -> anyhow::Result<String> {
        let verifier = CoreIdTokenVerifier::new_public_client(self.client_id.clone(), self.issuer()?, keys)
            .set_allowed_algs(ALGORITHMS)
            .require_issuer_match(!self.metadata.issuer.is_empty())
            .set_other_audience_verifier_fn(|_| true);
        let has_nonce = |found: Option<&Nonce>| {
            nonce
                .is_none_or(|nonce| found.map(Nonce::secret) == Some(nonce.secret()))
                .then_some(())
                .ok_or("it differs".into())
        };
        let claims = token.claims(&verifier, has_nonce).context("the ID token is not valid")?;
        let is_for_us =
            claims.authorized_party().map_or(claims.audiences().len() == 1, |party| *party == self.client_id);
        ensure!(is_for_us, "the ID token is for another client");
        Ok(claims.subject().to_string())
    }

    pub(super) async fn revoke(&self, secret: Option<ClientSecret>, grant: Grant) -> anyhow::Result<()> {
        let Some(endpoint) = self.metadata.revocation_endpoint.clone() else { return Ok(()) };
        let client = self.client(secret)?.set_revocation_url(RevocationUrl::new(endpoint)?);
        let request = client.revoke_token(RefreshToken::new(grant.refresh_token).into())?;
        request.request_async(&self.fetcher).await.ok().context("the provider did not revoke the refresh token")
    }

    /// Where a browser ends its session at the provider, if it has such a page.
    pub(super) fn logout(&self, session: &Session, id_token: &str) -> Option<Url> {
        let endpoint = self.metadata.end_session_endpoint.as_ref().filter(|url| self.fetcher.permit(url).is_ok())?;
        let hint = (1..=MAX_HINT).contains(&id_token.len()).then_some(("id_token_hint", id_token));
        let after = session.after_logout.as_deref().map(|url| ("post_logout_redirect_uri", url));
        Url::parse_with_params(endpoint, [("client_id", self.client_id.as_str())].into_iter().chain(hint).chain(after))
            .ok()
    }
}
