//! One request's way through the filter and its backends.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use anyhow::Context;
use statute_filter_core::{
    Answer, Effect, Exchange, ResponseHead, backend::proto::AUTHORIZATION, stats::Outcome::Estimated,
};
use statute_object::Store;
use statute_topology::Topology;

use crate::{
    Call, Caller, Decision, Routed,
    authorino::{AuthConfig, Check, Section, Verdict},
    gateway::Gateway,
    limitador::{Counters, Limits},
    programmed::Programmed,
    proxy::Envoy,
};

/// Some Gateways with all that their policies program.
pub struct Simulation<'a> {
    gateways: Vec<Gateway<'a>>,
    programmed: Programmed,
    /// Those that requests have needed.
    configs: RefCell<HashMap<String, Rc<AuthConfig>>>,
    limits: Limits,
}

/// What became of a request.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// 200 if it reaches the route's backend, and 404 if it is let through to no route.
    pub status: u16,
    /// Why it might be otherwise.
    pub doubt: Option<String>,
    /// In order.
    pub decisions: Vec<Decision>,
    /// The rules of auth that their `when` leaves out.
    pub skipped: BTreeSet<(Section, String)>,
}

/// How Authorino and Limitador answer.
enum Backends<'a> {
    Deciding(&'a mut Counters),
    /// Auth decides, on a caller with no identity.
    AuthAlone,
    Allowing,
}

impl<'a> Simulation<'a> {
    /// `store` has the manifests, and the children of those that are parents.
    pub fn new(store: &Store, topology: &'a Topology) -> anyhow::Result<Self> {
        let programmed = Programmed::new(store, topology)?;
        let gateways =
            topology.gateways().map(|node| Gateway::new(node, store, programmed.filter(node.key()).as_ref()));
        Ok(Self {
            gateways: gateways.collect::<Result<_, _>>()?,
            limits: Limits::new(programmed.limits()),
            configs: RefCell::default(),
            programmed,
        })
    }

    /// Where each Gateway that listens for a request takes it.
    pub fn route(&mut self, call: &Call) -> Vec<Routed> {
        self.gateways.iter_mut().filter_map(|gateway| gateway.route(call)).collect()
    }

    /// Sends a request.
    pub fn send(&self, routed: &Routed, call: &Call, counters: &mut Counters) -> Outcome {
        let mut outcome = self.exchange(routed, call, &mut Backends::Deciding(counters));
        outcome.doubt = outcome.doubt.or_else(|| counters.doubt.clone());
        if call.response.is_none() && outcome.decisions.iter().any(|decision| decision.outcome == Estimated) {
            counters.doubt = Some("the tokens of an earlier request are not known; give its response".into());
        }
        outcome
    }

    /// Sends it from a caller with no identity, past every limit.
    pub fn send_without_identity(&self, routed: &Routed, call: &Call) -> Outcome {
        self.exchange(routed, call, &mut Backends::AuthAlone)
    }

    /// Sends it with nobody to deny it, to find all that it could meet.
    pub fn send_unhindered(&self, routed: &Routed, call: &Call) -> Outcome {
        self.exchange(routed, call, &mut Backends::Allowing)
    }

    fn exchange(&self, routed: &Routed, call: &Call, backends: &mut Backends<'_>) -> Outcome {
        let (envoy, mut skipped) = (Envoy::new(routed, call), BTreeSet::new());
        let mut ask = |asked: &statute_filter_core::Call| {
            let reply = match (asked.service, &mut *backends) {
                (AUTHORIZATION, backends) => self.check(&asked.message, call, backends, &envoy, &mut skipped),
                (statute_filter_core::backend::login::SERVICE, _) => {
                    Err(anyhow::anyhow!("it goes to the login service, which depends on the identity provider"))
                }
                (_, Backends::Deciding(counters)) => counters.answer(&self.limits, asked),
                _ => Counters::default().answer(&Limits::default(), asked),
            };
            reply.inspect_err(|error| envoy.doubt(error.to_string())).ok()
        };
        let denial = routed.filter.clone().and_then(|filter| {
            let (mut exchange, effect) = Exchange::start(filter, call.filter_request(), &envoy);
            let denial = drive(&mut exchange, effect, call, &envoy, &mut ask).err();
            exchange.on_end(&envoy).iter().for_each(|report| drop(ask(report)));
            denial
        });
        let status = denial.unwrap_or(if routed.scope.route().is_some() { 200 } else { 404 });
        Outcome { status, doubt: envoy.doubt.take(), decisions: envoy.decisions.take(), skipped }
    }

    fn check(
        &self,
        message: &[u8],
        call @ Call { request, caller, .. }: &Call,
        backends: &mut Backends<'_>,
        envoy: &Envoy,
        skipped: &mut BTreeSet<(Section, String)>,
    ) -> anyhow::Result<Vec<u8>> {
        let Check { config, attributes } = Check::decode(message)?;
        let config = self.auth_config(config)?;
        let verdict = match backends {
            Backends::Deciding(counters) => {
                let this = config.has_cache().then(|| format!("{request:?} {caller:?} {}", call.source));
                if this.is_some_and(|this| *counters.cached.get_or_insert_with(|| this.clone()) != this) {
                    envoy.doubt("Authorino may answer from what it has cached of an earlier request");
                }
                config.check(&attributes, caller)
            }
            Backends::AuthAlone => {
                let (metadata, authorization) = (caller.metadata.clone(), caller.authorization.clone());
                // No rule has this name, so whatever credentials the request has are refused.
                let authenticated_by = Some(String::new());
                config.check(&attributes, &Caller { identity: None, authenticated_by, metadata, authorization })
            }
            Backends::Allowing => Verdict::default(),
        };
        skipped.extend(config.skipped(&attributes, &verdict));
        verdict.doubt.iter().for_each(|cause| envoy.doubt(cause));
        Ok(verdict.encode())
    }

    fn auth_config(&self, name: String) -> anyhow::Result<Rc<AuthConfig>> {
        if let Some(known) = self.configs.borrow().get(&name) {
            return Ok(known.clone());
        }
        let spec = self.programmed.auth_config(&name).context("the filter asks for an AuthConfig that is not there")?;
        let config = Rc::new(AuthConfig::new(&spec)?);
        self.configs.borrow_mut().insert(name, config.clone());
        Ok(config)
    }
}

/// Takes an exchange through the request's headers and body, and the response. The error is the status of a denial.
fn drive(
    exchange: &mut Exchange,
    first: Effect,
    call: &Call,
    envoy: &Envoy,
    ask: &mut impl FnMut(&statute_filter_core::Call) -> Option<Vec<u8>>,
) -> Result<(), u16> {
    let mut finish = |exchange: &mut Exchange, mut effect| loop {
        effect = match effect {
            Effect::Call(asked) => {
                exchange.on_answer(ask(&asked).as_deref().map_or(Answer::Failure, Answer::Reply), envoy)
            }
            Effect::Respond(response) => return Err(response.status),
            Effect::Forward(_) => return Ok(()),
        };
    };
    finish(exchange, first)?;
    if let Some(body) = call.body.as_ref().filter(|_| exchange.reads_bodies()) {
        let (_, effect) = exchange.on_request_body(body.to_string().as_bytes(), true, envoy);
        finish(exchange, effect)?;
    }
    let head = || ResponseHead { status: 200, content_type: "application/json".into(), ..ResponseHead::default() };
    exchange.on_response_headers(head, envoy).map_err(|response| response.status)?;
    exchange.on_response_body(call.response.as_ref().map(ToString::to_string).unwrap_or_default().as_bytes(), true);
    Ok(())
}
