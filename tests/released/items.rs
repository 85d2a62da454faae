//! Every public item of the last release, by its path: each function with its types, each struct with its fields, and each
//! enum with all of its variants. It is only compiled.
#![allow(dead_code, unused, clippy::all, clippy::pedantic, reason = "it is a list, and never runs")]

#[rustfmt::skip]
mod auth {
    use std::{collections::BTreeMap, sync::Arc};

    use serde_json::Value;
    use statute_auth::{AuthController, AuthPolicy, AuthRule, AuthSpec, Role, judge};
    use statute_dataplane::{filter::Exports, tiers::SharedMap};
    use statute_object::{Digest, Key, Objects};
    use statute_runtime::Policies;
    use statute_status::Verdicts;
    use statute_topology::Topology;

    fn call_judge(a: &Topology, b: Policies<AuthPolicy>, c: &Objects<SharedMap>) { let _: (Verdicts<AuthRule>, BTreeMap<Key, Arc<Exports>>) = judge(a, b, c); }
    fn auth_rule_role(a: &AuthRule) { let _: Option<Role> = AuthRule::role(a); }
    fn auth_rule_condition(a: &AuthRule) { let _: Option<Digest> = AuthRule::condition(a); }
    fn auth_rule_manifest(a: &AuthRule) { let _: Value = AuthRule::manifest(a); }
    fn role_variants(a: Role) { let (Role::Condition | Role::Authentication | Role::Anonymous | Role::Authorization) = a; }
}

#[rustfmt::skip]
mod cli {
    use std::{path::PathBuf, process::ExitCode};

    use serde_json::Value;
    use statute::{InputError, Judged, Manifest, POLICIES, judge, main, parse, read, table};
    use statute_object::Key;
    use statute_status::PolicyStatus;

    fn call_judge<'a>(a: &'a [Manifest], b: &str) { let _: Result<Vec<Judged<'a>>, InputError> = judge(a, b); }
    fn judged_fields<'a>(Judged { kind, key, manifest, status }: Judged<'a>) { let _: (&'static str, Key, &'a Manifest, PolicyStatus,) = (kind, key, manifest, status,); }
    fn call_main() { let _: ExitCode = main(); }
    fn manifest_text(a: &Manifest, b: &str) { let _: &str = Manifest::text(a, b); }
    fn manifest_fields(Manifest { object, .. }: Manifest) { let _: (Value,) = (object,); }
    fn call_read(a: &[PathBuf]) { let _: Result<Vec<Manifest>, InputError> = read(a); }
    fn call_parse(a: &str, b: String) { let _: Result<Vec<Manifest>, InputError> = parse(a, b); }
    fn call_table(a: &[Judged<'_>]) { let _: String = table(a); }
}

#[rustfmt::skip]
mod dataplane {
    use statute_dataplane::Deployment;
    use statute_object::{Key, Object};
    use statute_status::Gap;

    fn deployment_awaited(a: &Key, b: Option<&Object<Deployment>>) { let _: Option<Gap> = Deployment::awaited(a, b); }
}

#[rustfmt::skip]
mod dataplane_api {
    use statute_dataplane::api::{ByName, Credentials, Field, Prefixed, Strategy, When};
    use statute_status::{Invalid, MergeStrategy};

    fn strategy_of_defaults(a: Strategy) { let _: MergeStrategy = Strategy::of_defaults(a); }
    fn strategy_of_overrides(a: Strategy) { let _: MergeStrategy = Strategy::of_overrides(a); }
    fn field_root(a: &str) { let _: Field = Field::root(a); }
    fn field_child(a: &Field, b: &str) { let _: Field = Field::child(a, b); }
    fn field_item(a: &Field, b: usize) { let _: Field = Field::item(a, b); }
    fn field_invalid(a: &Field, b: impl Into<String>) { let _: Invalid = Field::invalid(a, b); }
    fn credentials_fields(Credentials { authorization_header, custom_header, query_string, cookie }: Credentials) { let _: (Option<Prefixed>, Option<ByName>, Option<ByName>, Option<ByName>,) = (authorization_header, custom_header, query_string, cookie,); }
    fn prefixed_fields(Prefixed { prefix }: Prefixed) { let _: (Option<String>,) = (prefix,); }
    fn by_name_fields(ByName { name }: ByName) { let _: (String,) = (name,); }
    fn strategy_variants(a: Strategy) { let (Strategy::Atomic | Strategy::Merge) = a; }
    fn when_fields(When { predicate }: When) { let _: (String,) = (predicate,); }
}

#[rustfmt::skip]
mod dataplane_cel {
    use std::collections::BTreeSet;

    use statute_dataplane::cel::{Budget, CelError, Expression, MAX_DEPTH, MAX_LENGTH, Yields, check_for_authorino,
        quote};

    fn call_check_for_authorino(a: &str, b: Yields) { let _: Result<(), CelError> = check_for_authorino(a, b); }
    fn call_quote(a: &str) { let _: String = quote(a); }
    fn budget_check<T>(a: &mut Budget, b: &str, c: impl FnOnce(&str) -> Result<T, CelError>) { let _: Result<T, String> = Budget::check::<T>(a, b, c); }
    fn expression_predicate(a: &str) { let _: Result<Expression, CelError> = Expression::predicate(a); }
    fn expression_before_auth(a: &str) { let _: Result<Expression, CelError> = Expression::before_auth(a); }
    fn expression_counter(a: &str) { let _: Result<Expression, CelError> = Expression::counter(a); }
    fn expression_text(a: &Expression) { let _: &str = Expression::text(a); }
    fn expression_code(a: &Expression) { let _: &str = Expression::code(a); }
    fn expression_reads_auth(a: &Expression) { let _: bool = Expression::reads_auth(a); }
    fn expression_needs(a: &Expression) { let _: &BTreeSet<String> = Expression::needs(a); }
    fn yields_variants(a: Yields) { let (Yields::Bool | Yields::String | Yields::Anything) = a; }
}

#[rustfmt::skip]
mod dataplane_filter {
    use std::{collections::{BTreeMap, BTreeSet}, sync::Arc};

    use statute_dataplane::filter::{Action, ActionSet, Backend, Call, Composed, ConditionalData, Config, Contribution,
        Datum, Entry, Exported, Exports, FilterCaches, Filters, Fragment, InUse, Layout, Predicate, Present, Provider,
        ProviderFlags, Record, Request, RouteRuleConditions, Router, Row, Service, Settings, Source, SwitchedOff, Table,
        Typed, compose, inexpressible, rows_of_listener, rows_of_rule};
    use statute_object::Pass;
    use statute_runtime::{Flags, Watches};
    use statute_status::{Gap, Obstacle, Scope, Target};
    use statute_topology::{Attachment, Hostname, Listener, RouteRule, Site, Topology};

    fn service_source(a: Service) { let _: Source = Service::source(a); }
    fn service_is_monitor(a: Service) { let _: bool = Service::is_monitor(a); }
    fn call_new(a: Service, b: Arc<str>) { let _: Call = Call::new(a, b); }
    fn action_unavailable() { let _: Action = Action::unavailable(); }
    fn action_call(a: &Action) { let _: Option<&Call> = Action::call(a); }
    fn action_variants(a: Action) { let (Action::Call(_) | Action::Typed(_)) = a; }
    fn typed_variants(a: Typed) { let (Typed::Deny { predicate: _, terminal: _, deny_with: _ } | Typed::Grpc { predicate: _, terminal: _, var: _, service: _, message_builder: _, on_reply: _, after_auth: _ }) = a; }
    fn call_fields(Call { service, scope, predicates, conditional_data, after_auth, sources }: Call) { let _: (Service, Arc<str>, Vec<String>, Box<[ConditionalData]>, bool, Vec<String>,) = (service, scope, predicates, conditional_data, after_auth, sources,); }
    fn conditional_data_fields(ConditionalData { predicates, data }: ConditionalData) { let _: (Vec<String>, Box<[Datum]>,) = (predicates, data,); }
    fn datum_fields(Datum { expression }: Datum) { let _: (Entry,) = (expression,); }
    fn entry_fields(Entry { key, value }: Entry) { let _: (String, String,) = (key, value,); }
    fn service_variants(a: Service) { let (Service::Auth | Service::RateLimit | Service::Check | Service::Report | Service::AuthMonitor | Service::RateLimitMonitor | Service::CheckMonitor | Service::ReportMonitor) = a; }
    fn call_compose(a: &BTreeMap<Source, &Fragment>, b: Option<&(u64, Settings)>, c: Option<Present<'_>>) { let _: Composed = compose(a, b, c); }
    fn record_fields(Record { composer, sequences, settings, shed, doubtful, digest }: Record) { let _: (u32, BTreeMap<Source, u64>, Option<(u64, Settings)>, usize, BTreeSet<Source>, String,) = (composer, sequences, settings, shed, doubtful, digest,); }
    fn present_fields<'a>(Present { record, config, intact }: Present<'a>) { let _: (&'a Record, Option<&'a Config>, bool,) = (record, config, intact,); }
    fn composed_variants(a: Composed) { let (Composed::Current | Composed::Stuck(_) | Composed::Empty | Composed::New(_, _)) = a; }
    fn config_new(a: &Table, b: &Settings) { let _: Config = Config::new(a, b); }
    fn config_actions(a: &Config) { let _ = Config::actions(a); }
    fn config_budget() { let _ = Config::BUDGET; }
    fn config_fields(Config { action_sets, .. }: Config) { let _: (Vec<ActionSet>,) = (action_sets,); }
    fn action_set_fields(ActionSet { route_rule_conditions, actions, .. }: ActionSet) { let _: (RouteRuleConditions, Arc<[Action]>,) = (route_rule_conditions, actions,); }
    fn route_rule_conditions_fields(RouteRuleConditions { hostnames, predicates }: RouteRuleConditions) { let _: (Vec<Hostname>, Arc<[Predicate]>,) = (hostnames, predicates,); }
    fn exports_at(a: &Exports, b: &Scope) { let _: Option<&Exported> = Exports::at(a, b); }
    fn exports_set(a: &mut Exports, b: &Scope, c: Option<Exported>) { let _ = Exports::set(a, b, c); }
    fn exported_fields(Exported { config, paths, tiers }: Exported) { let _: (Option<Arc<str>>, Vec<String>, Vec<String>,) = (config, paths, tiers,); }
    fn fragment_new(a: u64, b: Option<Backend>, c: Arc<Table>) { let _: Fragment = Fragment::new(a, b, c); }
    fn fragment_parse(a: &str) { let _: Option<Fragment> = Fragment::parse(a); }
    fn fragment_budget() { let _ = Fragment::BUDGET; }
    fn source_variants(a: Source) { let (Source::Auth | Source::RateLimit | Source::TokenRateLimit) = a; }
    fn backend_fields(Backend { host, port }: Backend) { let _: (String, u16,) = (host, port,); }
    fn fragment_fields(Fragment { sequence, backend, table, exports, .. }: Fragment) { let _: (u64, Option<Backend>, Arc<Table>, Arc<Exports>,) = (sequence, backend, table, exports,); }
    fn in_use_has_scope(a: &InUse, b: &str) { let _: bool = InUse::has_scope(a, b); }
    fn predicate_variants(a: Predicate) { let (Predicate::Port(_) | Predicate::Method(_) | Predicate::Path(_) | Predicate::Prefix(_) | Predicate::Header(_, _) | Predicate::Other(_)) = a; }
    fn provider_variants(a: Provider) { let (Provider::Istio | Provider::EnvoyGateway) = a; }
    fn filter_caches_watch(a: ProviderFlags, b: &Flags, c: &mut Watches) { let _: FilterCaches = FilterCaches::watch(a, b, c); }
    fn filter_caches_objects_to_retiring(a: &FilterCaches, b: &Topology) { let _: Option<String> = FilterCaches::objects_to_retiring(a, b); }
    fn filter_caches_as_seen_by(a: &FilterCaches, b: Source) { let _: Filters<'_> = FilterCaches::as_seen_by(a, b); }
    fn filters_provider(a: &Filters<'_>, b: &Site) { let _: Result<Provider, Arc<Obstacle>> = <Filters<'_>>::provider(a, b); }
    fn filters_switched_off(a: &Filters<'_>, b: &Site) { let _: Option<SwitchedOff> = <Filters<'_>>::switched_off(a, b); }
    fn filters_order(a: &Filters<'_>, b: &Site) { let _: Provider = <Filters<'_>>::order(a, b); }
    fn filters_told(a: &Filters<'_>, b: &Site) { let _: Arc<Table> = <Filters<'_>>::told(a, b); }
    fn filters_lags(a: &Filters<'_>, b: &Site) { let _: bool = <Filters<'_>>::lags(a, b); }
    fn filters_exports(a: &Filters<'_>, b: &Site) { let _: Arc<Exports> = <Filters<'_>>::exports(a, b); }
    fn filters_is_kuadrants(a: &Filters<'_>, b: &Site) { let _: bool = <Filters<'_>>::is_kuadrants(a, b); }
    fn filters_monitors_shed(a: &Filters<'_>, b: &Site) { let _: Option<Gap> = <Filters<'_>>::monitors_shed(a, b); }
    fn filters_in_use(a: &Filters<'_>, b: &Topology) { let _: InUse = <Filters<'_>>::in_use(a, b); }
    fn filters_program(a: &Filters<'_>, b: &Site, c: Option<Contribution>, d: &mut Pass<'_>) { let _: Option<Gap> = <Filters<'_>>::program(a, b, c, d); }
    fn filters_sweep(a: &Filters<'_>, b: &Topology, c: &mut Pass<'_>) { let _ = <Filters<'_>>::sweep(a, b, c); }
    fn contribution_fields(Contribution { table, backend, exports }: Contribution) { let _: (Arc<Table>, Option<Backend>, Arc<Exports>,) = (table, backend, exports,); }
    fn router_new<'a>(a: &'a Site) { let _: Router<'a> = <Router<'a>>::new(a); }
    fn router_scope<'a>(a: &mut Router<'a>, b: &Request) { let _: Option<Scope> = <Router<'a>>::scope(a, b); }
    fn request_fields(Request { method, host, path, url_path, query, headers, port, is_https }: Request) { let _: (String, Hostname, String, String, String, BTreeMap<String, String>, u16, bool,) = (method, host, path, url_path, query, headers, port, is_https,); }
    fn call_inexpressible(a: &RouteRule) { let _: Option<Arc<Obstacle>> = inexpressible(a); }
    fn call_rows_of_rule<'a>(a: &'a Table, b: &Site, c: Provider, d: &Attachment, e: &RouteRule) { let _: Vec<&'a Row> = rows_of_rule(a, b, c, d, e); }
    fn call_rows_of_listener<'a>(a: &'a Table, b: &Site, c: Provider, d: &Listener) { let _: Vec<&'a Row> = rows_of_listener(a, b, c, d); }
    fn layout_table(a: Layout<'_>, b: Option<&Table>, c: &BTreeSet<Target>) { let _: Table = <Layout<'_>>::table(a, b, c); }
    fn layout_fields<'a>(Layout { site, provider, rules, listeners }: Layout<'a>) { let _: (&'a Site, Provider, Vec<Arc<[Action]>>, Vec<(&'a Listener, Arc<[Action]>)>,) = (site, provider, rules, listeners,); }
    fn switched_off_obstacle(a: &SwitchedOff, b: &Attachment) { let _: Option<Arc<Obstacle>> = SwitchedOff::obstacle(a, b); }
    fn table_is_empty(a: &Table) { let _: bool = Table::is_empty(a); }
    fn table_actions(a: &Table) { let _ = Table::actions(a); }
    fn table_calls(a: &Table) { let _ = Table::calls(a); }
    fn table_guarded(a: Table) { let _: Table = Table::guarded(a); }
    fn table_rows(a: &Table, b: &Hostname) { let _: &[Row] = Table::rows(a, b); }
    fn table_and(a: &Table, b: &Table) { let _: Table = Table::and(a, b); }
    fn row_fields(Row { when, actions, route }: Row) { let _: (Arc<[Predicate]>, Arc<[Action]>, Option<Arc<str>>,) = (when, actions, route,); }
}

#[rustfmt::skip]
mod dataplane_limits {
    use std::{collections::BTreeMap, sync::Arc, time::Duration};

    use statute_dataplane::{filter::{Action, Exports, Source}, limits::{Assessment, Circumstances, Counter, Limit,
        LimitCaches, LimitController, LimitEntry, LimitFlags, LimitKind, LimitRule, LimitSpec, Rate, identifier, judge,
        read}};
    use statute_object::Key;
    use statute_runtime::Reading;
    use statute_status::{Policy, Roster, Verdicts};
    use statute_topology::{Site, Topology};

    fn counter_fields(Counter { expression }: Counter) { let _: (String,) = (expression,); }
    fn rate_fields(Rate { limit, window }: Rate) { let _: (i64, String,) = (limit, window,); }
    fn call_judge(a: Source, b: &Topology, c: Vec<Arc<Policy<LimitRule>>>, d: &BTreeMap<Key, Arc<Exports>>) { let _: Verdicts<LimitRule> = judge(a, b, c, d); }
    fn circumstances_new(a: Source, b: &Arc<Site>, c: &Roster<LimitRule>, d: Option<Arc<Exports>>) { let _: Circumstances = Circumstances::new(a, b, c, d); }
    fn assessment_new(a: &Circumstances, b: &Roster<LimitRule>) { let _: Assessment = Assessment::new(a, b); }
    fn assessment_entries(a: &Assessment) { let _ = Assessment::entries(a); }
    fn assessment_actions(a: &Assessment) { let _: Vec<Arc<[Action]>> = Assessment::actions(a); }
    fn call_identifier(a: &str, b: &Key, c: &str) { let _: String = identifier(a, b, c); }
    fn limit_entry_fields(LimitEntry { namespace, conditions, seconds, variables, max_value, name, .. }: LimitEntry) { let _: (Arc<str>, Box<[String]>, i64, Box<[String]>, i64, Option<Arc<str>>,) = (namespace, conditions, seconds, variables, max_value, name,); }
    fn call_read(a: &str, b: &Key, c: &LimitSpec) { let _: Reading<LimitRule> = read(a, b, c); }
    fn limit_rule_reads_auth(a: &LimitRule) { let _: bool = LimitRule::reads_auth(a); }
    fn rate_window(a: &Rate) { let _: Result<Duration, String> = Rate::window(a); }
    fn limit_rule_variants(a: LimitRule) { let (LimitRule::When(_) | LimitRule::Limit(_)) = a; }
}

#[rustfmt::skip]
mod dataplane_tiers {
    use std::sync::Arc;

    use statute_dataplane::{filter::Exports, tiers::{AnswerMap, SharedMap, Tier, Tiers}};
    use statute_object::{Key, Meta, Objects, Write};
    use statute_status::{Policy, TargetRef};

    fn tiers_new<R>(a: &Policy<R>, b: Vec<TargetRef>, c: Vec<Tier>) { let _: Tiers = Tiers::new::<R>(a, b, c); }
    fn tiers_key(a: &Tiers) { let _: String = Tiers::key(a); }
    fn tiers_id(a: &Tiers) { let _: String = Tiers::id(a); }
    fn tiers_name(a: &Tiers) { let _: String = Tiers::name(a); }
    fn tiers_write(a: &Tiers, b: &str, c: &Objects<SharedMap>) { let _: Option<Write> = Tiers::write(a, b, c); }
    fn tiers_are_in(a: &Meta) { let _: bool = Tiers::are_in(a); }
    fn tiers_policies(a: &Objects<SharedMap>) { let _ = Tiers::policies(a); }
    fn answer_map_exports(a: &Objects<AnswerMap>, b: &str, c: &Key) { let _: Option<Arc<Exports>> = AnswerMap::exports(a, b, c); }
    fn tiers_fields(Tiers { tiers, .. }: Tiers) { let _: (Vec<Tier>,) = (tiers,); }
    fn tier_fields(Tier { name, predicate }: Tier) { let _: (String, String,) = (name, predicate,); }
}

#[rustfmt::skip]
mod devcluster {
    use std::{collections::BTreeMap, net::SocketAddr, path::{Path, PathBuf}, process::{Command, ExitStatus}};

    use anyhow::anyhow;
    use http::{Method, StatusCode};
    use kube::{Api, Client, api::DynamicObject};
    use serde_json::Value;
    use statute_devcluster::{Call, Cluster, Controller, Launch, Mood, Prometheus, Proxy, Signal, StandIns, Switch,
        build, eventually, http_get, render, tool, workspace};
    use statute_object::Resource;

    fn call_workspace() { let _: &'static Path = workspace(); }
    fn call_build(a: &[&str]) { let _: anyhow::Result<BTreeMap<String, PathBuf>> = build(a); }
    fn call_render(a: &str, b: &[&str]) { let _: anyhow::Result<Vec<Value>> = render(a, b); }
    async fn cluster_allows(a: &Cluster, b: &str, c: &Value) { let _: anyhow::Result<bool> = Cluster::allows(a, b, c).await; }
    async fn cluster_token(a: &Cluster, b: &str) { let _: anyhow::Result<String> = Cluster::token(a, b).await; }
    async fn cluster_start(a: &[&str]) { let _: anyhow::Result<Cluster> = Cluster::start(a).await; }
    fn cluster_start_controller_manager(a: &mut Cluster) { let _: anyhow::Result<()> = Cluster::start_controller_manager(a); }
    async fn cluster_install(a: &Cluster, b: &str) { let _: anyhow::Result<()> = Cluster::install(a, b).await; }
    async fn cluster_install_permissive(a: &Cluster, b: Resource) { let _: anyhow::Result<()> = Cluster::install_permissive(a, b).await; }
    fn cluster_client(a: &Cluster) { let _: Client = Cluster::client(a); }
    async fn cluster_restart_api_server(a: &mut Cluster) { let _: anyhow::Result<()> = Cluster::restart_api_server(a).await; }
    fn cluster_server_ids(a: &Cluster) { let _: Vec<u32> = Cluster::server_ids(a); }
    fn cluster_admin_token(a: &Cluster) { let _: &str = Cluster::admin_token(a); }
    fn cluster_kubeconfig(a: &Cluster) { let _: PathBuf = Cluster::kubeconfig(a); }
    fn cluster_folder(a: &Cluster) { let _: &Path = Cluster::folder(a); }
    fn cluster_api(a: &Cluster, b: &str, c: &str) { let _: anyhow::Result<Api<DynamicObject>> = Cluster::api(a, b, c); }
    async fn cluster_apply_yaml(a: &Cluster, b: &str) { let _: anyhow::Result<()> = Cluster::apply_yaml(a, b).await; }
    async fn cluster_apply(a: &Cluster, b: &Value) { let _: anyhow::Result<Value> = Cluster::apply(a, b).await; }
    async fn cluster_list(a: &Cluster, b: &str) { let _: anyhow::Result<Vec<Value>> = Cluster::list(a, b).await; }
    async fn call_http_get(a: SocketAddr, b: &str) { let _: anyhow::Result<(StatusCode, String)> = http_get(a, b).await; }
    async fn launch_new(a: &Cluster, b: Command, c: Option<&Proxy>) { let _: anyhow::Result<Launch> = Launch::new(a, b, c).await; }
    async fn launch_start(a: Launch) { let _: anyhow::Result<Controller> = Launch::start(a).await; }
    async fn controller_start(a: &Cluster, b: Command, c: Option<&Proxy>) { let _: anyhow::Result<Controller> = Controller::start(a, b, c).await; }
    fn controller_id(a: &Controller) { let _: u32 = Controller::id(a); }
    fn controller_address(a: &Controller) { let _: SocketAddr = Controller::address(a); }
    async fn controller_metrics(a: &Controller) { let _: anyhow::Result<String> = Controller::metrics(a).await; }
    fn controller_log(a: &Controller) { let _: String = Controller::log(a); }
    fn controller_signal(a: &mut Controller, b: Signal) { let _: anyhow::Result<()> = Controller::signal(a, b); }
    async fn controller_stop(a: &mut Controller) { let _: anyhow::Result<ExitStatus> = Controller::stop(a).await; }
    async fn controller_ended(a: &mut Controller) { let _: anyhow::Result<ExitStatus> = Controller::ended(a).await; }
    async fn prometheus_start(a: &Cluster, b: &[Controller], c: &str) { let _: anyhow::Result<Prometheus> = Prometheus::start(a, b, c).await; }
    fn prometheus_address(a: &Prometheus) { let _: SocketAddr = Prometheus::address(a); }
    async fn prometheus_query(a: &Prometheus, b: &str) { let _: anyhow::Result<Vec<Value>> = Prometheus::query(a, b).await; }
    async fn prometheus_alerts(a: &Prometheus) { let _: anyhow::Result<Vec<Value>> = Prometheus::alerts(a).await; }
    fn call_is_write(a: &Call) { let _: bool = Call::is_write(a); }
    async fn proxy_start(a: &Cluster) { let _: anyhow::Result<Proxy> = Proxy::start(a).await; }
    fn proxy_kubeconfig(a: &Proxy, b: &str) { let _: anyhow::Result<PathBuf> = Proxy::kubeconfig(a, b); }
    fn proxy_stall(a: &Proxy, b: bool) { let _ = Proxy::stall(a, b); }
    fn proxy_take_calls(a: &Proxy) { let _: Vec<Call> = Proxy::take_calls(a); }
    fn proxy_fail(a: &Proxy, b: impl FnMut(&Call) -> Option<StatusCode> + Send + 'static) { let _ = Proxy::fail(a, b); }
    fn proxy_cut(a: &Proxy) { let _ = Proxy::cut(a); }
    fn call_fields(Call { method, uri }: Call) { let _: (Method, String,) = (method, uri,); }
    fn switch_set(a: &Switch, b: Mood) { let _ = Switch::set(a, b); }
    async fn stand_ins_start(a: &Cluster) { let _: anyhow::Result<StandIns> = StandIns::start(a).await; }
    async fn stand_ins_create(a: &StandIns, b: &Cluster, c: &str) { let _: anyhow::Result<()> = StandIns::create(a, b, c).await; }
    fn mood_variants(a: Mood) { let (Mood::Prompt | Mood::Paused | Mood::Refusing) = a; }
    fn stand_ins_fields(StandIns { limitador_operator, limitador_pod, authorino, cert_manager, dns_operator, gateway, envoy_gateway, .. }: StandIns) { let _: (Switch, Switch, Switch, Switch, Switch, Switch, Switch,) = (limitador_operator, limitador_pod, authorino, cert_manager, dns_operator, gateway, envoy_gateway,); }
    fn call_tool(a: &str) { let _: anyhow::Result<PathBuf> = tool(a); }
    async fn call_eventually<T>(a: &str, b: impl AsyncFnMut() -> anyhow::Result<T>) { let _: anyhow::Result<T> = eventually::<T>(a, b).await; }
}

#[rustfmt::skip]
mod dns {
    use statute_dns::{DnsController, DnsDetails, DnsPolicy, DnsSpec, Publication, code, judge};
    use statute_runtime::Policies;
    use statute_status::Verdicts;
    use statute_topology::Topology;

    fn call_code(a: &str) { let _: String = code(a); }
    fn call_judge(a: &Topology, b: Policies<DnsPolicy>) { let _: Verdicts<Publication> = judge(a, b); }
}

#[rustfmt::skip]
mod object {
    use std::{sync::Arc, time::Duration};

    use jiff::Timestamp;
    use serde::{Deserialize, Serialize, de::DeserializeOwned};
    use serde_json::Value;
    use statute_object::{Address, Body, Canonical, Change, DecodeError, Digest, Grace, Key, Labels, MANAGED_BY, Memo,
        Meta, Object, Objects, Owner, Pass, Record, Refusals, Reported, Reports, Resource, Store, Write, decode,
        json_size};

    fn canonical_of(a: &(impl Serialize + ?Sized)) { let _: Canonical = Canonical::of(a); }
    fn canonical_as_str(a: &Canonical) { let _: &str = Canonical::as_str(a); }
    fn canonical_digest(a: &Canonical) { let _: Digest = Canonical::digest(a); }
    fn canonical_read<'a, T: Deserialize<'a>>(a: &'a Canonical) { let _: Option<T> = Canonical::read::<T>(a); }
    fn reported_holds(a: &Reported) { let _: bool = Reported::holds(a); }
    fn reports_get(a: &Reports, b: &str) { let _: Option<&Reported> = Reports::get(a, b); }
    fn reports_current(a: &Reports, b: &str, c: i64) { let _: Option<&Reported> = Reports::current(a, b, c); }
    fn reported_fields(Reported { r#type, status, reason, message, observed_generation }: Reported) { let _: (String, String, String, String, Option<i64>,) = (r#type, status, reason, message, observed_generation,); }
    fn digest_of(a: &(impl Serialize + ?Sized)) { let _: Digest = Digest::of(a); }
    fn digest_short(a: Digest) { let _: String = Digest::short(a); }
    fn key_new(a: impl Into<Arc<str>>, b: impl Into<Arc<str>>) { let _: Key = Key::new(a, b); }
    fn key_cluster(a: impl Into<Arc<str>>) { let _: Key = Key::cluster(a); }
    fn key_sibling(a: &Key, b: impl Into<Arc<str>>) { let _: Key = Key::sibling(a, b); }
    fn key_fields(Key { namespace, name }: Key) { let _: (Arc<str>, Arc<str>,) = (namespace, name,); }
    fn memo_get<K: Ord + Clone, I: PartialEq, O>(a: &mut Memo<K, I, O>, b: &K, c: I, d: impl FnOnce(&I) -> O) { let _: Arc<O> = <Memo<K, I, O>>::get(a, b, c, d); }
    fn memo_sweep<K: Ord + Clone, I: PartialEq, O>(a: &mut Memo<K, I, O>) { let _ = <Memo<K, I, O>>::sweep(a); }
    fn meta_ours(a: &Key) { let _: Meta = Meta::ours(a); }
    fn meta_claimed(a: Meta) { let _: Meta = Meta::claimed(a); }
    fn meta_controller(a: &Meta) { let _: Option<&Owner> = Meta::controller(a); }
    fn meta_is_ours(a: &Meta) { let _: bool = Meta::is_ours(a); }
    fn meta_has_label(a: &Meta, b: (&str, &str)) { let _: bool = Meta::has_label(a, b); }
    fn meta_key(a: &Meta) { let _: Key = Meta::key(a); }
    fn meta_age(a: &Meta) { let _: Timestamp = Meta::age(a); }
    fn meta_as_owner(a: &Meta, b: Resource, c: bool) { let _: Owner = Meta::as_owner(a, b, c); }
    fn meta_fields(Meta { name, namespace, uid, resource_version, generation, creation_timestamp, deletion_timestamp, labels, annotations, owner_references, finalizers }: Meta) { let _: (Arc<str>, Arc<str>, Arc<str>, String, i64, Option<Timestamp>, Option<Timestamp>, Labels, Labels, Vec<Owner>, Vec<String>,) = (name, namespace, uid, resource_version, generation, creation_timestamp, deletion_timestamp, labels, annotations, owner_references, finalizers,); }
    fn owner_fields(Owner { api_version, kind, name, uid, controller, block_owner_deletion }: Owner) { let _: (String, String, Arc<str>, Arc<str>, bool, bool,) = (api_version, kind, name, uid, controller, block_owner_deletion,); }
    fn call_decode<T: DeserializeOwned>(a: &str) { let _: Result<T, DecodeError> = decode::<T>(a); }
    fn object_new<T: Body>(a: Meta, b: &str) { let _: Object<T> = <Object<T>>::new(a, b); }
    fn object_parse<T: Body>(a: &str) { let _: Result<Object<T>, DecodeError> = <Object<T>>::parse(a); }
    fn object_readable<T>(a: &Object<T>) { let _: Option<&T> = <Object<T>>::readable(a); }
    fn meta_of(a: &str) { let _: Result<Meta, DecodeError> = Meta::of(a); }
    fn object_fields<T>(Object { meta, body }: Object<T>) { let _: (Meta, Result<T, DecodeError>,) = (meta, body,); }
    fn decode_error_fields(DecodeError { field, steps, cause }: DecodeError) { let _: (String, Vec<String>, String,) = (field, steps, cause,); }
    fn pass_new<'a>(a: Timestamp, b: &'a Refusals) { let _: Pass<'a> = <Pass<'a>>::new(a, b); }
    fn pass_refusal<'a>(a: &Pass<'a>, b: &Address) { let _: Option<&'a str> = <Pass<'a>>::refusal(a, b); }
    fn grace_new<K: Ord>(a: Duration) { let _: Grace<K> = <Grace<K>>::new(a); }
    fn grace_lasts<K: Ord>(a: &mut Grace<K>, b: K, c: &mut Pass<'_>) { let _: bool = <Grace<K>>::lasts(a, b, c); }
    fn grace_sweep<K: Ord>(a: &mut Grace<K>) { let _ = <Grace<K>>::sweep(a); }
    fn pass_fields<'a>(Pass { now, writes, again_in, .. }: Pass<'a>) { let _: (Timestamp, Vec<Write>, Option<Duration>,) = (now, writes, again_in,); }
    fn resource_new(a: &'static str, b: &'static str, c: &'static str, d: &'static str) { let _: Resource = Resource::new(a, b, c, d); }
    fn resource_api_version(a: &Resource) { let _: String = Resource::api_version(a); }
    fn resource_definition(a: &Resource) { let _: String = Resource::definition(a); }
    fn resource_at(a: Resource, b: Key) { let _: Address = Resource::at(a, b); }
    fn resource_fields(Resource { group, version, kind, plural }: Resource) { let _: (&'static str, &'static str, &'static str, &'static str,) = (group, version, kind, plural,); }
    fn address_fields(Address { resource, key }: Address) { let _: (Resource, Key,) = (resource, key,); }
    fn store_get(a: &Store, b: &str, c: &Key) { let _: Option<&Record> = Store::get(a, b, c); }
    fn store_all(a: &Store, b: &str) { let _ = Store::all(a, b); }
    fn store_objects<T: Body>(a: &Store) { let _: Arc<Objects<T>> = Store::objects::<T>(a); }
    fn store_insert(a: &mut Store, b: &str, c: Meta, d: String) { let _ = Store::insert(a, b, c, d); }
    fn store_put(a: &mut Store, b: &str, c: &Value) { let _: Result<(), DecodeError> = Store::put(a, b, c); }
    fn store_remove(a: &mut Store, b: &str, c: &Key) { let _ = Store::remove(a, b, c); }
    fn store_apply(a: &mut Store, b: &Write) { let _: bool = Store::apply(a, b); }
    fn record_tree(a: &Record) { let _: Value = Record::tree(a); }
    fn record_fields(Record { meta, json }: Record) { let _: (Meta, String,) = (meta, json,); }
    fn call_json_size(a: &impl Serialize) { let _: usize = json_size(a); }
    fn write_put(a: Resource, b: &Meta, c: &'static str, d: &impl Serialize) { let _: Write = Write::put(a, b, c, d); }
    fn write_metadata(a: Resource, b: &Meta) { let _: Write = Write::metadata(a, b); }
    fn write_replace(a: Resource, b: &Meta, c: &str, d: &impl Serialize) { let _: Write = Write::replace(a, b, c, d); }
    fn write_status(a: Resource, b: &Meta, c: &impl Serialize) { let _: Write = Write::status(a, b, c); }
    fn write_delete(a: Resource, b: &Meta) { let _: Write = Write::delete(a, b); }
    fn write_fields(Write { address, based_on, change, body }: Write) { let _: (Address, String, Change, Arc<str>,) = (address, based_on, change, body,); }
    fn change_variants(a: Change) { let (Change::Create | Change::Patch | Change::Status | Change::Delete) = a; }
}

#[rustfmt::skip]
mod oidc {
    use statute_object::Pass;
    use statute_oidc::{Auth, Login, OidcController, OidcPolicy, OidcSpec, Routes, World};
    use statute_owned::Children;
    use statute_runtime::{Policies, Report};
    use statute_topology::Topology;

    fn details(a: Report<OidcPolicy>) { let _: std::collections::BTreeMap<statute_object::Key, statute_runtime::NoDetails> = a.details; }
    fn world_reconcile(a: &World<'_>, b: &Policies<OidcPolicy>, c: &mut Pass<'_>) { let _: Report<OidcPolicy> = <World<'_>>::reconcile(a, b, c); }
    fn world_fields<'a>(World { topology, policies, is_installed, routes }: World<'a>) { let _: (&'a Topology, Children<Auth>, bool, Children<Routes>,) = (topology, policies, is_installed, routes,); }
}

#[rustfmt::skip]
mod owned {
    use std::sync::Arc;

    use serde::Serialize;
    use statute_object::{Address, Object, Objects, Pass};
    use statute_owned::{Child, ChildKind, Children, PolicyReport};
    use statute_status::{Gap, Invalid, Policy, PolicyStatus, TargetRef};

    fn children_get<T: ChildKind, R>(a: &Children<T>, b: &Policy<R>, c: &str) { let _: Result<Option<&Object<Child<T>>>, Invalid> = <Children<T>>::get::<R>(a, b, c); }
    fn children_put<T: ChildKind, R>(a: &Children<T>, b: &Policy<R>, c: &str, d: &impl Serialize, e: &mut Pass<'_>) { let _: Result<&Object<Child<T>>, Gap> = <Children<T>>::put::<R>(a, b, c, d, e); }
    fn children_suspend<T: ChildKind, R>(a: &Children<T>, b: &Policy<R>, c: &str, d: &mut Pass<'_>) { let _ = <Children<T>>::suspend::<R>(a, b, c, d); }
    fn children_remove<T: ChildKind, R>(a: &Children<T>, b: &Policy<R>, c: &str, d: &mut Pass<'_>) { let _ = <Children<T>>::remove::<R>(a, b, c, d); }
    fn children_remove_all<T: ChildKind>(a: &Children<T>, b: &mut Pass<'_>) { let _ = <Children<T>>::remove_all(a, b); }
    fn child_fields<T: ChildKind>(Child { targets, status, .. }: Child<T>) { let _: (Vec<TargetRef>, Option<Arc<T::Status>>,) = (targets, status,); }
    fn children_fields<T: ChildKind>(Children { all }: Children<T>) { let _: (Arc<Objects<Child<T>>>,) = (all,); }
    fn policy_report_fields(PolicyReport { address, status }: PolicyReport) { let _: (Address, Arc<PolicyStatus>,) = (address, status,); }
}

#[rustfmt::skip]
mod owned_listener {
    use std::{sync::Arc, time::Duration};

    use serde::Serialize;
    use statute_object::{Address, Key, Meta, Object, Objects, Pass, Resource};
    use statute_owned::listener::{Custodian, Estate, Job, Post, Ward, judge};
    use statute_runtime::Coverage;
    use statute_status::{Gap, Obstacle, Policy, Roster, Scope, Verdicts};
    use statute_topology::{Hostname, Site, Topology};

    fn job_stored<'a, R, W: Ward>(a: &Job<'a, R, W>, b: &Key) { let _: Result<Option<&'a Object<W>>, Gap> = <Job<'a, R, W>>::stored(a, b); }
    fn job_put<'a, R, W: Ward>(a: &Job<'a, R, W>, b: &Key, c: &Policy<R>, d: &impl Serialize, e: impl Fn(&W) -> bool, f: &mut Pass<'_>) { let _: Result<(Address, &'a Meta, &'a W), Gap> = <Job<'a, R, W>>::put(a, b, c, d, e, f); }
    fn job_fields<'a, R, W>(Job { post, names, .. }: Job<'a, R, W>) { let _: (&'a Post<'a>, Vec<Key>,) = (post, names,); }
    fn call_judge<R>(a: &Roster<R>, b: &[Post<'_>]) { let _: Verdicts<R> = judge::<R>(a, b); }
    fn custodian_new(a: Duration) { let _: Custodian = Custodian::new(a); }
    fn custodian_reconcile<R, W: Ward>(a: &mut Custodian, b: &Estate<'_, R, W>, c: &[Post<'_>], d: &mut Pass<'_>, e: impl FnMut(&Job<'_, R, W>, &Policy<R>, &R, &mut Pass<'_>) -> Result<Option<Gap>, Arc<Obstacle>>) { let _: (Verdicts<R>, Coverage) = Custodian::reconcile::<R, W>(a, b, c, d, e); }
    fn post_fields<'a>(Post { site, name, hostname, parts, scope }: Post<'a>) { let _: (&'a Site, &'a str, &'a Hostname, Vec<&'a str>, Scope,) = (site, name, hostname, parts, scope,); }
    fn estate_fields<'a, R, W>(Estate { kind, roster, topology, stored }: Estate<'a, R, W>) { let _: (Resource, &'a Roster<R>, &'a Topology, &'a Objects<W>,) = (kind, roster, topology, stored,); }
}

#[rustfmt::skip]
mod plan {
    use std::{collections::BTreeMap, sync::Arc};

    use statute_dataplane::{filter::Exports, tiers::SharedMap};
    use statute_object::{Key, Objects, Pass};
    use statute_owned::Children;
    use statute_plan::{Limits, Plan, PlanController, PlanPolicy, PlanSpec, World};
    use statute_runtime::{Policies, Report};
    use statute_topology::Topology;

    fn world_reconcile(a: &World<'_>, b: Policies<PlanPolicy>, c: &mut Pass<'_>) { let _: Report<PlanPolicy> = <World<'_>>::reconcile(a, b, c); }
    fn world_fields<'a>(World { namespace, topology, children, maps, exports }: World<'a>) { let _: (&'a str, &'a Topology, Option<Children<Limits>>, Arc<Objects<SharedMap>>, BTreeMap<Key, Arc<Exports>>,) = (namespace, topology, children, maps, exports,); }
}

#[rustfmt::skip]
mod ratelimit {
    use statute_ratelimit::RateLimitPolicy;

}

#[rustfmt::skip]
mod runtime {
    use std::{collections::BTreeMap, process::ExitCode, sync::Arc, time::Duration};

    use http::StatusCode;
    use serde_json::Value;
    use statute_object::{Body, Key, Meta, Object, Store};
    use statute_runtime::{Cache, Controller, Coverage, DEFAULT_NAMESPACE, Flags, GoDuration, NoDetails, NoFlags,
        PARENT_CREATED, PARENT_INVALID, Policies, PolicyKind, Reading, Report, Selection, TopologyCache, Waker, Watches,
        crd, go_duration, main, read_policy, schema, serve};
    use statute_status::{Invalid, MergeStrategy, Outcome, Policy, Rule, RuleName, Verdicts};
    use statute_topology::Topology;
    use tokio::net::TcpListener;

    fn waker_wake(a: &Waker) { let _ = Waker::wake(a); }
    fn cache_all<T>(a: &Cache<T>) { let _: Arc<BTreeMap<Key, Arc<T>>> = <Cache<T>>::all(a); }
    fn cache_get<T>(a: &Cache<T>, b: &Key) { let _: Option<Arc<T>> = <Cache<T>>::get(a, b); }
    fn cache_is_installed<T>(a: &Cache<T>) { let _: bool = <Cache<T>>::is_installed(a); }
    fn report_new<K: PolicyKind>(a: Verdicts<K::Rule>, b: Coverage) { let _: Report<K> = <Report<K>>::new(a, b); }
    fn coverage_of<'a, R: 'a>(a: impl IntoIterator<Item = &'a std::sync::Arc<Outcome<R>>>) { let _: Coverage = Coverage::of::<R>(a); }
    fn report_fields<K: PolicyKind>(Report { verdicts, coverage, details }: Report<K>) { let _: (Verdicts<K::Rule>, Coverage, BTreeMap<Key, K::Details>,) = (verdicts, coverage, details,); }
    fn call_crd<K: PolicyKind>() { let _: anyhow::Result<String> = crd::<K>(); }
    fn call_schema<K: PolicyKind>() { let _: Value = schema::<K>(); }
    fn call_go_duration(a: &str) { let _: Result<Duration, String> = go_duration(a); }
    fn flags_fields(Flags { namespace, grace_period, read_only, retiring, .. }: Flags) { let _: (String, Duration, bool, bool,) = (namespace, grace_period, read_only, retiring,); }
    fn call_read_policy<K: PolicyKind>(a: Meta, b: &str) { let _: Policy<K::Rule> = read_policy::<K>(a, b); }
    fn reading_whole<R>(a: Result<R, Invalid>) { let _: Reading<R> = <Reading<R>>::whole(a); }
    fn reading_new<R>(a: MergeStrategy, b: Result<Vec<Rule<R>>, Invalid>) { let _: Reading<R> = <Reading<R>>::new(a, b); }
    fn reading_fields<R>(Reading { strategy, rules, remarks, outline }: Reading<R>) { let _: (MergeStrategy, Result<Vec<Rule<R>>, Invalid>, Vec<String>, Vec<RuleName>,) = (strategy, rules, remarks, outline,); }
    fn call_main<C: Controller>(a: &'static str, b: &'static str) { let _: ExitCode = main::<C>(a, b); }
    fn topology_cache_listeners(a: &mut Watches) { let _: TopologyCache = TopologyCache::listeners(a); }
    fn topology_cache_routes(a: &mut Watches) { let _: TopologyCache = TopologyCache::routes(a); }
    fn topology_cache_current(a: &TopologyCache) { let _: Arc<Topology> = TopologyCache::current(a); }
    async fn call_serve(a: TcpListener, b: impl Fn(&str) -> (StatusCode, String) + Send + Sync + 'static) { let _ = serve(a, b).await; }
    fn selection_one(a: &Key) { let _: Selection = Selection::one(a); }
    fn selection_within(a: &str) { let _: Selection = Selection::within(a); }
    fn selection_labelled(a: &str, b: String) { let _: Selection = Selection::labelled(a, b); }
    fn watches_all<T: Body>(a: &mut Watches) { let _: Cache<Object<T>> = Watches::all::<T>(a); }
    fn watches_some<T: Body>(a: &mut Watches, b: Selection) { let _: Cache<Object<T>> = Watches::some::<T>(a, b); }
    fn watches_waker(a: &Watches) { let _: Waker = Watches::waker(a); }
    fn watches_fill(a: &Watches, b: &str, c: &Store) { let _ = Watches::fill(a, b, c); }
    fn selection_fields(Selection { namespace, name, labels }: Selection) { let _: (Option<Arc<str>>, Option<Arc<str>>, Option<String>,) = (namespace, name, labels,); }
}

#[rustfmt::skip]
mod status {
    use std::sync::Arc;

    use jiff::Timestamp;
    use statute_object::{Address, Pass, Resource};
    use statute_status::{AncestorRef, AncestorStatus, Condition, ConditionStatus, ConditionType, Confirmed, Digest,
        Evidence, GATEWAY_API, Gap, Health, Invalid, Kept, Key, Loss, MAX_TARGETS, MergeStrategy, Meta, MissingRef,
        Mode, Obstacle, Outcome, Part, Phase, Policy, PolicyStatus, Reason, Replicas, Rivalry, Roster, Rule, RuleName,
        Scope, Target, TargetRef, Targeting, Verdict, Verdicts, controller_name};

    fn call_controller_name(a: &str) { let _: String = controller_name(a); }
    fn policy_status_condition(a: &PolicyStatus, b: ConditionType) { let _: Option<&Condition> = PolicyStatus::condition(a, b); }
    fn policy_status_reason(a: &PolicyStatus, b: ConditionType) { let _: Option<Reason> = PolicyStatus::reason(a, b); }
    fn policy_status_is_active(a: &PolicyStatus) { let _: bool = PolicyStatus::is_active(a); }
    fn policy_status_summary(a: &PolicyStatus) { let _: &str = PolicyStatus::summary(a); }
    fn policy_status_timeless(a: PolicyStatus) { let _: PolicyStatus = PolicyStatus::timeless(a); }
    fn missing_ref_new(a: &str, b: &statute_object::Key) { let _: MissingRef = MissingRef::new(a, b); }
    fn missing_ref_definition(a: Resource) { let _: MissingRef = MissingRef::definition(a); }
    fn policy_status_fields(PolicyStatus { observed_generation, phase, merge_strategy, health, conditions, ancestors, overridden_by, overriding, missing_refs, confirmed }: PolicyStatus) { let _: (Option<i64>, Option<Phase>, Option<MergeStrategy>, Option<Health>, Vec<Condition>, Vec<AncestorStatus>, Vec<Rivalry>, Vec<Rivalry>, Vec<MissingRef>, Option<String>,) = (observed_generation, phase, merge_strategy, health, conditions, ancestors, overridden_by, overriding, missing_refs, confirmed,); }
    fn condition_fields(Condition { r#type, status, reason, message, observed_generation, last_transition_time }: Condition) { let _: (String, ConditionStatus, String, String, Option<i64>, Timestamp,) = (r#type, status, reason, message, observed_generation, last_transition_time,); }
    fn condition_status_variants(a: ConditionStatus) { let (ConditionStatus::True | ConditionStatus::False | ConditionStatus::Unknown) = a; }
    fn ancestor_status_fields(AncestorStatus { ancestor_ref, controller_name, conditions }: AncestorStatus) { let _: (AncestorRef, String, Vec<Condition>,) = (ancestor_ref, controller_name, conditions,); }
    fn ancestor_ref_fields(AncestorRef { group, kind, namespace, name, section_name, port }: AncestorRef) { let _: (Option<String>, Option<String>, Option<String>, String, Option<String>, Option<i32>,) = (group, kind, namespace, name, section_name, port,); }
    fn rivalry_fields(Rivalry { kind, namespace, name, strategy, rules }: Rivalry) { let _: (String, String, String, MergeStrategy, Vec<String>,) = (kind, namespace, name, strategy, rules,); }
    fn missing_ref_fields(MissingRef { kind, namespace, name, section_name }: MissingRef) { let _: (String, String, String, Option<String>,) = (kind, namespace, name, section_name,); }
    fn gap_lag(a: impl Into<Arc<str>>) { let _: Gap = Gap::lag(a); }
    fn gap_absence(a: impl Into<Arc<str>>) { let _: Gap = Gap::absence(a); }
    fn gap_unwritten(a: &Address, b: &Pass<'_>) { let _: Gap = Gap::unwritten(a, b); }
    fn gap_refused(a: Gap) { let _: Gap = Gap::refused(a); }
    fn gap_worse(a: Option<Gap>, b: Option<Gap>) { let _: Option<Gap> = Gap::worse(a, b); }
    fn evidence_confirmed() { let _: Evidence = Evidence::confirmed(); }
    fn evidence_served() { let _: Evidence = Evidence::served(); }
    fn evidence_everywhere(a: Option<Gap>) { let _: Evidence = Evidence::everywhere(a); }
    fn evidence_and(a: Evidence, b: Evidence) { let _: Evidence = Evidence::and(a, b); }
    fn verdict_defer<R>(a: &mut Verdict<R>, b: &Gap) { let _ = <Verdict<R>>::defer(a, b); }
    fn verdict_vouch<R>(a: &mut Verdict<R>, b: Option<&PolicyStatus>) { let _ = <Verdict<R>>::vouch(a, b); }
    fn confirmed_recall<R>(a: &Verdict<R>, b: Option<&PolicyStatus>) { let _: Confirmed = Confirmed::recall::<R>(a, b); }
    fn confirmed_apply<R>(a: &mut Confirmed, b: &mut Verdict<R>) { let _ = Confirmed::apply::<R>(a, b); }
    fn evidence_fields(Evidence { configuration, replicas }: Evidence) { let _: (Option<Gap>, Replicas,) = (configuration, replicas,); }
    fn replicas_variants(a: Replicas) { let (Replicas::NotApplicable | Replicas::Current | Replicas::Behind(_)) = a; }
    fn obstacle_absent(a: MissingRef) { let _: Arc<Obstacle> = Obstacle::absent(a); }
    fn obstacle_because(a: impl Into<String>) { let _: Arc<Obstacle> = Obstacle::because(a); }
    fn outcome_scope<R>(a: &Outcome<R>) { let _: &Scope = <Outcome<R>>::scope(a); }
    fn outcome_monitored<R>(a: &Outcome<R>) { let _: Option<&Arc<Policy<R>>> = <Outcome<R>>::monitored(a); }
    fn outcome_kept<R>(a: &Outcome<R>) { let _ = <Outcome<R>>::kept(a); }
    fn outcome_losses<R>(a: &Outcome<R>) { let _ = <Outcome<R>>::losses(a); }
    fn outcome_parts<R>(a: &Outcome<R>) { let _ = <Outcome<R>>::parts(a); }
    fn outcome_block<R>(a: &mut Outcome<R>, b: impl FnMut(&Kept<'_, R>) -> Option<Arc<Obstacle>>) { let _ = <Outcome<R>>::block(a, b); }
    fn obstacle_fields(Obstacle { cause, missing }: Obstacle) { let _: (String, Option<MissingRef>,) = (cause, missing,); }
    fn kept_fields<'a, R>(Kept { source, rule, guard, obstacle, .. }: Kept<'a, R>) { let _: (&'a Arc<Policy<R>>, &'a Rule<R>, Option<&'a Rule<R>>, Option<&'a Obstacle>,) = (source, rule, guard, obstacle,); }
    fn loss_fields<'a, R>(Loss { loser, rule, winner, strategy }: Loss<'a, R>) { let _: (&'a Policy<R>, &'a RuleName, &'a Policy<R>, MergeStrategy,) = (loser, rule, winner, strategy,); }
    fn verdict_follow<R>(a: &mut Verdict<R>, b: Arc<PolicyStatus>) { let _ = <Verdict<R>>::follow(a, b); }
    fn verdict_doubt<R>(a: &mut Verdict<R>, b: &Gap) { let _ = <Verdict<R>>::doubt(a, b); }
    fn policy_status_as_evidence(a: &PolicyStatus, b: &Address) { let _: Result<Evidence, Arc<Obstacle>> = PolicyStatus::as_evidence(a, b); }
    fn policy_new<R>(a: statute_object::Meta, b: Vec<Target>, c: MergeStrategy, d: statute_object::Digest, e: Result<Vec<Rule<R>>, Invalid>) { let _: Policy<R> = <Policy<R>>::new(a, b, c, d, e); }
    fn policy_provided<R>(a: &Arc<Policy<R>>, b: Result<(), Invalid>) { let _: Arc<Policy<R>> = <Policy<R>>::provided(a, b); }
    fn policy_rules<R>(a: &Policy<R>) { let _: &[Rule<R>] = <Policy<R>>::rules(a); }
    fn policy_competes<R>(a: &Policy<R>) { let _: bool = <Policy<R>>::competes(a); }
    fn policy_seniority<R>(a: &Policy<R>) { let _: (Timestamp, &statute_object::Key) = <Policy<R>>::seniority(a); }
    fn rule_new<R>(a: RuleName, b: R) { let _: Rule<R> = <Rule<R>>::new(a, b); }
    fn rule_name_named(a: &'static str, b: impl Into<Arc<str>>) { let _: RuleName = RuleName::named(a, b); }
    fn rule_name_as_str(a: &RuleName) { let _: &str = RuleName::as_str(a); }
    fn merge_strategy_overrides(a: MergeStrategy) { let _: bool = MergeStrategy::overrides(a); }
    fn merge_strategy_is_atomic(a: MergeStrategy) { let _: bool = MergeStrategy::is_atomic(a); }
    fn invalid_new(a: impl Into<String>, b: impl Into<String>) { let _: Invalid = Invalid::new(a, b); }
    fn invalid_unless(a: bool, b: &str, c: &str) { let _: Result<(), Invalid> = Invalid::unless(a, b, c); }
    fn policy_fields<R>(Policy { key, meta, targets, strategy, mode, content, rules, outline, remarks }: Policy<R>) { let _: (statute_object::Key, statute_object::Meta, Vec<Target>, MergeStrategy, Mode, statute_object::Digest, Result<Vec<Rule<R>>, Invalid>, Vec<RuleName>, Vec<String>,) = (key, meta, targets, strategy, mode, content, rules, outline, remarks,); }
    fn rule_fields<R>(Rule { name, body, displaces_when }: Rule<R>) { let _: (RuleName, R, bool,) = (name, body, displaces_when,); }
    fn rule_name_variants(a: RuleName) { let (RuleName::Named { noun: _, name: _ } | RuleName::When | RuleName::Spec) = a; }
    fn mode_variants(a: Mode) { let (Mode::Protect | Mode::Monitor) = a; }
    fn merge_strategy_variants(a: MergeStrategy) { let (MergeStrategy::AtomicDefaults | MergeStrategy::PatchDefaults | MergeStrategy::AtomicOverrides | MergeStrategy::PatchOverrides | MergeStrategy::None) = a; }
    fn invalid_fields(Invalid { field, cause }: Invalid) { let _: (String, String,) = (field, cause,); }
    fn verdict_status<R>(a: &Verdict<R>, b: &str, c: Option<&PolicyStatus>, d: Timestamp) { let _: PolicyStatus = <Verdict<R>>::status(a, b, c, d); }
    fn policy_status_with_enforced(a: PolicyStatus, b: Option<&PolicyStatus>, c: Timestamp) { let _: PolicyStatus = PolicyStatus::with_enforced(a, b, c); }
    fn policy_status_foreign(a: &PolicyStatus, b: &str) { let _: PolicyStatus = PolicyStatus::foreign(a, b); }
    fn roster_new<R>(a: impl IntoIterator<Item = Arc<Policy<R>>>, b: impl Fn(&Target) -> bool) { let _: Roster<R> = <Roster<R>>::new(a, b); }
    fn roster_policies<R>(a: &Roster<R>) { let _ = <Roster<R>>::policies(a); }
    fn roster_claimants<R>(a: &Roster<R>, b: &Target) { let _: &[Arc<Policy<R>>] = <Roster<R>>::claimants(a, b); }
    fn roster_uncontested<R>(a: &Roster<R>, b: &Policy<R>) { let _: Vec<TargetRef> = <Roster<R>>::uncontested(a, b); }
    fn roster_defeat<R>(a: &mut Roster<R>, b: &Policy<R>, c: &statute_object::Key, d: String) { let _ = <Roster<R>>::defeat(a, b, c, d); }
    fn roster_apart<R>(a: &Roster<R>, b: &Scope) { let _ = <Roster<R>>::apart(a, b); }
    fn roster_outcome<R>(a: &Roster<R>, b: &Scope) { let _: Outcome<R> = <Roster<R>>::outcome(a, b); }
    fn roster_previews<R>(a: &Roster<R>, b: &Scope) { let _ = <Roster<R>>::previews(a, b); }
    fn roster_verdicts<'a, R>(a: &Roster<R>, b: impl IntoIterator<Item = &'a Arc<Outcome<R>>>, c: impl FnMut(Part<'_, R>) -> Evidence) where R: 'a { let _: Verdicts<R> = <Roster<R>>::verdicts(a, b, c); }
    fn target_new(a: &'static str, b: statute_object::Key) { let _: Target = Target::new(a, b); }
    fn target_section(a: &Target, b: impl Into<Arc<str>>) { let _: Target = Target::section(a, b); }
    fn scope_new(a: Vec<Target>, b: statute_object::Digest) { let _: Scope = Scope::new(a, b); }
    fn scope_path(a: &Scope) { let _: &[Target] = Scope::path(a); }
    fn targeting_resolve(a: &Targeting, b: &Arc<str>, c: &[&'static str]) { let _: Result<Vec<Target>, Invalid> = Targeting::resolve(a, b, c); }
    fn target_fields(Target { kind, object, section }: Target) { let _: (&'static str, statute_object::Key, Option<Arc<str>>,) = (kind, object, section,); }
    fn target_ref_fields(TargetRef { group, kind, name, section_name }: TargetRef) { let _: (String, String, String, Option<String>,) = (group, kind, name, section_name,); }
    fn targeting_fields(Targeting { target_ref, target_refs }: Targeting) { let _: (Option<TargetRef>, Option<Vec<TargetRef>>,) = (target_ref, target_refs,); }
    fn part_kept<'a, R>(a: Part<'a, R>) { let _ = <Part<'a, R>>::kept(a); }
    fn part_live<'a, R>(a: Part<'a, R>) { let _ = <Part<'a, R>>::live(a); }
    fn verdict_policy<R>(a: &Verdict<R>) { let _: &Arc<Policy<R>> = <Verdict<R>>::policy(a); }
    fn verdict_parts<R>(a: &Verdict<R>) { let _ = <Verdict<R>>::parts(a); }
    fn verdict_programs<R>(a: &Verdict<R>) { let _ = <Verdict<R>>::programs(a); }
    fn part_fields<'a, R>(Part { outcome, policy, .. }: Part<'a, R>) { let _: (&'a Outcome<R>, &'a Arc<Policy<R>>,) = (outcome, policy,); }
    fn reason_condition(a: Reason) { let _: (ConditionType, bool) = Reason::condition(a); }
    fn phase_is_active(a: Phase) { let _: bool = Phase::is_active(a); }
    fn conditiontype_variants(a: ConditionType) { let (ConditionType::Accepted | ConditionType::Programmed | ConditionType::Overridden | ConditionType::Overriding | ConditionType::ResolvedRefs | ConditionType::ConfigurationUpToDate | ConditionType::UniquelyReachable) = a; let _: (&[ConditionType], Option<ConditionType>) = (ConditionType::ALL, ConditionType::parse(a.as_str())); }
    fn reason_variants(a: Reason) { let (Reason::Invalid | Reason::TargetNotFound | Reason::Conflicted | Reason::Accepted | Reason::Reconciling | Reason::Overridden | Reason::PartiallyProgrammed | Reason::Programmed | Reason::NotOverridden | Reason::PartiallyOverridden | Reason::AtomicallyReplaced | Reason::FullyOverridden | Reason::WonConflict | Reason::NotOverriding | Reason::PartiallyOverriding | Reason::AtomicallyReplacing | Reason::FullyOverriding | Reason::RefNotFound | Reason::ResolvedRefs | Reason::ConfigurationRejected | Reason::ConfigurationVersionMismatch | Reason::ConfigurationVersionMatch | Reason::LatestReplicaSetIsNotUniquelyReachable | Reason::LatestReplicaSetIsUniquelyReachable) = a; let _: (&[Reason], Option<Reason>) = (Reason::ALL, Reason::parse(a.as_str())); }
    fn phase_variants(a: Phase) { let (Phase::Rejected | Phase::Unscheduled | Phase::Overridden | Phase::Scheduled | Phase::Pending | Phase::ActiveMonitor | Phase::ActiveProtect) = a; let _: (&[Phase], Option<Phase>) = (Phase::ALL, Phase::parse(a.as_str())); }
    fn health_variants(a: Health) { let (Health::OK | Health::Warning) = a; let _: (&[Health], Option<Health>) = (Health::ALL, Health::parse(a.as_str())); }
}

#[rustfmt::skip]
mod status_invariants {
    use statute_status::{PolicyStatus, invariants::{Violation, check}};

    fn call_check(a: &PolicyStatus) { let _: Result<(), Violation> = check(a); }
}

#[rustfmt::skip]
mod tls {
    use statute_runtime::Policies;
    use statute_status::Verdicts;
    use statute_tls::{Template, TlsController, TlsPolicy, TlsSpec, judge};
    use statute_topology::Topology;

    fn call_judge(a: &Topology, b: Policies<TlsPolicy>) { let _: Verdicts<Template> = judge(a, b); }
}

#[rustfmt::skip]
mod tokenratelimit {
    use statute_tokenratelimit::TokenRateLimitPolicy;

}

#[rustfmt::skip]
mod topology {
    use std::{collections::BTreeSet, sync::Arc};

    use jiff::Timestamp;
    use statute_object::{Key, Object, Objects};
    use statute_status::{Policy, Roster, Scope, Target};
    use statute_topology::{Attachment, CertificateRef, Gateway, GatewayClass, GrpcMethod, GrpcRoute, Hostname,
        HttpRoute, Inventory, Listener, ListenerTls, Match, MatchType, Namespace, PathMatch, PathType, Route, RouteKind,
        RouteRule, Site, TlsMode, Topology, ValueMatch};

    fn attachment_rules(a: &Attachment) { let _: &[RouteRule] = Attachment::rules(a); }
    fn attachment_target(a: &Attachment) { let _: Target = Attachment::target(a); }
    fn attachment_scope(a: &Attachment, b: &Target, c: &RouteRule) { let _: Scope = Attachment::scope(a, b, c); }
    fn attachment_fields(Attachment { listener, kind, key, age, hostnames, .. }: Attachment) { let _: (Arc<Listener>, RouteKind, Key, Timestamp, BTreeSet<Hostname>,) = (listener, kind, key, age, hostnames,); }
    fn gateway_class(a: &Gateway) { let _: &Arc<str> = Gateway::class(a); }
    fn gateway_listeners(a: &Gateway) { let _: &[Arc<Listener>] = Gateway::listeners(a); }
    fn listener_is_https(a: &Listener) { let _: bool = Listener::is_https(a); }
    fn listener_hosts(a: &Listener) { let _: Hostname = Listener::hosts(a); }
    fn listener_fields(Listener { name, hostname, port, tls, .. }: Listener) { let _: (Arc<str>, Option<Hostname>, u16, Option<ListenerTls>,) = (name, hostname, port, tls,); }
    fn listener_tls_fields(ListenerTls { mode, certificate_refs }: ListenerTls) { let _: (TlsMode, Vec<CertificateRef>,) = (mode, certificate_refs,); }
    fn tls_mode_variants(a: TlsMode) { let (TlsMode::Terminate | TlsMode::Passthrough) = a; }
    fn certificate_ref_fields(CertificateRef { group, kind, namespace, name }: CertificateRef) { let _: (Option<String>, Option<String>, Option<String>, String,) = (group, kind, namespace, name,); }
    fn hostname_any() { let _: Hostname = Hostname::any(); }
    fn hostname_as_str(a: &Hostname) { let _: &str = Hostname::as_str(a); }
    fn hostname_covers(a: &Hostname, b: &Hostname) { let _: bool = Hostname::covers(a, b); }
    fn hostname_intersection<'a>(a: &'a Hostname, b: &'a Hostname) { let _: Option<&'a Hostname> = Hostname::intersection(a, b); }
    fn hostname_specificity(a: &Hostname) { let _: usize = Hostname::specificity(a); }
    fn hostname_and_wider(a: &Hostname) { let _ = Hostname::and_wider(a); }
    fn route_kind_as_str(a: RouteKind) { let _: &'static str = RouteKind::as_str(a); }
    fn route_rules(a: &Route, b: RouteKind) { let _: &[RouteRule] = Route::rules(a, b); }
    fn route_kind_variants(a: RouteKind) { let (RouteKind::Http | RouteKind::Grpc) = a; }
    fn route_rule_fields(RouteRule { name, matches }: RouteRule) { let _: (Arc<str>, Box<[Match]>,) = (name, matches,); }
    fn match_fields(Match { path, method, grpc, headers, query }: Match) { let _: (PathMatch, Option<String>, Option<GrpcMethod>, Vec<ValueMatch>, Vec<ValueMatch>,) = (path, method, grpc, headers, query,); }
    fn path_match_fields(PathMatch { r#type, value }: PathMatch) { let _: (PathType, String,) = (r#type, value,); }
    fn path_type_variants(a: PathType) { let (PathType::Exact | PathType::PathPrefix | PathType::RegularExpression) = a; }
    fn match_type_variants(a: MatchType) { let (MatchType::Exact | MatchType::RegularExpression) = a; }
    fn value_match_fields(ValueMatch { r#type, name, value }: ValueMatch) { let _: (MatchType, String, String,) = (r#type, name, value,); }
    fn grpc_method_fields(GrpcMethod { r#type, service, method }: GrpcMethod) { let _: (MatchType, String, String,) = (r#type, service, method,); }
    fn site_key(a: &Site) { let _: &Key = Site::key(a); }
    fn site_listeners(a: &Site) { let _: &[Arc<Listener>] = Site::listeners(a); }
    fn site_http_listeners(a: &Site) { let _ = Site::http_listeners(a); }
    fn site_scope(a: &Site, b: &Listener) { let _: Scope = Site::scope(a, b); }
    fn site_rules(a: &Site) { let _ = Site::rules(a); }
    fn site_scopes(a: &Site) { let _ = Site::scopes(a); }
    fn site_policies<R>(a: &Site, b: &Roster<R>) { let _: Vec<Arc<Policy<R>>> = Site::policies::<R>(a, b); }
    fn topology_new(a: &Inventory) { let _: Topology = Topology::new(a); }
    fn topology_sites(a: &Topology) { let _ = Topology::sites(a); }
    fn topology_site(a: &Topology, b: &Key) { let _: Option<&Arc<Site>> = Topology::site(a, b); }
    fn topology_unreadable_routes(a: &Topology) { let _: &BTreeSet<Target> = Topology::unreadable_routes(a); }
    fn topology_roster<R>(a: &Topology, b: impl IntoIterator<Item = Arc<Policy<R>>>) { let _: Roster<R> = Topology::roster::<R>(a, b); }
    fn topology_contains(a: &Topology, b: &Target) { let _: bool = Topology::contains(a, b); }
    fn inventory_fields(Inventory { namespaces, classes, gateways, http_routes, grpc_routes }: Inventory) { let _: (Arc<Objects<Namespace>>, Arc<Objects<GatewayClass>>, Arc<Objects<Gateway>>, Arc<Objects<HttpRoute>>, Arc<Objects<GrpcRoute>>,) = (namespaces, classes, gateways, http_routes, grpc_routes,); }
    fn site_fields(Site { target, gateway, controller, attachments }: Site) { let _: (Target, Arc<Object<Gateway>>, Option<Arc<str>>, Vec<Attachment>,) = (target, gateway, controller, attachments,); }
}
