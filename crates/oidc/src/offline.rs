//! OIDCPolicies without a cluster.

use statute_object::Pass;
use statute_policy::{Offline, OfflineInputs, Policies};
use statute_status::Verdicts;

use crate::{Login, OidcInputs, OidcPolicy};

impl Offline for OidcPolicy {
    const HAS_CHILDREN: bool = true;

    fn judge(policies: Policies<Self>, inputs: &mut OfflineInputs<'_>, pass: &mut Pass<'_>) -> Verdicts<Login> {
        let (children, routes) = (inputs.store.objects().into(), inputs.store.objects().into());
        let inputs = OidcInputs { topology: inputs.topology, policies: children, is_installed: true, routes };
        inputs.reconcile(&policies, pass).verdicts
    }
}
