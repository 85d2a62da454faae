//! What a process has used, as Linux reports it.

use std::{fs, time::Duration};

use anyhow::Context;

const NEEDS: &str = "the benchmark needs Linux's /proc";

/// The time that its living threads have run.
pub(crate) fn cpu(process: u32) -> anyhow::Result<Duration> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).context(NEEDS)?;
    let nanoseconds = threads.filter_map(|thread| {
        fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?.split(' ').next()?.parse::<u64>().ok()
    });
    Ok(Duration::from_nanos(nanoseconds.sum()))
}

/// Its greatest resident size so far.
pub(crate) fn peak_memory(process: u32) -> anyhow::Result<String> {
    size(process, "VmHWM:")
}

/// Its resident size.
pub(crate) fn memory(process: u32) -> anyhow::Result<String> {
    size(process, "VmRSS:")
}

fn size(process: u32, field: &str) -> anyhow::Result<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).context(NEEDS)?;
    let found = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok());
    let kibibytes: u32 = found.context(NEEDS)?;
    Ok(format!("{:.1} MiB", f64::from(kibibytes) / 1024.0))
}

pub(crate) fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times.get(times.len() / 2).copied().unwrap_or_default()
}
