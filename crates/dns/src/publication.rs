//! Checks a spec, and turns it into the part of a DNSRecord that a policy decides.

use std::{fmt, net::IpAddr, sync::LazyLock};

use ipnet::IpNet;
use regex::bytes::{Regex, RegexBuilder};
use statute_policy::{GoDuration, go_duration};
use statute_status::Invalid;

use crate::{
    DnsSpec,
    api::{ByName, HealthCheck, LoadBalancing, MAX_EXCLUDED, PATH},
};

static PATH_FORM: LazyLock<Option<Regex>> = LazyLock::new(|| RegexBuilder::new(PATH).unicode(false).build().ok());

/// How a listener's hostname is to be published.
#[derive(Debug, PartialEq, Eq)]
pub struct Publication {
    pub(crate) provider: Option<ByName>,
    pub(crate) delegate: bool,
    pub(crate) balancing: Option<LoadBalancing>,
    /// With its interval as Go writes it.
    pub(crate) health_check: Option<HealthCheck>,
    excluded: Vec<String>,
    ranges: Vec<IpNet>,
}

impl Publication {
    pub(crate) fn new(spec: &DnsSpec) -> Result<Self, Invalid> {
        let (providers, delegate) = (spec.provider_refs.as_deref().unwrap_or_default(), spec.delegate == Some(true));
        Invalid::unless(providers.len() <= 1, "spec.providerRefs", "give at most one")?;
        Invalid::unless(providers.is_empty() || !delegate, "spec.providerRefs", "a delegating policy has none")?;
        Invalid::unless(
            providers.iter().all(|one| !one.name.is_empty()),
            "spec.providerRefs[0].name",
            "must not be empty",
        )?;
        if let Some(LoadBalancing { weight, geo, .. }) = &spec.load_balancing {
            Invalid::unless(*weight >= 0, "spec.loadBalancing.weight", "must not be negative")?;
            let is_label = (2..=63).contains(&geo.len())
                && geo.chars().all(|one| one.is_ascii_alphanumeric() || "-_".contains(one));
            Invalid::unless(
                is_label,
                "spec.loadBalancing.geo",
                "becomes part of a DNS name, so it must be 2 to 63 letters, digits, - or _",
            )?;
        }
        let excluded = spec.exclude_addresses.clone().unwrap_or_default();
        Invalid::unless(
            excluded.len() <= MAX_EXCLUDED,
            "spec.excludeAddresses",
            &format!("give at most {MAX_EXCLUDED}"),
        )?;
        let range = |(index, text): (usize, &String)| match text.parse::<IpAddr>() {
            Ok(address) => Some(Ok(address.into())),
            Err(_) => text.contains('/').then(|| {
                text.parse().map_err(|_| {
                    Invalid::new(format!("spec.excludeAddresses[{index}]"), format!("{text:?} is not a CIDR range"))
                })
            }),
        };
        Ok(Self {
            provider: providers.first().cloned(),
            delegate,
            balancing: spec.load_balancing.clone(),
            health_check: spec.health_check.as_ref().map(HealthCheck::checked).transpose()?,
            ranges: excluded.iter().enumerate().filter_map(range).collect::<Result<_, _>>()?,
            excluded,
        })
    }

    pub(crate) fn excludes(&self, address: &str) -> bool {
        self.excluded.iter().any(|excluded| excluded == address)
            || address.parse::<IpAddr>().is_ok_and(|address| self.ranges.iter().any(|range| range.contains(&address)))
    }
}

impl HealthCheck {
    /// The same, with the interval in the one spelling that each duration has.
    pub(crate) fn checked(&self) -> Result<Self, Invalid> {
        let field = |name| format!("spec.healthCheck.{name}");
        Invalid::unless(
            matches!(self.port, 80 | 443 | 1024..=49151),
            &field("port"),
            "must be 80, 443, or from 1024 to 49151",
        )?;
        Invalid::unless(
            ["HTTP", "HTTPS"].contains(&self.protocol.as_str()),
            &field("protocol"),
            "must be HTTP or HTTPS",
        )?;
        Invalid::unless(self.failure_threshold >= 1, &field("failureThreshold"), "must be at least 1")?;
        let is_path = |path: &String| PATH_FORM.as_ref().is_some_and(|form| form.is_match(path.as_bytes()));
        Invalid::unless(
            self.path.as_ref().is_none_or(is_path),
            &field("path"),
            "must be a path of at least 3 characters, such as /health",
        )?;
        let interval = go_duration(&self.interval).map_err(|cause| Invalid::new(field("interval"), cause))?;
        Invalid::unless(interval.as_secs() >= 1, &field("interval"), "must be at least 1s")?;
        Ok(Self { interval: GoDuration(interval).to_string(), ..self.clone() })
    }
}

impl fmt::Display for Publication {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let otherwise = if self.delegate { "a primary cluster" } else { "the default provider" };
        write!(f, "published by {}", self.provider.as_ref().map_or(otherwise, |provider| &provider.name))?;
        self.balancing
            .iter()
            .try_for_each(|balancing| write!(f, ", with weight {} in {}", balancing.weight, balancing.geo))
    }
}
