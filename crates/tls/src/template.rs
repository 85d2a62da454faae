//! Checks a spec as cert-manager's webhook would, and turns it into the part of a Certificate that a policy decides.

use std::{fmt, time::Duration};

use statute_policy::{GoDuration, go_duration};
use statute_status::Invalid;
use statute_topology::Hostname;

use crate::{
    TlsSpec,
    api::{Algorithm, IssuerRef, PrivateKey, USAGES},
    certificate::CertificateSpec,
};

/// cert-manager's own default.
const DEFAULT_DURATION: Duration = Duration::from_hours(90 * 24);

/// Kuadrant writes these out, and cert-manager would take leaving them out for a change.
const DEFAULT_USAGES: [&str; 2] = ["digital signature", "key encipherment"];

/// A Certificate's spec, lacking only the hostnames and the Secret.
#[derive(Debug, PartialEq, Eq)]
pub struct Template(CertificateSpec);

fn require(holds: bool, field: &str, cause: &str) -> Result<(), Invalid> {
    Invalid::unless(holds, &format!("spec.{field}"), cause)
}

fn duration(text: Option<&str>, field: &str) -> Result<Option<Duration>, Invalid> {
    text.map(|text| {
        go_duration(text).map_err(|cause| Invalid::new(format!("spec.{field}"), format!("{text:?} is {cause}")))
    })
    .transpose()
}

impl Template {
    pub(crate) fn new(spec: &TlsSpec) -> Result<Self, Invalid> {
        let issuer = &spec.issuer_ref;
        require(!issuer.name.is_empty(), "issuerRef.name", "must not be empty")?;
        require(
            issuer.is_external() || matches!(issuer.kind.as_deref(), None | Some("Issuer" | "ClusterIssuer")),
            "issuerRef.kind",
            "must be Issuer or ClusterIssuer, unless group names an external issuer",
        )?;
        require(
            spec.common_name.as_ref().is_none_or(|name| name.len() <= 64),
            "commonName",
            "must be at most 64 bytes",
        )?;
        require(
            spec.revision_history_limit.is_none_or(|limit| limit >= 1),
            "revisionHistoryLimit",
            "must be at least 1",
        )?;
        for (index, usage) in spec.usages.iter().flatten().enumerate() {
            require(
                USAGES.contains(&usage.as_str()),
                &format!("usages[{index}]"),
                "is not a key usage that cert-manager knows",
            )?;
        }

        let (lifetime, renew_before) =
            (duration(spec.duration.as_deref(), "duration")?, duration(spec.renew_before.as_deref(), "renewBefore")?);
        let valid_for = lifetime.unwrap_or(DEFAULT_DURATION);
        require(valid_for >= Duration::from_hours(1), "duration", "must be at least 1h")?;
        require(
            renew_before.is_none_or(|before| before >= Duration::from_mins(5)),
            "renewBefore",
            "must be at least 5m",
        )?;
        require(
            renew_before.is_none_or(|before| before < valid_for),
            "renewBefore",
            &format!("must be less than the duration, {}", GoDuration(valid_for)),
        )?;

        let private_key =
            spec.private_key.clone().map(|key| PrivateKey { size: key.size.filter(|size| *size != 0), ..key });
        match private_key.as_ref().and_then(|key| Some((key.algorithm.unwrap_or(Algorithm::Rsa), key.size?))) {
            Some((Algorithm::Rsa, size)) => {
                require((2048..=8192).contains(&size), "privateKey.size", "must be from 2048 to 8192 for RSA")?;
            }
            Some((Algorithm::Ecdsa, size)) => {
                require([256, 384, 521].contains(&size), "privateKey.size", "must be 256, 384 or 521 for ECDSA")?;
            }
            Some((Algorithm::Ed25519, _)) | None => {}
        }

        Ok(Self(CertificateSpec {
            issuer_ref: IssuerRef { group: issuer.group.clone().filter(|group| !group.is_empty()), ..issuer.clone() },
            common_name: spec.common_name.clone().filter(|name| !name.is_empty()),
            duration: lifetime.map(GoDuration),
            renew_before: renew_before.map(GoDuration),
            usages: spec.usages.clone().unwrap_or_else(|| DEFAULT_USAGES.map(String::from).into()),
            revision_history_limit: spec.revision_history_limit,
            private_key,
            ..CertificateSpec::default()
        }))
    }

    pub(crate) fn issuer(&self) -> &IssuerRef {
        &self.0.issuer_ref
    }

    pub(crate) fn for_secret(&self, secret: &str, dns_names: Vec<Hostname>) -> CertificateSpec {
        CertificateSpec { dns_names, secret_name: secret.into(), ..self.0.clone() }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "issued by {} {}", self.issuer().kind(), self.issuer().name)
    }
}
