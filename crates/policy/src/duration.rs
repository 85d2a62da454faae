//! Durations as Kubernetes writes them.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

/// Parses a duration as Kubernetes writes them, such as `90s` or `1h30m`.
pub fn go_duration(text: &str) -> Result<Duration, String> {
    // Go counts nanoseconds in an i64.
    const LONGEST: Duration = Duration::from_nanos(i64::MAX.unsigned_abs());
    let parsed = text.parse::<kube_core::Duration>().ok().filter(|parsed| !text.is_empty() && !parsed.is_negative());
    let duration = parsed.map(Duration::from).filter(|duration| *duration <= LONGEST);
    duration.ok_or_else(|| {
        "not a duration such as 90s or 1h30m (the units are h, m, s and ms; the most is 292 years)".into()
    })
}

/// A duration that is compared by value and written as Go writes it: `1h30m0s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct GoDuration(pub Duration);

impl fmt::Display for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.as_secs();
        if seconds >= 3600 {
            write!(f, "{}h", seconds / 3600)?;
        }
        if seconds >= 60 {
            write!(f, "{}m", seconds / 60 % 60)?;
        }
        let fraction = format!(".{:09}", self.0.subsec_nanos());
        write!(f, "{}{}s", seconds % 60, fraction.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl From<GoDuration> for String {
    fn from(duration: GoDuration) -> Self {
        duration.to_string()
    }
}

impl TryFrom<String> for GoDuration {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        go_duration(&text).map(Self)
    }
}
