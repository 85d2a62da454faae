//! How far each watch through the proxy has come.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use http::{Uri, header::ACCEPT};
use kube::Client;
use serde::Deserialize;

/// An open watch, and the version up to which the proxy has passed its events on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    /// The URI of the same objects as a list, ready for one more parameter.
    list: String,
    version: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Item {
    metadata: Metadata,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    resource_version: String,
}

impl Position {
    /// Where a call starts, if it is a watch that fills a cache.
    pub(crate) fn of(uri: &Uri) -> Option<Self> {
        if ["/leases", "/customresourcedefinitions"].iter().any(|other| uri.path().ends_with(other)) {
            return None;
        }
        let parameters = || uri.query().unwrap_or_default().split('&');
        parameters().find(|parameter| *parameter == "watch=true")?;
        let version = parameters().find_map(|parameter| parameter.strip_prefix("resourceVersion="))?.into();
        let selectors: Vec<_> = parameters().filter(|parameter| parameter.contains("Selector=")).collect();
        Some(Self { list: format!("{}?{}", uri.path(), selectors.join("&")), version })
    }

    /// Notes one line of the watch.
    pub(crate) fn advance(&mut self, line: &[u8]) {
        #[derive(Deserialize)]
        struct Event {
            object: Item,
        }
        if let Ok(Event { object }) = serde_json::from_slice(line) {
            self.version = object.metadata.resource_version;
        }
    }

    /// Fails if the objects have changed since this position.
    pub(crate) async fn is_current(&self, client: &Client) -> anyhow::Result<()> {
        #[derive(Deserialize)]
        struct List {
            items: Option<BTreeSet<Item>>,
        }
        let list = async |uri: String| {
            let request = http::Request::get(uri)
                .header(ACCEPT, "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
                .body(Vec::new())?;
            client.request::<List>(request).await.map(|list| list.items.unwrap_or_default()).context("cannot list")
        };
        let then = format!("{}&resourceVersion={}&resourceVersionMatch=Exact", self.list, self.version);
        ensure!(list(then).await? == list(self.list.clone()).await?, "the watch of {} lags", self.list);
        Ok(())
    }
}
