//! Reads a live cluster, and follows it.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::{Context, anyhow, bail};
use futures::{
    StreamExt,
    stream::{self, BoxStream, SelectAll},
};
use kube::{
    Api, Client, Config, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, ObjectList, TypeMeta},
    config::{KubeConfigOptions, Kubeconfig},
    runtime::watcher::{self, Event},
};
use serde_json::{Value, json};
use statute_object::{Body, Key, Resource};
use statute_topology::ListenerSet;
use tokio::{runtime::Runtime, time};

use crate::{
    Manifest,
    input::{Input, Loaded, Reach},
    kinds::POLICY_TYPES,
    resources,
};

const DEADLINE: Duration = Duration::from_secs(30);
/// How long the first change of a burst waits for the others.
const GATHER: Duration = Duration::from_millis(200);

const LOOK_AGAIN: Duration = Duration::from_secs(5);

type WatchEvent = (Resource, watcher::Result<Event<DynamicObject>>);

pub(crate) struct Cluster {
    runtime: Runtime,
    cache: ClusterCache,
    namespace: String,
    is_narrowed: bool,
}

struct ClusterCache {
    server: String,
    client: Client,
    events: SelectAll<BoxStream<'static, WatchEvent>>,
    objects: BTreeMap<Resource, BTreeMap<Key, Value>>,
    listing: BTreeSet<Resource>,
    absent: BTreeSet<Resource>,
    follows: bool,
    reach: Reach,
    /// The namespace to list where the whole cluster is forbidden.
    fallback: Option<String>,
    /// The types that are listed only there, and those that cannot be listed at all.
    narrowed: BTreeSet<Resource>,
    forbidden: BTreeSet<Resource>,
}

async fn configure(input: &Input) -> anyhow::Result<Config> {
    let options = KubeConfigOptions { context: input.context.clone(), ..KubeConfigOptions::default() };
    Ok(match (&input.kubeconfig, &input.context) {
        (Some(path), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
        (None, Some(_)) => Config::from_kubeconfig(&options).await?,
        (None, None) => match Kubeconfig::read() {
            Ok(kubeconfig) => Config::from_custom_kubeconfig(kubeconfig, &options).await?,
            Err(error) => Config::incluster()
                .map_err(|_| anyhow!("found no cluster ({error}): set KUBECONFIG, or give files with -f"))?,
        },
    })
}

fn api_resource(Resource { group, version, kind, plural }: Resource) -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural)
}

/// As a manifest would have it. The items of a list lack their type.
fn manifest(mut object: DynamicObject, resource: Resource) -> Value {
    object.metadata.managed_fields = None;
    object.types = Some(TypeMeta { api_version: resource.api_version(), kind: resource.kind.into() });
    json!(object)
}

/// Lists a type, and if asked to, goes on to watch it. One that is not installed is looked for again now and then.
fn watch(client: &Client, resource: Resource, namespace: Option<&str>, follow: bool) -> BoxStream<'static, WatchEvent> {
    let (client, r#type) = (client.clone(), api_resource(resource));
    let api = match namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &r#type),
        None => Api::all_with(client, &r#type),
    };
    let events = watcher::watcher(api, watcher::Config::default()).boxed();
    let paced = stream::unfold((Some(events), false), move |(events, is_done)| async move {
        let mut events = events?;
        if is_done && !follow {
            return None;
        }
        let event = events.next().await?;
        if is_done && matches!(event, Ok(Event::Init)) {
            time::sleep(LOOK_AGAIN).await;
        }
        let is_done = matches!(event, Ok(Event::InitDone) | Err(watcher::Error::InitialListFailed(_)));
        let is_forbidden =
            matches!(&event, Err(watcher::Error::InitialListFailed(kube::Error::Api(status))) if status.is_forbidden());
        Some(((resource, event), ((!is_forbidden).then_some(events), is_done)))
    });
    paced.boxed()
}

impl Cluster {
    pub(crate) fn connect(input: &Input, reach: Reach, follow: bool) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let config = runtime.block_on(configure(input))?;
        let (server, namespace) =
            (config.cluster_url.to_string(), input.namespace.clone().unwrap_or(config.default_namespace.clone()));
        let client = runtime.block_on(async { statute_client::client(&config) })?;
        let filters = reach.has_filters().then(resources::filters).into_iter().flatten();
        let listing: BTreeSet<_> = resources::with_policies(&POLICY_TYPES).chain(filters).collect();
        let events = stream::select_all(listing.iter().map(|resource| watch(&client, *resource, None, follow)));
        let cache = ClusterCache {
            server,
            client,
            events,
            objects: [].into(),
            listing,
            absent: [].into(),
            follows: follow,
            reach,
            fallback: (reach == Reach::Permitted && !input.all_namespaces).then(|| namespace.clone()),
            narrowed: [].into(),
            forbidden: [].into(),
        };
        Ok(Self { runtime, cache, namespace, is_narrowed: !input.all_namespaces })
    }

    /// The cluster once it has been listed, and at each later call, once it has changed.
    pub(crate) fn next(&mut self) -> anyhow::Result<Loaded> {
        self.runtime.block_on(self.cache.advance())?;
        let objects = self.cache.objects.values().flat_map(BTreeMap::values);
        let manifests = objects.cloned().map(Manifest::live).collect();
        let (namespace, is_narrowed, unseen) = (self.namespace.clone(), self.is_narrowed, self.cache.unseen()?);
        Ok(Loaded { manifests, namespace, is_narrowed, is_live: true, reach: self.cache.reach, unseen })
    }

    /// The objects of any type in all namespaces, or only those of one name. A type that is not installed has none.
    pub(crate) fn list(&self, resource: Resource, name: Option<&str>) -> anyhow::Result<Vec<Value>> {
        let parameters =
            ListParams { field_selector: name.map(|name| format!("metadata.name={name}")), ..ListParams::default() };
        let found = self.listed(resource, self.api(resource).list(&parameters))?;
        Ok(found.into_iter().map(|object| manifest(object, resource)).collect())
    }

    /// Only their names.
    pub(crate) fn names(&self, resource: Resource) -> anyhow::Result<Vec<String>> {
        let found = self.listed(resource, self.api(resource).list_metadata(&ListParams::default()))?;
        Ok(found.iter().map(ResourceExt::name_any).collect())
    }

    fn api(&self, resource: Resource) -> Api<DynamicObject> {
        Api::all_with(self.cache.client.clone(), &api_resource(resource))
    }

    fn listed<T: Clone>(
        &self,
        resource: Resource,
        list: impl Future<Output = kube::Result<ObjectList<T>>>,
    ) -> anyhow::Result<Vec<T>> {
        let answer = self.runtime.block_on(async { time::timeout(DEADLINE, list).await });
        match answer.map_err(|_| anyhow!("{} does not answer", self.cache.server))? {
            Ok(list) => Ok(list.items),
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(Vec::new()),
            Err(error) => bail!("cannot read {}: {}", resource.plural, anyhow!(error).root_cause()),
        }
    }
}

impl ClusterCache {
    /// What could not be read. ListenerSets are optional, and so is the right to list them.
    fn unseen(&self) -> anyhow::Result<Vec<String>> {
        let namespace = self.fallback.as_deref().unwrap_or_default();
        anyhow::ensure!(
            !POLICY_TYPES.iter().all(|policies| self.forbidden.contains(policies)),
            "you may list no kind of policy, in all namespaces or in {namespace}"
        );
        if self.narrowed.iter().all(|resource| *resource == ListenerSet::RESOURCE) {
            return Ok(Vec::new());
        }
        let names = |types: &BTreeSet<Resource>| types.iter().map(|one| one.plural).collect::<Vec<_>>().join(", ");
        let groups = [
            (&self.narrowed - &self.forbidden, format!("outside {namespace}")),
            (self.forbidden.clone(), "at all".into()),
        ];
        Ok(groups
            .iter()
            .filter(|(types, _)| !types.is_empty())
            .map(|(types, place)| format!("{} {place}", names(types)))
            .collect())
    }

    async fn advance(&mut self) -> anyhow::Result<()> {
        if self.listing.is_empty() {
            while !self.step().await? {}
            let until = time::Instant::now() + GATHER;
            while time::timeout_at(until, self.step()).await.ok().transpose()?.is_some() {}
        }
        let mut deadline = time::Instant::now() + DEADLINE;
        while !self.listing.is_empty() {
            let step = time::timeout_at(deadline, self.step()).await;
            if step.map_err(|_| anyhow!("{} does not answer", self.server))?? {
                deadline = time::Instant::now() + DEADLINE;
            }
        }
        time::timeout(DEADLINE, self.confirm_absences())
            .await
            .map_err(|_| anyhow!("{} does not answer", self.server))?
    }

    /// A type that is not found in our version may have objects in another.
    async fn confirm_absences(&self) -> anyhow::Result<()> {
        let groups = if self.absent.is_empty() { Vec::new() } else { self.client.list_api_groups().await?.groups };
        for resource in &self.absent {
            let versions = groups.iter().filter(|group| group.name == resource.group).flat_map(|group| &group.versions);
            for other in versions.filter(|other| other.version != resource.version) {
                let served = self.client.list_api_group_resources(&other.group_version).await?.resources;
                anyhow::ensure!(
                    served.iter().all(|found| found.name != resource.plural),
                    "cannot read {}: the cluster serves them as {}, and not as {}",
                    resource.plural,
                    other.version,
                    resource.version
                );
            }
        }
        Ok(())
    }

    /// Takes in one event, and returns whether it changed anything.
    async fn step(&mut self) -> anyhow::Result<bool> {
        let (resource, event) = self.events.next().await.context("the watches have ended")?;
        let objects = self.objects.entry(resource).or_default();
        let key = |object: &DynamicObject| Key::new(object.namespace().unwrap_or_default(), object.name_any());
        match event {
            Ok(Event::Init) if self.absent.contains(&resource) => return Ok(false),
            Ok(Event::Init) => {
                objects.clear();
                self.listing.insert(resource);
            }
            Ok(Event::InitDone) => drop((self.listing.remove(&resource), self.absent.remove(&resource))),
            Ok(Event::Delete(object)) => drop(objects.remove(&key(&object))),
            Ok(Event::Apply(object) | Event::InitApply(object)) => {
                objects.insert(key(&object), manifest(object, resource));
            }
            Err(watcher::Error::InitialListFailed(kube::Error::Api(status)))
                if status.is_forbidden() && self.fallback.is_some() =>
            {
                if self.narrowed.insert(resource) && !resources::CLUSTER_SCOPED.contains(&resource) {
                    self.events.push(watch(&self.client, resource, self.fallback.as_deref(), self.follows));
                } else {
                    self.forbidden.insert(resource);
                    self.listing.remove(&resource);
                }
            }
            // A kind that is not installed has no objects. ListenerSets and filters are optional, and so is the right to list them.
            Err(watcher::Error::InitialListFailed(kube::Error::Api(status)))
                if (status.is_not_found() && !resource.group.is_empty())
                    || (status.is_forbidden()
                        && (resource == ListenerSet::RESOURCE || resources::filters().contains(&resource))
                        && self.reach != Reach::WithFilters) =>
            {
                self.listing.remove(&resource);
                return Ok(self.absent.insert(resource));
            }
            Err(watcher::Error::WatchError(status)) if status.code == 410 => return Ok(false),
            Err(
                watcher::Error::InitialListFailed(kube::Error::Api(status))
                | watcher::Error::WatchStartFailed(kube::Error::Api(status)),
            ) => {
                bail!(
                    "cannot read {} in all namespaces, and without them the answer could be wrong: {}",
                    resource.plural,
                    status.message
                )
            }
            Err(error) => bail!("cannot reach {}: {}", self.server, anyhow!(error).root_cause()),
        }
        Ok(true)
    }
}
