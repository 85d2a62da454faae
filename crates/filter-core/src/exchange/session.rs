//! An auth action's dealings with the login service, before and after it asks Authorino.

use std::{sync::Arc, time::SystemTime};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use prost::Message;
use serde::Deserialize;

use super::{Effect, State, Step, Waiting, auth::record};
use crate::{
    Proxy, Request, Response,
    backend::{
        header,
        login::{Cookie, FRESH, LoginRequest, LoginResponse, Method, REFRESH, TOKEN, TOKEN_HEADER},
        proto::HeaderValue,
    },
    filter::Loaded,
    stats::Outcome,
    table::{Action, Auth, Session},
};

/// A token is renewed so many seconds early, lest it expire on its way to Authorino.
const MARGIN: f64 = 2.0;

/// When a token expires, read without checking it. Authorino does that.
fn expiry(token: &str) -> Option<f64> {
    #[derive(Deserialize)]
    struct Claims {
        exp: f64,
    }
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice(&claims).ok().map(|Claims { exp }| exp)
}

fn now(proxy: &dyn Proxy) -> f64 {
    proxy.now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

fn cookies(header: Option<&str>) -> impl Iterator<Item = &str> {
    header.into_iter().flat_map(|all| all.split(';')).map(str::trim)
}

/// A script or a gRPC client could not follow a redirect to the provider.
fn is_navigation(request: &Request) -> bool {
    let accepts_page = || request.header("accept").is_some_and(|types| types.contains("text/html"));
    ["GET", "HEAD"].contains(&request.method())
        && request.header("sec-fetch-mode").map_or_else(accepts_page, |mode| mode == "navigate")
}

impl Session {
    /// With `__Host-`, no other host can plant a cookie.
    fn request(&self, request: &Request) -> LoginRequest {
        let is_https = self.https || request.header(":scheme") == Some("https");
        let cookie_prefix = format!("{}{}-", if is_https { "__Host-" } else { "" }, self.cookie);
        let own =
            cookies(request.header("cookie")).filter_map(|cookie| cookie.strip_prefix(&cookie_prefix)?.split_once('='));
        LoginRequest {
            policy: self.policy.clone(),
            host: request.host().into(),
            path: request.path().into(),
            is_https,
            cookies: own.map(|(name, value)| Cookie { name: name.into(), value: value.into() }).collect(),
            cookie_prefix,
            is_cross_site: request.header("sec-fetch-site") == Some("cross-site"),
            is_forwarded: false,
        }
    }
}

impl State {
    /// Answers a request for the callback or for logout, whoever makes it.
    pub(super) fn serve_own_paths(&mut self, action: &Arc<Action>, auth: &Auth) -> Step {
        let Some(session) = auth.session.as_ref().filter(|_| !auth.monitor) else { return Step::Continue(()) };
        let paths = [(&session.callback, Method::Callback), (&session.logout, Method::Logout)];
        match paths.into_iter().find(|(path, _)| *path == self.request.url_path()) {
            Some((_, method)) => self.call_login(action, method, &session.request(&self.request)),
            None => Step::Continue(()),
        }
    }

    /// Renews a session's token if that is due, and keeps its cookies from the route's backend.
    pub(super) fn prepare_session(&mut self, action: &Arc<Action>, auth: &Auth, proxy: &dyn Proxy) -> Step {
        let Some(session) = auth.session.as_ref().filter(|_| !auth.monitor) else { return Step::Continue(()) };
        let own = session.request(&self.request);
        if !own.cookies.is_empty() {
            // Another session may have taken out its own already.
            let left = self.changes.get("cookie").map_or(self.request.header("cookie"), Option::as_deref);
            let others: Vec<_> = cookies(left).filter(|cookie| !cookie.starts_with(&own.cookie_prefix)).collect();
            self.changes.insert("cookie".into(), Some(others.join("; ")).filter(|_| !others.is_empty()));
        }
        self.changes.extend(self.request.header(TOKEN_HEADER).map(|_| (TOKEN_HEADER.into(), None)));
        let is_due = !self.renewed.contains_key(&session.policy)
            && expiry(&own.joined(TOKEN)).is_none_or(|expiry| expiry < now(proxy) + MARGIN);
        if is_due && !own.joined(REFRESH).is_empty() {
            self.call_login(action, Method::Refresh, &own)
        } else {
            Step::Continue(())
        }
    }

    pub(super) fn token(&self, auth: &Auth) -> Option<String> {
        let session = auth.session.as_ref()?;
        let renewed = self.renewed.get(&session.policy).cloned();
        Some(renewed.unwrap_or_else(|| session.request(&self.request).joined(TOKEN))).filter(|token| !token.is_empty())
    }

    /// Sends a browser that Authorino does not know to the provider.
    pub(super) fn offer_login(&mut self, action: &Arc<Action>, auth: &Auth, denial: &Response) -> Step {
        let Some(session) = auth.session.as_ref().filter(|_| denial.status == 401) else { return Step::Continue(()) };
        let own = session.request(&self.request);
        // If Authorino refuses a token that has just come, another login would only go round in a circle.
        if !is_navigation(&self.request) || (own.cookie(FRESH).is_some() && self.token(auth).is_some()) {
            return Step::Continue(());
        }
        self.call_login(action, Method::Start, &own)
    }

    fn call_login(&mut self, action: &Arc<Action>, method: Method, request: &LoginRequest) -> Step {
        self.waiting = Some(Waiting::Login(action.clone()));
        Step::Break(Effect::Call(request.call(method)))
    }

    /// No failure mode applies here, since nobody has been checked yet.
    pub(super) fn end_login(
        &mut self,
        action: &Arc<Action>,
        auth: &Auth,
        reply: Option<&[u8]>,
        loaded: &Loaded,
        proxy: &dyn Proxy,
    ) -> Step {
        let Some((reply, session)) =
            reply.and_then(|reply| LoginResponse::decode(reply).ok()).zip(auth.session.as_ref())
        else {
            record(auth, Outcome::FailedClosed, proxy);
            return Step::Break(Effect::Respond(Response::new(503, "The login service does not answer.\n")));
        };
        let valid = |key: &str, value| header(HeaderValue { key: key.into(), value });
        self.set_cookies.extend(
            reply.set_cookies.into_iter().filter_map(|value| valid("set-cookie", value)).map(|(_, value)| value),
        );
        let Some(status) = u16::try_from(reply.status).ok().filter(|status| (200..600).contains(status)) else {
            self.renewed.insert(session.policy.clone(), reply.token);
            return self.ask_authorino(action, auth, loaded, proxy);
        };
        let location = valid("location", reply.location).filter(|(_, url)| !url.is_empty());
        let headers = location.into_iter().chain([("cache-control".into(), "no-store".into())]).collect();
        Step::Break(Effect::Respond(Response { headers, ..Response::new(status, reply.body) }))
    }
}
