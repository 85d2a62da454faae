//! How wasm-shim orders actions, and the form in which it holds those of monitor policies.

use statute_expr::quote;

use crate::{Action, Call, Entry, Service, Source, Typed};

impl Call {
    /// The message that the shim would build for the call, as CEL.
    fn message(&self) -> String {
        const CONTEXT: &str = "envoy.service.auth.v3.AttributeContext";
        const DESCRIPTOR: &str = "envoy.extensions.common.ratelimit.v3.RateLimitDescriptor";
        let scope = quote(&self.scope);
        if self.service == Service::AuthMonitor {
            let fields = ["host", "method", "scheme", "path", "protocol", "headers"]
                .map(|field| format!("{field}: request.{field}"))
                .join(", ");
            let request = format!("{CONTEXT}.Request{{http: {CONTEXT}.HttpRequest{{{fields}}}}}");
            return format!(
                "envoy.service.auth.v3.CheckRequest{{attributes: {CONTEXT}{{request: {request}, context_extensions: {{'host': {scope}}}}}}}"
            );
        }
        let lists = self.conditional_data.iter().map(|item| {
            let entries = item.data.iter().map(|datum| &datum.expression).filter(|entry| entry.key != Entry::HITS);
            let entries: Vec<_> = entries
                .map(|entry| {
                    format!("{DESCRIPTOR}.Entry{{key: {}, value: string({})}}", quote(&entry.key), entry.value)
                })
                .collect();
            format!("({} ? [{}] : [])", all(&item.predicates), entries.join(", "))
        });
        let (entries, hits) =
            (balanced(&lists.collect::<Vec<_>>(), "+", "[]"), u8::from(self.service == Service::RateLimitMonitor));
        format!(
            "envoy.service.ratelimit.v3.RateLimitRequest{{domain: {scope}, hits_addend: {hits}u, descriptors: [{DESCRIPTOR}{{entries: {entries}}}]}}"
        )
    }
}

fn all(predicates: &[String]) -> String {
    balanced(predicates, "&&", "true")
}

/// Joins terms as a balanced tree, since a parser limits the depth of a chain.
fn balanced(terms: &[String], operator: &str, none: &str) -> String {
    match terms {
        [] => none.into(),
        [one] => format!("({one})"),
        _ => {
            let (left, right) = terms.split_at(terms.len() / 2);
            format!("({} {operator} {})", balanced(left, operator, none), balanced(right, operator, none))
        }
    }
}

impl Action {
    /// Kuadrant's order: limits that need no identity, those on tokens first; auth; then the other limits. Monitors go
    /// ahead of each denial that they do not depend on, so that they see all traffic. Token reports come last, or
    /// the request would reach the backend before the actions behind them ran.
    pub(crate) fn rank(&self) -> u8 {
        let after_auth = matches!(
            self,
            Self::Call(Call { after_auth: true, .. }) | Self::Typed(Typed::Grpc { after_auth: true, .. })
        );
        match (self.is_monitor(), self.source(), after_auth) {
            _ if self.service().is_some_and(Service::is_report) => 9,
            (true, _, false) => 0,
            (false, Some(Source::TokenRateLimit), false) => 1,
            (false, Some(Source::RateLimit), false) => 2,
            (false, None, _) if matches!(self.as_opaque(), Some((_, true))) => 3,
            (false, Some(Source::Auth), _) => 4,
            (true, _, true) => 5,
            (false, Some(Source::RateLimit), true) => 6,
            (false, Some(Source::TokenRateLimit), true) => 7,
            (false, None, _) => 8,
        }
    }

    /// The action as the filter holds it. The shim would act on the answer to a plain call, so a monitor's is spelled out.
    pub(crate) fn lowered(self) -> Self {
        match self.with_after_auth(false) {
            // A report has no answer to act on.
            Self::Call(call) if call.service.is_monitor() && call.service != Service::ReportMonitor => {
                let limits: Vec<_> = call.conditional_data.iter().map(|item| all(&item.predicates)).collect();
                let predicate = if limits.is_empty() { all(&call.predicates) } else { balanced(&limits, "||", "true") };
                let (service, message_builder) = (call.service, call.message());
                Self::Typed(Typed::Grpc {
                    predicate,
                    terminal: false,
                    var: "monitored".into(),
                    service,
                    message_builder,
                    on_reply: Vec::new(),
                    after_auth: false,
                })
            }
            other => other,
        }
    }
}
