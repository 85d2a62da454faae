# Made by scripts/generate. Do not edit.
groups:
  - name: statute
    rules:
      - alert: StatutePolicyOverridden
        expr: |-
          (max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Overridden"}) unless on (kind, policy_namespace, policy) statute_replaced_default) > 0
        for: 2m
        labels:
          severity: warning
          namespace: "{{ .Labels.policy_namespace }}"
        annotations:
          summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is wholly overridden"
          runbook_url: "docs/alerts.md#statutepolicyoverridden"
      - alert: StatuteOverriddenPoliciesRising
        expr: |-
          (max by (kind) (statute_overridden_policies) - min by (kind) (min_over_time(statute_overridden_policies[1h])) or max by (kind) (statute_policy_conditions{mode="protect", type="Programmed", reason="Overridden"}) - min by (kind) (min_over_time(statute_policy_conditions{mode="protect", type="Programmed", reason="Overridden"}[1h]))) > 0
        for: 5m
        labels:
          severity: info
          namespace: "statute-system"
        annotations:
          summary: "The count of wholly overridden {{ .Labels.kind }} objects has risen in the last hour"
          runbook_url: "docs/alerts.md#statuteoverriddenpoliciesrising"
      - alert: StatutePolicyRejected
        expr: |-
          (max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Rejected"})) > 0
        for: 2m
        labels:
          severity: warning
          namespace: "{{ .Labels.policy_namespace }}"
        annotations:
          summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is rejected"
          runbook_url: "docs/alerts.md#statutepolicyrejected"
      - alert: StatutePolicyPending
        expr: |-
          (max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Pending"})) > 0
        for: 15m
        labels:
          severity: warning
          namespace: "{{ .Labels.policy_namespace }}"
        annotations:
          summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is still not confirmed by its backend"
          runbook_url: "docs/alerts.md#statutepolicypending"
      - alert: StatuteAuthUnscheduled
        expr: |-
          (max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{kind="AuthPolicy", phase="Unscheduled"})) > 0
        for: 5m
        labels:
          severity: warning
          namespace: "{{ .Labels.policy_namespace }}"
        annotations:
          summary: "AuthPolicy {{ .Labels.policy_namespace }}/{{ .Labels.policy }} guards nothing"
          runbook_url: "docs/alerts.md#statuteauthunscheduled"
      - alert: StatuteRouteOpen
        expr: |-
          (max by (route_kind, route_namespace, route, reason) (statute_open_route{public="false"})) > 0
        for: 5m
        labels:
          severity: warning
          namespace: "{{ .Labels.route_namespace }}"
        annotations:
          summary: "{{ .Labels.route_kind }} {{ .Labels.route_namespace }}/{{ .Labels.route }} admits callers without credentials ({{ .Labels.reason }})"
          runbook_url: "docs/alerts.md#statuterouteopen"
      - alert: StatuteBudgetNearlyFull
        expr: |-
          (max by (budget, gateway) (statute_budget_used_bytes / statute_budget_bytes) - 0.8) > 0
        for: 10m
        labels:
          severity: warning
          namespace: "statute-system"
        annotations:
          summary: "The budget {{ .Labels.budget }} {{ .Labels.gateway }} is over 80% full"
          runbook_url: "docs/alerts.md#statutebudgetnearlyfull"
      - alert: StatuteReferenceMissing
        expr: |-
          (sum by (kind) (statute_policy_conditions{type="ResolvedRefs", status="False"})) > 0
        for: 5m
        labels:
          severity: warning
          namespace: "statute-system"
        annotations:
          summary: "At least one {{ .Labels.kind }} refers to something that does not exist"
          runbook_url: "docs/alerts.md#statutereferencemissing"
      - alert: StatuteNoLeader
        expr: |-
          (group by (kind) (last_over_time(statute_leader[1d])) unless max by (kind) (statute_leader) == 1) > 0
        for: 5m
        labels:
          severity: critical
          namespace: "statute-system"
        annotations:
          summary: "No replica of the {{ .Labels.kind }} controller is leading"
          runbook_url: "docs/alerts.md#statutenoleader"
      - alert: StatuteWritesFailing
        expr: |-
          (sum by (kind, resource) (rate(statute_api_writes_total{outcome=~"refused|error|timeout"}[5m]))) > 0
        for: 10m
        labels:
          severity: warning
          namespace: "statute-system"
        annotations:
          summary: "The {{ .Labels.kind }} controller keeps failing to write {{ .Labels.resource }}"
          runbook_url: "docs/alerts.md#statutewritesfailing"
      - alert: StatuteWatchesFailing
        expr: |-
          (sum by (kind) (rate(statute_watch_errors_total[2m]))) > 0
        for: 3m
        labels:
          severity: warning
          namespace: "statute-system"
        annotations:
          summary: "The {{ .Labels.kind }} controller cannot follow the cluster, so its statuses may be stale"
          runbook_url: "docs/alerts.md#statutewatchesfailing"
      - alert: StatuteSettingsIgnored
        expr: |-
          (max by (configmap) (statute_settings_ignored)) > 0
        for: 2m
        labels:
          severity: warning
          namespace: "statute-system"
        annotations:
          summary: "The settings in the ConfigMap {{ .Labels.configmap }} are not in force"
          runbook_url: "docs/alerts.md#statutesettingsignored"
      - alert: StatuteFailingOpen
        expr: |-
          (sum by (job, instance) (rate(statute_filter_failed_open_total[2m]))) > 0
        for: 3m
        labels:
          severity: critical
          namespace: "statute-system"
        annotations:
          summary: "The proxy {{ .Labels.instance }} lets requests pass unchecked, since a backend does not answer"
          runbook_url: "docs/alerts.md#statutefailingopen"
