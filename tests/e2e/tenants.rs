//! A shared Gateway on a real API server: ListenerSets, what can be stored, rights and admission.

use serde_json::{Value, json};
use statute_devcluster::{eventually, render};
use statute_object::Resource;
use statute_status::Phase;

use crate::{
    hostile::ABUSES,
    manifests::{BASE, auth, limit, object, policy, route, shop},
    rig::Rig,
    routes::gateway,
    shim::Request,
    tenant_cases as cases,
    test_env::{AUTH, DNS, KINDS, OIDC, PLAN, RATE_LIMIT, TLS, TOKENS, TestEnv, statute, yaml},
    traffic::Traffic,
};

#[tokio::test]
async fn requests_on_a_shared_gateway() {
    let rig = Traffic::start("istio", &[AUTH, RATE_LIMIT]).await;
    cases::a_listener_set_stands_between_its_gateway_and_its_listeners(&rig).await;
    rig.reset().await;
    cases::a_tenant_past_its_share_is_denied_and_its_neighbour_is_served(&rig).await;
    rig.reset().await;
    rig.set_running(OIDC, true).await;
    cases::no_tenant_gets_a_caller_past_a_gateways_login(&rig).await;
    rig.set_running(OIDC, false).await;
    rig.reset().await;
    rig.set_running(AUTH, false).await;
    let _confining = rig.env.start(AUTH, &["--confine-secrets"]).await;
    cases::a_policy_uses_only_the_secrets_that_are_granted_to_it(&rig).await;
}

#[tokio::test]
async fn every_kind_targets_a_listener_set_once_its_crd_appears() {
    let env = TestEnv::without(&["ListenerSet"]).await;
    let _controllers = futures::future::join_all(KINDS.map(|kind| env.start(kind, &["--grace-period=0s"]))).await;
    let in_team = |manifest: &str| manifest.replace("namespace: shop}, spec", "namespace: team}, spec");
    let bodies = [
        (AUTH, "defaults: {strategy: merge, rules: {authentication: {anyone: {anonymous: {}}}}}"),
        (RATE_LIMIT, "limits: {a: {rates: [{limit: 1, window: 1m}]}}"),
        (TOKENS, "limits: {a: {rates: [{limit: 1, window: 1m}]}}"),
        (TLS, "issuerRef: {name: ca, kind: ClusterIssuer}, duration: 2h"),
        (DNS, "providerRefs: [{name: teams}]"),
        (OIDC, "provider: {issuerURL: 'https://id.test', clientID: c}"),
        (PLAN, "plans: [{tier: free, predicate: 'true', limits: {daily: 1}}]"),
    ];
    let name = |kind: &str| kind.to_lowercase();
    let own = bodies.map(|(kind, body)| {
        let target = if kind == PLAN { "ListenerSet/set#app" } else { "ListenerSet/set" };
        in_team(&policy(kind, &name(kind), target, body))
    });
    let issuer = "{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: ca}, spec: {selfSigned: {}}}";
    let team = "{apiVersion: v1, kind: Namespace, metadata: {name: team}}";
    env.apply(&[BASE, team, issuer, &gateway("istio", &["web * 80"])]).await;
    env.apply(&own.each_ref().map(String::as_str)).await;
    for kind in KINDS {
        env.phase(&format!("{kind} team/{}", name(kind)), Phase::Unscheduled, "ListenerSet team/set").await;
    }

    env.cluster.install("ListenerSet").await.unwrap();
    let listener = "{name: app, hostname: app.test, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: app}]}}";
    let spec = format!("parentRef: {{name: gw, namespace: shop}}, listeners: [{listener}]");
    let set = in_team(&object("gateway.networking.k8s.io/v1", "ListenerSet", "set", &spec));
    env.apply(&[&set, &in_team(&route("a").replace("{name: gw}", "{kind: ListenerSet, name: set}"))]).await;
    for kind in KINDS {
        let phase = if kind == RATE_LIMIT { Phase::Overridden } else { Phase::ActiveProtect };
        env.phase(&format!("{kind} team/{}", name(kind)), phase, "").await;
    }
    let has_mark = |holder: &Value, kind: &str| holder["conditions"].to_string().contains(&format!("/{kind}Affected"));
    env.until("ListenerSet team/set", |set| {
        [AUTH, TLS, DNS].iter().all(|kind| has_mark(&set["status"], kind))
            && has_mark(&set["status"]["listeners"][0], PLAN)
    })
    .await;

    // A Gateway's policies reach into the set's namespace, where they cannot be owners.
    let all = |kind, body| policy(kind, "all", "Gateway/gw", body);
    env.apply(&[
        &all(TLS, "issuerRef: {name: ca, kind: ClusterIssuer}, duration: 3h"),
        &all(DNS, "providerRefs: [{name: ours}]"),
    ])
    .await;
    for (kind, typo) in [(TLS, "issuerRef: {name: ca}, duration: 1s"), (DNS, "excludeAddresses: [a/b]")] {
        env.phase(&format!("{kind} shop/all"), Phase::Overridden, "team/").await;
        env.apply(&[&in_team(&policy(kind, &name(kind), "ListenerSet/set", typo))]).await;
        env.phase(&format!("{kind} shop/all"), Phase::Scheduled, "which is invalid").await;
        env.delete(&format!("{kind} team/{}", name(kind))).await;
        env.active(&format!("{kind} shop/all")).await;
        env.barrier(kind).await;
    }
    let only = async |kind| <[Value; 1]>::try_from(env.cluster.list(kind).await.unwrap()).unwrap()[0].take();
    let (certificate, record) = (only("Certificate").await, only("DNSRecord").await);
    assert_eq!(
        json!([
            certificate["metadata"]["namespace"],
            certificate["metadata"]["ownerReferences"][0],
            certificate["spec"]["duration"]
        ]),
        json!(["team", null, "3h0m0s"])
    );
    assert_eq!(
        json!([record["metadata"]["namespace"], record["spec"]["providerRef"]["name"]]),
        json!(["shop", "ours"])
    );
    // A policy that would take the listener over, and is blocked, leaves the Gateway's record in place.
    let unprobed = "healthCheck: {path: /health, port: 80, protocol: HTTP}";
    env.patch("Gateway shop/gw", json!({"status": {"addresses": [{"value": "::1"}]}})).await;
    env.barrier(DNS).await;
    let before = env
        .until(&format!("DNSRecord shop/{}", record["metadata"]["name"].as_str().unwrap()), |found| {
            found["spec"]["endpoints"][0]["recordType"] == "AAAA"
        })
        .await;
    env.apply(&[&in_team(&policy(DNS, "blocked", "ListenerSet/set", unprobed))]).await;
    env.phase("DNSPolicy team/blocked", Phase::Scheduled, "cannot probe").await;
    env.barrier(DNS).await;
    assert_eq!(only("DNSRecord").await["metadata"]["uid"], before["metadata"]["uid"]);

    let theirs = in_team(&object(
        "cert-manager.io/v1",
        "Certificate",
        "theirs",
        "secretName: app, dnsNames: [app.test], issuerRef: {name: own}",
    ));
    env.apply(&[&theirs]).await;
    env.phase("TLSPolicy shop/all", Phase::Scheduled, "Certificate team/theirs fills the Secret app already").await;
    env.delete("Certificate team/theirs").await;
    for (body, phase, because) in [
        ("issuerRef: {name: ca}", Phase::Scheduled, "issues nothing in the namespace team"),
        ("issuerRef: {name: ca}, duration: 1s", Phase::Rejected, "duration"),
    ] {
        env.apply(&[&all(TLS, body)]).await;
        env.phase("TLSPolicy shop/all", phase, because).await;
        env.barrier(TLS).await;
        assert_eq!(only("Certificate").await["spec"], certificate["spec"]);
    }
    env.delete("TLSPolicy shop/all").await;
    env.until_none("Certificate").await;
}

#[tokio::test]
async fn ninety_wide_routes_fit_wasm_shim_beside_a_tenants_escapes() {
    let env = TestEnv::new().await;
    let listeners = [0, 1, 2, 3].map(|number| format!("l{number} service-{number}.internal.example.com 80"));
    let evil = "{apiVersion: v1, kind: Namespace, metadata: {name: evil}}";
    env.apply(&[BASE, evil, &gateway("istio", &listeners.each_ref().map(String::as_str))]).await;
    for name in (0..90).map(|number| format!("service-{number}")) {
        let rule = |number| {
            let one = |method| json!({"method": method, "path": {"value": format!("/{name}/resource-{number}")}});
            json!({"matches": [one("GET"), one("POST")]})
        };
        let mut wide = yaml(&route(&name));
        wide["spec"]["rules"] = (0..16).map(rule).collect();
        env.apply(&[&wide.to_string(), &auth(&name, "true")]).await;
    }
    for mut object in ABUSES[3].1("escapes") {
        object["spec"].as_object_mut().unwrap().remove("hostnames");
        env.cluster.apply(&object).await.unwrap();
    }
    let _controller = env.start(AUTH, &[]).await;
    for number in 0..90 {
        env.active(&format!("AuthPolicy shop/service-{number}")).await;
    }
    env.phase("AuthPolicy evil/escapes", Phase::Pending, "so requests get a 500: the namespace evil needs").await;
    let filter = env.filter().await;
    let auth =
        |path| Request { host: "service-3.internal.example.com".into(), ..Request::get(path) }.auth(&filter).unwrap();
    assert!(auth("/service-89/resource-15").starts_with("statute-") && auth("/escapes/0") == "500");
    let put = Request {
        host: "service-0.internal.example.com".into(),
        method: "PUT",
        ..Request::get("/service-0/resource-0")
    };
    assert_eq!((put.auth(&filter), Request { method: "POST", ..put }.auth(&filter).is_some()), (None, true));
}

impl TestEnv {
    /// A token of a ServiceAccount that has a `ClusterRole` in the namespace `shop`.
    async fn tenant(&self, role: &str) -> String {
        let account = format!("{{name: {role}, namespace: statute-system}}");
        let binding = format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: {role}, namespace: shop}},
              roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {role}}},
              subjects: [{{kind: ServiceAccount, name: {role}, namespace: statute-system}}]}}"
        );
        self.apply(&[&format!("{{apiVersion: v1, kind: ServiceAccount, metadata: {account}}}"), &binding]).await;
        self.cluster.token(role).await.unwrap()
    }

    /// Waits until the API server refuses somebody's request for a reason that contains `because`, or with none, takes it.
    async fn until_answer(&self, account: &str, (method, path, body): (&str, &str, Value), because: Option<&str>) {
        let attempt = async || {
            let request = http::Request::builder()
                .method(method)
                .uri(format!("{path}?dryRun=All"))
                .header(
                    "content-type",
                    if method == "PATCH" { "application/merge-patch+json" } else { "application/json" },
                )
                .header("impersonate-user", format!("system:serviceaccount:statute-system:{account}"));
            let refusal = self.cluster.client().request_text(request.body(body.to_string().into())?).await.err();
            let refusal = refusal.map(|error| error.to_string());
            let is_expected =
                because.map_or(refusal.is_none(), |words| refusal.as_ref().is_some_and(|text| text.contains(words)));
            anyhow::ensure!(is_expected, "the answer is {refusal:?}");
            Ok(())
        };
        eventually(&format!("{because:?} for {body}"), attempt).await.unwrap();
    }
}

#[tokio::test]
async fn a_team_writes_its_policies_and_learns_why_they_lost_with_rights_in_its_namespace_alone() {
    let mut env = TestEnv::new().await;
    env.cluster.start_controller_manager().unwrap();
    let _controller = env.start(RATE_LIMIT, &[]).await;
    let in_edge = |manifest: String| manifest.replace("namespace: shop}, spec", "namespace: edge}, spec");
    let cap = policy(RATE_LIMIT, "cap", "Gateway/gw", "overrides: {limits: {cap: {rates: [{limit: 1, window: 1s}]}}}");
    let own = route("a").replace("{name: gw}", "{name: gw, namespace: edge}");
    let edge = "{apiVersion: v1, kind: Namespace, metadata: {name: edge}}";
    env.apply(&[
        BASE,
        edge,
        &in_edge(gateway("istio", &["web * 80"])),
        &in_edge(cap),
        &own,
        &limit("a", 1),
        &auth("a", "true"),
    ])
    .await;
    env.phase("RateLimitPolicy shop/a", Phase::Overridden, "edge/cap").await;

    let mut tokens = Vec::new();
    for role in ["view", "edit", "admin"] {
        tokens.push(env.tenant(role).await);
    }
    let may = async |role: &str, verb, resource, expected: bool| {
        let attributes = json!({"group": "kuadrant.io", "resource": resource, "verb": verb, "namespace": "shop"});
        let holds = async || {
            anyhow::ensure!(env.cluster.allows(role, &attributes).await? == expected, "it is not so");
            Ok(())
        };
        eventually(&format!("{role} {attributes}"), holds).await.unwrap();
    };
    for (values, may_write_auth) in [("global.confineSecrets=false", false), ("global.confineSecrets=true", true)] {
        let objects = render("statute", &["global.installCRD=false", values]).unwrap();
        for role in objects.iter().filter(|object| object["kind"] == "ClusterRole") {
            env.cluster.apply(role).await.unwrap();
        }
        for role in ["view", "edit", "admin"] {
            may(role, "list", "authpolicies", true).await;
            may(role, "create", "tlspolicies", role != "view").await;
            may(role, "create", "authpolicies", role != "view" && may_write_auth).await;
        }
    }

    let kubeconfig = env.proxy.kubeconfig(&tokens[0]).unwrap().display().to_string();
    let said = async |arguments: &'static str| {
        let arguments = format!("{arguments} --kubeconfig {kubeconfig}");
        let output =
            tokio::task::spawn_blocking(move || statute(&arguments.split(' ').collect::<Vec<_>>(), "")).await.unwrap();
        format!(
            "$ exit {}\n{}",
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
        )
    };
    let mut all = Vec::new();
    for arguments in
        ["status -n shop", "explain ratelimitpolicy/a -n shop", "explain httproute/a -n shop", "status -n edge"]
    {
        all.push(said(arguments).await);
    }
    insta::assert_snapshot!("one_namespace", all.concat());
    for arguments in ["status -A", "audit -n shop", "check -n shop"] {
        assert!(said(arguments).await.starts_with("$ exit 2\nstatute: cannot read"), "{arguments}");
    }
}

#[tokio::test]
async fn admission_keeps_tenants_from_the_filter_and_the_plan_controller_from_the_fragments() {
    let env = TestEnv::new().await;
    env.cluster
        .install_permissive(Resource::new("networking.istio.io", "v1", "VirtualService", "virtualservices"))
        .await
        .unwrap();
    let _controller = env.start(PLAN, &[]).await;
    let everything = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: tenant}, rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]}";
    env.apply(&[
        &shop("envoy"),
        everything,
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: filter-settings, namespace: statute-system}}",
    ])
    .await;
    env.tenant("tenant").await;
    let objects = render("statute", &["admissionPolicies.enabled=true", "global.installCRD=false"]).unwrap();
    for policy in objects.iter().filter(|object| object["kind"].as_str().unwrap().starts_with("ValidatingAdmission")) {
        env.cluster.apply(policy).await.unwrap();
    }

    let target = |kind| format!("{{group: gateway.networking.k8s.io, kind: {kind}, name: a}}");
    let (on_route, lua) = (format!("targetRefs: [{}]", target("HTTPRoute")), "lua: [{type: Inline, inline: 'x = 1'}]");
    let wasm = "wasm: [{name: w, code: {type: Image, image: {url: r.test/w}}}]";
    let extension =
        |spec: String| ("gateway.envoyproxy.io/v1alpha1", "EnvoyExtensionPolicy", "envoyextensionpolicies", spec);
    let service =
        |gateway| ("networking.istio.io/v1", "VirtualService", "virtualservices", format!("gateways: [{gateway}]"));
    let off = Some("would switch off");
    for ((version, kind, plural, spec), because) in [
        (extension(format!("{on_route}, {lua}")), off),
        (extension(format!("targetRef: {}, {lua}", target("GRPCRoute"))), off),
        (extension(format!("targetSelectors: [{{kind: HTTPRoute, matchLabels: {{a: b}}}}], {lua}")), off),
        (extension(format!("targetRefs: [{}], {lua}", target("ListenerSet"))), off),
        (extension(format!("{on_route}, mergeType: StrategicMerge, {wasm}")), off),
        (extension(format!("{on_route}, mergeType: StrategicMerge, {lua}")), None),
        (extension(format!("targetRefs: [{}], {wasm}", target("Gateway"))), None),
        (service("edge/gw-istio-autogenerated-k8s-gateway-web"), Some("write an HTTPRoute")),
        (service("mesh"), None),
    ] {
        let (path, manifest) =
            (format!("/apis/{version}/namespaces/shop/{plural}"), yaml(&object(version, kind, "x", &spec)));
        env.until_answer("tenant", ("POST", &path, manifest), because).await;
    }
    env.apply(&[&object(
        "gateway.envoyproxy.io/v1alpha1",
        "EnvoyExtensionPolicy",
        "platforms",
        &format!("{on_route}, {lua}"),
    )])
    .await;
    for (grant, because) in [("other", Some("only to its own namespace")), ("shop", None)] {
        let secret =
            json!({"metadata": {"name": "key", "labels": {format!("secrets.statute.kuadrant.io/{grant}"): "true"}}});
        env.until_answer("tenant", ("POST", "/api/v1/namespaces/shop/secrets", secret), because).await;
    }

    let (maps, only_plans) = ("/api/v1/namespaces/statute-system/configmaps", Some("names begin with plan."));
    let (settings, named) = (format!("{maps}/filter-settings"), |name| json!({"metadata": {"name": name}}));
    for (request, because) in [
        (("POST", maps, named("auth.shop.gw")), only_plans),
        (("PATCH", &settings, json!({"data": {"authFailureMode": "allow"}})), only_plans),
        (("DELETE", &settings, json!({"dryRun": ["All"]})), only_plans),
        (("POST", maps, named("plan.shop.a")), None),
    ] {
        env.until_answer("planpolicy-controller", request, because).await;
    }
}
