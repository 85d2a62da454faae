//! Names that an earlier release made public.

use statute_object::Pass;
use statute_policy::{Controller, Flags, NoFlags, Policies, Report, Watches};

use crate::{OidcControllerWithUrls, OidcPolicy, controller::OidcCaches};

/// As [`OidcControllerWithUrls`], but it writes no `status.callbackUrls`.
#[derive(Debug)]
pub struct OidcController;

impl Controller for OidcController {
    type Kind = OidcPolicy;
    type Flags = NoFlags;
    type Caches = OidcCaches;

    fn watch(own: NoFlags, flags: &Flags, watches: &mut Watches) -> OidcCaches {
        OidcControllerWithUrls::watch(own, flags, watches)
    }

    fn lead(_: &OidcCaches) -> Self {
        Self
    }

    fn reconcile(
        &mut self,
        caches: &OidcCaches,
        policies: Policies<OidcPolicy>,
        pass: &mut Pass<'_>,
    ) -> Report<OidcPolicy> {
        let report = OidcControllerWithUrls.reconcile(caches, policies, pass);
        Report::new(report.verdicts, report.coverage)
    }
}

/// The earlier name of [`crate::OidcInputs`].
#[deprecated = "use `OidcInputs`"]
pub type World<'a> = crate::OidcInputs<'a>;
