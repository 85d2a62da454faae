# The one source of the Prometheus rules and the Grafana rules. An alert fires for each series of its query that stays
# above 0. A summary says `.Labels`, since some versions of Grafana take `$labels` for an environment variable.
# `namespace` gives the label of that name. Without it, that is Statute's own.
alerts:
  - name: StatutePolicyOverridden
    query: >-
      max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Overridden"})
      unless on (kind, policy_namespace, policy) statute_replaced_default
    for: 2m
    severity: warning
    namespace: "{{ .Labels.policy_namespace }}"
    summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is wholly overridden"

  # The minimum is taken over every replica that has led, so a change of leader is not a rise. The second half is for
  # a controller of the first release.
  - name: StatuteOverriddenPoliciesRising
    query: >-
      max by (kind) (statute_overridden_policies) - min by (kind) (min_over_time(statute_overridden_policies[1h]))
      or max by (kind) (statute_policy_conditions{mode="protect", type="Programmed", reason="Overridden"})
      - min by (kind) (min_over_time(statute_policy_conditions{mode="protect", type="Programmed", reason="Overridden"}[1h]))
    for: 5m
    severity: info
    summary: "The count of wholly overridden {{ .Labels.kind }} objects has risen in the last hour"

  - name: StatutePolicyRejected
    query: max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Rejected"})
    for: 2m
    severity: warning
    namespace: "{{ .Labels.policy_namespace }}"
    summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is rejected"

  - name: StatutePolicyPending
    query: max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Pending"})
    for: 15m
    severity: warning
    namespace: "{{ .Labels.policy_namespace }}"
    summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is still not confirmed by its backend"

  - name: StatuteAuthUnscheduled
    query: max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{kind="AuthPolicy", phase="Unscheduled"})
    for: 5m
    severity: warning
    namespace: "{{ .Labels.policy_namespace }}"
    summary: "AuthPolicy {{ .Labels.policy_namespace }}/{{ .Labels.policy }} guards nothing"

  - name: StatuteRouteOpen
    query: max by (route_kind, route_namespace, route, reason) (statute_open_route{public="false"})
    for: 5m
    severity: warning
    namespace: "{{ .Labels.route_namespace }}"
    summary: "{{ .Labels.route_kind }} {{ .Labels.route_namespace }}/{{ .Labels.route }} admits callers without credentials ({{ .Labels.reason }})"

  - name: StatuteBudgetNearlyFull
    query: max by (budget, gateway) (statute_budget_used_bytes / statute_budget_bytes) - 0.8
    for: 10m
    severity: warning
    summary: "The budget {{ .Labels.budget }} {{ .Labels.gateway }} is over 80% full"

  - name: StatuteReferenceMissing
    query: sum by (kind) (statute_policy_conditions{type="ResolvedRefs", status="False"})
    for: 5m
    severity: warning
    summary: "At least one {{ .Labels.kind }} refers to something that does not exist"

  # A kind counts as installed for a day after any of its replicas was last scraped.
  - name: StatuteNoLeader
    query: group by (kind) (last_over_time(statute_leader[1d])) unless max by (kind) (statute_leader) == 1
    for: 5m
    severity: critical
    summary: "No replica of the {{ .Labels.kind }} controller is leading"

  # The window is shorter than `for`, so that one failure alone does not fire it.
  - name: StatuteWritesFailing
    query: sum by (kind, resource) (rate(statute_api_writes_total{outcome=~"refused|error|timeout"}[5m]))
    for: 10m
    severity: warning
    summary: "The {{ .Labels.kind }} controller keeps failing to write {{ .Labels.resource }}"

  - name: StatuteWatchesFailing
    query: sum by (kind) (rate(statute_watch_errors_total[2m]))
    for: 3m
    severity: warning
    summary: "The {{ .Labels.kind }} controller cannot follow the cluster, so its statuses may be stale"

  - name: StatuteSettingsIgnored
    query: max by (configmap) (statute_settings_ignored)
    for: 2m
    severity: warning
    summary: "The settings in the ConfigMap {{ .Labels.configmap }} are not in force"

  # The gateways' proxies serve this series, from the moment that they load Statute's filter.
  - name: StatuteFailingOpen
    query: sum by (job, instance) (rate(statute_filter_failed_open_total[2m]))
    for: 3m
    severity: critical
    summary: "The proxy {{ .Labels.instance }} lets requests pass unchecked, since a backend does not answer"
