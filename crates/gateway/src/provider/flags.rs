//! The flags that say which provider a GatewayClass has.

use std::sync::Arc;

use clap::{ArgAction, Args};

use crate::Provider;

/// Which GatewayClasses belong to which implementation, when their filters are taken over, and how they are confirmed.
#[derive(Clone, Debug, Args)]
pub struct ProviderFlags {
    #[command(flatten)]
    pub(crate) names: ControllerNames,

    /// Replace Kuadrant's filter even if it holds tracing, extensions or settings that would be lost
    #[arg(long, env = "STATUTE_TAKE_OVER_LOSSY_FILTERS", default_value_t = false, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub(crate) take_over_lossy_filters: bool,

    /// Confirm Statute's own filter by asking the gateways' pods. Turn it off if a mesh or network policy blocks the call
    #[arg(long, env = "STATUTE_VERIFY_PROXIES", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub(crate) verify_proxies: bool,

    /// Where Envoy Gateway runs its proxies, unless it runs them beside their Gateways
    #[arg(
        long,
        env = "STATUTE_ENVOY_GATEWAY_NAMESPACE",
        default_value = "envoy-gateway-system",
        value_name = "NAMESPACE"
    )]
    pub(crate) envoy_gateway_namespace: Arc<str>,
}

/// The names that providers go by.
#[derive(Clone, Debug, Args)]
pub struct ControllerNames {
    /// Further controller names that mean Istio, beside istio.io/gateway-controller and openshift.io/gateway-controller/v1
    #[arg(long, env = "ISTIO_GATEWAY_CONTROLLER_NAMES", value_delimiter = ',', value_name = "NAMES")]
    istio_controller_names: Vec<String>,

    /// Further controller names that mean Envoy Gateway, beside gateway.envoyproxy.io/gatewayclass-controller
    #[arg(long, env = "ENVOY_GATEWAY_GATEWAY_CONTROLLER_NAMES", value_delimiter = ',', value_name = "NAMES")]
    envoy_gateway_controller_names: Vec<String>,
}

impl ControllerNames {
    /// The usual name of the provider that goes by this one.
    pub fn usual(&self, controller: &str) -> Option<&'static str> {
        self.provider(controller).map(Provider::controller_name)
    }

    pub(crate) fn provider(&self, controller: &str) -> Option<Provider> {
        let among = |names: &[String]| names.iter().any(|name| name.trim() == controller);
        Provider::by_default_name(controller)
            .or(among(&self.istio_controller_names).then_some(Provider::Istio))
            .or(among(&self.envoy_gateway_controller_names).then_some(Provider::EnvoyGateway))
    }
}
