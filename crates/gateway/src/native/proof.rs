//! What a proxy's statistics say of one source's share of its filter.

use anyhow::Context;
use statute_filter_core::stats::{RECONFIGURED, loaded_gauge, serving_gauge};
use statute_probe::{Answer, Loaded, Replica};
use statute_status::Gap;

use crate::Source;

/// Envoy's count of the listeners that it has configured and does not serve yet.
const WARMING: &str = "total_listeners_warming";

/// Its count of the listeners that needed a module while another was fetching it. They answer 503 until they are updated.
const FAILED_LOADS: &str = "remote_load_cache_negative_hits";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ProxyReport {
    /// The sequence number that the module has loaded. Absent if it does not run, or could not read the share.
    loaded: Option<u64>,
    /// The same, once the source's backend has answered it.
    serving: Option<u64>,
    is_warming: bool,
    /// Zero once every listener has been updated since the module was fetched.
    pub(crate) failed_loads: u64,
}

impl Loaded for ProxyReport {
    fn path(source: &str) -> String {
        format!(
            "/stats/prometheus?filter=({}%7C{}%7C{RECONFIGURED}%7C{WARMING}%7C{FAILED_LOADS})$",
            loaded_gauge(source),
            serving_gauge(source)
        )
    }

    fn parse(source: &str, body: &[u8]) -> anyhow::Result<Self> {
        let text = String::from_utf8_lossy(body);
        let gauge = |name: &str| {
            let mut samples =
                text.lines().filter_map(|line| Some((line.split(['{', ' ']).next()?, line.rsplit(' ').next()?)));
            samples.find(|(found, _)| found.ends_with(name))?.1.parse::<u64>().ok()
        };
        Ok(Self {
            loaded: gauge(&loaded_gauge(source)),
            serving: gauge(&serving_gauge(source)),
            is_warming: gauge(WARMING).context("its answer is not Envoy's statistics")? > 0,
            failed_loads: gauge(FAILED_LOADS).filter(|_| gauge(RECONFIGURED) != Some(1)).unwrap_or(0),
        })
    }
}

impl ProxyReport {
    pub(crate) fn has_loaded(&self, sequence: u64) -> bool {
        self.loaded >= Some(sequence) && !self.is_warming
    }
}

/// The numbers that a pod must report for one source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needed {
    /// That of the share in the filter.
    pub(crate) sequence: u64,
    /// That of the first share for the filter's module. A gauge below it was set by a module that Envoy has given up.
    pub(crate) module_since: u64,
}

/// What is lacking before a pod serves a source's share.
pub(crate) fn awaited(
    replica: &Replica,
    answer: Option<&Answer<ProxyReport>>,
    source: Source,
    Needed { sequence, module_since }: Needed,
) -> Option<Gap> {
    let pod = format!("the gateway's pod {}", replica.name());
    let report = match answer.map(|answer| &answer.loaded) {
        None => return Some(Gap::lag(format!("waiting for {pod} to report what it has loaded"))),
        Some(Err(cause)) => {
            return Some(Gap::lag(format!(
                "cannot ask {pod} on port {} what it has loaded: {cause} (if a mesh or network policy blocks the call, \
                 set --verify-proxies=false)",
                replica.port()
            )));
        }
        Some(Ok(report)) => report,
    };
    Some(match report.loaded {
        None => {
            Gap::absence(format!("{pod} reports no {source} share of the filter; it may still be fetching the module"))
        }
        Some(loaded) if loaded < module_since => Gap::absence(format!(
            "{pod} reports number {loaded} of the filter's {source} share, and needs {sequence}; it may still be fetching \
             the module"
        )),
        Some(loaded) if loaded < sequence => {
            Gap::lag(format!("{pod} reports number {loaded} of the filter's {source} share, and needs {sequence}"))
        }
        Some(_) if report.is_warming => Gap::lag(format!("{pod} reports a listener that is still warming")),
        Some(_) if report.failed_loads > 0 => {
            Gap::absence(format!("{pod} reports a listener that came before the module did, and needs an update"))
        }
        Some(_) if report.serving < Some(sequence) => {
            let backend = if source == Source::Auth { "Authorino" } else { "Limitador" };
            Gap::lag(format!("{pod} has loaded the filter, and reports no answer from {backend} yet"))
        }
        Some(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_read_from_the_exposition() {
        let read = |text: &str| ProxyReport::parse("ratelimit", text.as_bytes()).ok();
        let warming = "# TYPE envoy_listener_manager_total_listeners_warming gauge\nenvoy_listener_manager_total_listeners_warming{} ";
        let gauges = "statute_filter_loaded_tokenratelimit{} 9\nstatute_filter_loaded_ratelimit{a=\"b c\"} 1798539810123\n\
                      statute_filter_serving_ratelimit 7\n";
        assert_eq!(
            read(&format!("{gauges}{warming}0\n")),
            Some(ProxyReport { loaded: Some(1_798_539_810_123), serving: Some(7), is_warming: false, failed_loads: 0 })
        );
        assert_eq!(
            read(&format!("{warming}2\n")),
            Some(ProxyReport { loaded: None, serving: None, is_warming: true, failed_loads: 0 })
        );
        let failed = |reconfigured| {
            let failures = "envoy_wasm_remote_load_cache_negative_hits{} 2";
            read(&format!("{warming}0\n{failures}\nstatute_filter_reconfigured{{}} {reconfigured}"))
                .unwrap()
                .failed_loads
        };
        assert_eq!([0, 1].map(failed), [2, 0]);
        assert_eq!(read("<html>"), None);
    }
}
