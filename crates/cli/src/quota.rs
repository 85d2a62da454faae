//! `statute quota`.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::{Context, anyhow};
use clap::Args;
use comfy_table::{Table, presets};
use futures::{StreamExt, TryStreamExt, stream};
use http::{Request, Uri};
use jiff::SignedDuration;
use kube::Config;
use serde::Serialize;
use statute_limits::{LimitKind, Quotas, Usage};
use statute_policy::read_policy;
use statute_ratelimit::RateLimitPolicy;
use statute_status::Mode;
use statute_tokenratelimit::TokenRateLimitPolicy;

use crate::{
    effect::Name,
    input::{Input, Reach},
    judge::Judgement,
    kinds::POLICY_TYPES,
    output::{Format, plain},
};

const DEADLINE: Duration = Duration::from_secs(10);
const AT_ONCE: usize = 8;
const FORWARD: &str = "kubectl port-forward -n kuadrant-system service/limitador-limitador 8080";

/// Show from Limitador who has used how much of each limit, and when it resets
#[derive(Args)]
#[command(after_help = format!("\
Examples:
  {FORWARD} &
  statute quota -n shop
  statute quota -A --exhausted -o json"))]
pub(crate) struct Quota {
    /// Limitador's HTTP API
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:8080")]
    limitador: Uri,

    /// Show only those who have nothing left. Under a monitor policy, they would be denied
    #[arg(long)]
    exhausted: bool,

    /// The format
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    input: Input,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    policy: Name,
    limit: &'a str,
    route: Option<&'a str>,
    unit: &'static str,
    window_seconds: u64,
    used: Reverse<u64>,
    counters: BTreeMap<&'a str, String>,
    allowed: u64,
    mode: Mode,
    resets_in_seconds: u64,
}

impl Quota {
    pub(crate) fn run(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.limitador.scheme().is_some(), "--limitador must be a URL, such as http://127.0.0.1:8080");
        let loaded = self.input.load(Reach::Whole)?;
        let judgement = loaded.judge(false)?;
        let kinds = [
            ("requests", quotas::<RateLimitPolicy>(&judgement)),
            ("tokens", quotas::<TokenRateLimitPolicy>(&judgement)),
        ];
        let paths =
            kinds.iter().flat_map(|(_, (_, quotas))| quotas.paths(|namespace| loaded.shows(namespace))).collect();
        let failed = || format!("cannot read Limitador at {}", self.limitador);
        let answers =
            self.fetch(paths).map_err(|error| anyhow!("{} ({}); try {FORWARD}", failed(), error.root_cause()))?;
        let mut rows = Vec::new();
        for (answer, (unit, (kind, quotas))) in
            answers.iter().flat_map(|answer| kinds.iter().map(move |kind| (answer, kind)))
        {
            let usage = quotas.usage(answer).map_err(|error| anyhow!("{}: {error}", failed()))?;
            rows.extend(usage.into_iter().map(|usage| Row::new(usage, kind, unit)));
        }
        let route_namespace =
            |row: &Row<'_>| row.route.and_then(|route| route.split('/').next()).is_some_and(|own| loaded.shows(own));
        rows.retain(|row| loaded.shows(&row.policy.key.namespace) || route_namespace(row));
        rows.retain(|row| !self.exhausted || row.used.0 >= row.allowed);
        rows.sort();
        // Limitador can list a counter twice.
        rows.dedup_by(|one, other| Row::identity(one) == Row::identity(other));
        self.output.print(&rows, || table(&rows)).map(drop)
    }

    /// The client has none of the cluster's credentials.
    fn fetch(&self, paths: BTreeSet<String>) -> anyhow::Result<Vec<String>> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let client = &statute_client::client(&Config::new(self.limitador.clone()))?;
            let get = async |path| {
                let answer = tokio::time::timeout(DEADLINE, client.request_text(Request::get(path).body(Vec::new())?));
                anyhow::Ok(answer.await.ok().context("it does not answer")??)
            };
            stream::iter(paths).map(get).buffered(AT_ONCE).try_collect().await
        })
    }
}

fn quotas<K: LimitKind>(judgement: &Judgement<'_>) -> (&'static str, Quotas) {
    let stored = judgement.store.all(K::RESOURCE.kind);
    let policies = stored.map(|record| read_policy::<K>(record.meta.clone(), &record.json).into());
    (K::RESOURCE.kind, Quotas::new::<K>(&judgement.topology, policies.collect()))
}

impl<'a> Row<'a> {
    fn new(usage: Usage<'a>, kind: &str, unit: &'static str) -> Self {
        let Usage { policy, limit, route, counters, used, allowed, window_seconds, resets_in_seconds, .. } = usage;
        let (policy, mode, used) = (Name::of(kind, policy, &POLICY_TYPES), policy.mode, Reverse(used));
        Self { policy, limit, route, unit, window_seconds, used, counters, allowed, mode, resets_in_seconds }
    }

    fn identity(&self) -> (&Name, &str, Option<&'a str>, &str, u64, &BTreeMap<&'a str, String>) {
        (&self.policy, self.limit, self.route, self.unit, self.window_seconds, &self.counters)
    }
}

fn table(rows: &[Row<'_>]) -> String {
    if rows.is_empty() {
        return "Limitador has no such counter.\n".into();
    }
    let length = |seconds: u64| format!("{:#}", SignedDuration::from_secs(seconds.cast_signed()));
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["POLICY", "LIMIT", "ROUTE", "WHO", "USED", "PER", "RESETS IN"]);
    for row in rows {
        let who = row.counters.values().cloned().reduce(|all, value| format!("{all}, {value}"));
        let cells = [
            format!("{}{}", row.policy, if row.mode == Mode::Monitor { " (monitor)" } else { "" }),
            row.limit.into(),
            row.route.unwrap_or("all").into(),
            who.unwrap_or_else(|| "everyone".into()),
            format!("{} of {} {}", row.used.0, row.allowed, row.unit),
            length(row.window_seconds),
            length(row.resets_in_seconds),
        ];
        table.add_row(cells.map(|cell| plain(&cell)));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt() + "\n"
}
