//! The four steps of a session.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, anyhow};
use openidconnect::{ClientSecret, url::form_urlencoded};
use statute_filter_core::backend::login::{FRESH, LoginRequest, LoginResponse, Method, REFRESH, TOKEN};
use statute_object::{Digest, Key};

use super::{
    LoginService,
    cookies::{Cookies, now},
    grpc,
    provider::{Attempt, Failure, Grant, Tokens},
    registry::Entry,
    renewals,
};
use crate::{checks::replicas, session::Session, url::Url};

/// How the name of the cookie of a login that is under way begins. Each tab has its own.
const ATTEMPT: &str = "s";

/// How many seconds a browser may take at the provider.
const ATTEMPT_SECONDS: i64 = 600;

/// For how many seconds after a login the filter starts no other.
const FRESH_SECONDS: i64 = 10;

/// The most logins under way in one browser. A further one ends the oldest.
const MAX_ATTEMPTS: usize = 8;

/// The longest path and query that a browser is sent back to. With the rest, it must fit a cookie.
const MAX_TARGET: usize = 2000;

/// One step, for one policy.
struct Step<'a> {
    request: &'a LoginRequest,
    entry: &'a Entry,
    session: &'a Session,
    cookies: Cookies<'a>,
}

fn page(status: u32, body: &str) -> LoginResponse {
    LoginResponse { status, body: format!("{body}\n"), ..LoginResponse::default() }
}

fn redirect(location: impl Into<String>) -> LoginResponse {
    LoginResponse { status: 302, location: location.into(), ..LoginResponse::default() }
}

fn refused(cause: &'static str) -> Failure {
    Failure::Refused(anyhow!(cause))
}

fn attempt_cookie(state: &str) -> String {
    format!("{ATTEMPT}{}", Digest::of(state).short())
}

/// A path that a browser could read as another host's is replaced, and so is one that would lead to a logout.
fn target<'a>(path: &'a str, session: &Session) -> &'a str {
    let is_local = path.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']));
    let is_plain = path.len() <= MAX_TARGET && path.bytes().all(|byte| byte.is_ascii_graphic());
    if is_local && is_plain && path.split('?').next() != Some(&session.logout_path) { path } else { "/" }
}

impl LoginService {
    pub(super) async fn answer(self: Arc<Self>, method: Method, request: LoginRequest) -> LoginResponse {
        let cookie = request.joined(REFRESH);
        // Nothing is kept for a cookie that anybody could have made up.
        let is_ours = |keys| Cookies::new(&request, keys).open::<Grant>(REFRESH, &cookie).is_some();
        let renews = method == Method::Refresh && self.keyring.keys().is_ok_and(is_ours);
        let Some(policy) = request.policy.parse::<Key>().ok().filter(|_| renews) else {
            return self.take(method, &request).await;
        };
        let replica = renewals::in_charge(replicas(&self.pods, "grpc"), &cookie).filter(|_| !request.is_forwarded);
        if let Some(replica) = replica {
            match grpc::forward_refresh(replica.address(), &request).await {
                Ok(answer) => return answer,
                Err(error) => {
                    tracing::warn!(pod = replica.name(), "cannot hand over a refresh: {}", error.root_cause());
                }
            }
        }
        let service = self.clone();
        let answer =
            self.renewals.share(&policy.namespace, &cookie, async move { service.take(method, &request).await });
        answer.await.unwrap_or_else(|| page(503, "The login service is stopping."))
    }

    async fn take(&self, method: Method, request: &LoginRequest) -> LoginResponse {
        let (entry, mut set_cookies) = (self.registry.get(&request.policy), Vec::new());
        let result = match (
            entry.as_deref().and_then(|entry| Some((entry, entry.login.session.as_ref()?))),
            self.keyring.keys(),
        ) {
            (Some((entry, session)), Ok(keys)) => {
                let mut step = Step { request, entry, session, cookies: Cookies::new(request, keys) };
                let permit = entry.steps.try_acquire();
                let result = match method {
                    _ if permit.is_err() => {
                        Err(Failure::Unavailable(anyhow!("the namespace has too many steps under way")))
                    }
                    Method::Start => step.start().await.map_err(Failure::Unavailable),
                    Method::Callback => step.callback().await,
                    Method::Refresh => step.refresh().await,
                    Method::Logout => step.logout().await,
                };
                set_cookies = step.cookies.set;
                result
            }
            (None, _) => Err(Failure::Unavailable(anyhow!("there is no such policy with a valid login"))),
            (_, Err(error)) => Err(Failure::Unavailable(error)),
        };
        let (outcome, cause, response) = match result {
            Ok(response) => ("ok", None, response),
            // The request goes on without a token, and may lead to a new login.
            Err(Failure::Refused(cause)) if method == Method::Refresh => {
                ("refused", Some(cause), LoginResponse::default())
            }
            Err(Failure::Refused(cause)) => {
                ("refused", Some(cause), page(403, "That did not succeed. Open the application again to retry."))
            }
            Err(Failure::Unavailable(cause)) => {
                ("unavailable", Some(cause), page(503, "Logging in is not possible right now."))
            }
        };
        self.steps.with_label_values(&[&method.as_str().to_lowercase(), outcome]).inc();
        if let Some(cause) = cause {
            tracing::info!(policy = request.policy, host = request.host, step = method.as_str(), outcome, "{cause:#}");
        }
        LoginResponse { set_cookies, ..response }
    }
}

impl Step<'_> {
    /// The Host is the caller's to choose. The provider sends a code only to a callback that it has on file.
    fn origin(&self) -> anyhow::Result<String> {
        let own =
            Url::parse(&format!("{}://{}", if self.request.is_https { "https" } else { "http" }, self.request.host));
        let own = own
            .filter(|url| !self.request.host.contains(['/', '?']) && url.path == "/")
            .context("the Host is no host")?;
        Ok(self
            .entry
            .login
            .redirect
            .as_ref()
            .filter(|url| url.host == own.host)
            .map_or(own.base, |url| url.base.clone()))
    }

    fn callback_url(&self) -> anyhow::Result<String> {
        let origin = self.origin()?;
        let given = self.entry.login.redirect.as_ref().filter(|url| url.base == origin);
        Ok(given.map_or_else(|| origin.clone() + &self.session.callback_path, |url| url.text.clone()))
    }

    async fn secret(&self) -> anyhow::Result<Option<ClientSecret>> {
        self.entry.secret().await.map_err(|_| anyhow!("the client's secret cannot be read"))
    }

    async fn start(&mut self) -> anyhow::Result<LoginResponse> {
        let target = target(&self.request.path, self.session).into();
        let (url, attempt) = self.entry.provider().await?.start(self.session, self.callback_url()?, target)?;
        let others = self.request.cookies.iter().filter(|cookie| cookie.name.starts_with(ATTEMPT));
        for oldest in others.rev().skip(MAX_ATTEMPTS - 1).take(MAX_ATTEMPTS) {
            self.cookies.remove(&oldest.name);
        }
        let expires = now() + ATTEMPT_SECONDS;
        let sealed = self.cookies.seal(ATTEMPT, &attempt, expires).context("there is no key")?;
        self.cookies.put(&attempt_cookie(&attempt.state), &sealed, expires);
        Ok(redirect(url))
    }

    async fn callback(&mut self) -> Result<LoginResponse, Failure> {
        let query = self.request.path.split_once('?').unwrap_or_default().1;
        let query: BTreeMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
        let state = query.get("state").ok_or_else(|| refused("the callback has no state"))?;
        let cookie = self.request.cookie(&attempt_cookie(state));
        let attempt = cookie
            .and_then(|cookie| self.cookies.open::<Attempt>(ATTEMPT, cookie))
            .filter(|(own, _)| own.state == *state);
        let (attempt, _) = attempt.ok_or_else(|| refused("this browser has no login under way with that state"))?;
        self.cookies.remove(&attempt_cookie(state));

        let provider = self.entry.provider().await.map_err(Failure::Unavailable)?;
        if !provider.is_named_by(query.get("iss").map(AsRef::as_ref)) {
            return Err(refused("the callback does not name the issuer"));
        }
        let said = || {
            anyhow!(
                "the provider sends no code, and says {:?}",
                format!("{:.40}", query.get("error").cloned().unwrap_or_default())
            )
        };
        let code = query.get("code").ok_or_else(|| Failure::Refused(said()))?.to_string();
        let (origin, callback) =
            self.origin().and_then(|origin| Ok((origin, self.callback_url()?))).map_err(Failure::Refused)?;
        let tokens =
            provider.exchange(self.secret().await.map_err(Failure::Unavailable)?, code, callback, &attempt).await?;
        self.keep(&tokens, now().saturating_add_unsigned(self.session.lifetime.as_secs()));
        self.cookies.put(FRESH, "1", now() + FRESH_SECONDS);
        Ok(redirect(origin + &attempt.target))
    }

    async fn refresh(&mut self) -> Result<LoginResponse, Failure> {
        let renewal = async {
            let (grant, expires) =
                self.grant().ok_or_else(|| refused("the session has expired, or its cookie cannot be opened"))?;
            let provider = self.entry.provider().await.map_err(Failure::Unavailable)?;
            Ok((provider.refresh(self.secret().await.map_err(Failure::Unavailable)?, &grant).await?, expires))
        };
        let (tokens, expires) = renewal.await.inspect_err(|failure| {
            if let Failure::Refused(_) = failure {
                self.forget();
            }
        })?;
        self.keep(&tokens, expires);
        Ok(LoginResponse { token: tokens.id_token, ..LoginResponse::default() })
    }

    /// The cookies go whatever the provider does.
    async fn logout(&mut self) -> Result<LoginResponse, Failure> {
        if self.request.is_cross_site {
            return Err(refused("another site has asked for it"));
        }
        self.forget();
        let provider = self.entry.provider().await.ok();
        if let Some((provider, (grant, _))) = provider.as_ref().zip(self.grant())
            && let Err(error) = async { provider.revoke(self.secret().await?, grant).await }.await
        {
            tracing::warn!(policy = self.request.policy, "{error:#}");
        }
        let at_provider = provider.and_then(|provider| provider.logout(self.session, &self.request.joined(TOKEN)));
        Ok(at_provider
            .map(String::from)
            .or(self.session.after_logout.clone())
            .map_or_else(|| page(200, "You are logged out."), redirect))
    }

    fn grant(&self) -> Option<(Grant, i64)> {
        self.cookies.open(REFRESH, &self.request.joined(REFRESH))
    }

    fn keep(&mut self, Tokens { id_token, grant }: &Tokens, expires: i64) {
        let sealed = grant.as_ref().and_then(|grant| self.cookies.seal(REFRESH, grant, expires));
        self.cookies.put_parts(TOKEN, id_token, expires);
        self.cookies.put_parts(REFRESH, &sealed.unwrap_or_default(), expires);
    }

    fn forget(&mut self) {
        self.keep(&Tokens { id_token: String::new(), grant: None }, 0);
    }
}
