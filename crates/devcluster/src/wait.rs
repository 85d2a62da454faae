//! Waiting on a condition.

use std::time::Duration;

use anyhow::Context;
use tokio::time::{self, Instant};

/// Far above what anything takes on a loaded machine. It bounds a failure, and measures nothing.
const PATIENCE: Duration = Duration::from_secs(90);

/// The pause between attempts grows from the first to the second, so that waiting leaves the cores to the work.
const PAUSES: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(250)];

/// Tries until an attempt succeeds. On giving up, the error says what was awaited and how the last attempt failed.
pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
    let given = std::env::var("STATUTE_PATIENCE").ok().and_then(|text| statute_policy::go_duration(&text).ok());
    let deadline = Instant::now() + given.unwrap_or(PATIENCE);
    let [mut pause, longest] = PAUSES;
    loop {
        match time::timeout_at(deadline + longest * 2, attempt()).await.context("no answer").flatten() {
            Err(_) if Instant::now() < deadline => time::sleep(pause).await,
            result => return result.with_context(|| format!("gave up waiting for {what}")),
        }
        pause = longest.min(pause * 3 / 2);
    }
}
