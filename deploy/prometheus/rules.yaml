# Made by scripts/generate. Do not edit.
groups:
  - name: statute
    rules:
      - alert: StatutePolicyOverridden
        expr: |-
          (max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Overridden"})) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is wholly overridden"
          runbook_url: "docs/alerts.md#statutepolicyoverridden"
      - alert: StatuteOverriddenPoliciesRising
        expr: |-
          (max by (kind) (statute_policy_conditions{mode="protect", type="Programmed", reason="Overridden"}) - min by (kind) (min_over_time(statute_policy_conditions{mode="protect", type="Programmed", reason="Overridden"}[1h]))) > 0
        for: 5m
        labels:
          severity: info
        annotations:
          summary: "The count of wholly overridden {{ .Labels.kind }} objects has risen in the last hour"
          runbook_url: "docs/alerts.md#statuteoverriddenpoliciesrising"
      - alert: StatutePolicyRejected
        expr: |-
          (max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Rejected"})) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is rejected"
          runbook_url: "docs/alerts.md#statutepolicyrejected"
      - alert: StatutePolicyPending
        expr: |-
          (max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Pending"})) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is still not confirmed by its backend"
          runbook_url: "docs/alerts.md#statutepolicypending"
      - alert: StatuteReferenceMissing
        expr: |-
          (sum by (kind) (statute_policy_conditions{type="ResolvedRefs", status="False"})) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "At least one {{ .Labels.kind }} refers to something that does not exist"
          runbook_url: "docs/alerts.md#statutereferencemissing"
      - alert: StatuteNoLeader
        expr: |-
          (group by (kind) (last_over_time(statute_leader[1d])) unless max by (kind) (statute_leader) == 1) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No replica of the {{ .Labels.kind }} controller is leading"
          runbook_url: "docs/alerts.md#statutenoleader"
      - alert: StatuteWritesFailing
        expr: |-
          (sum by (kind, resource) (rate(statute_api_writes_total{outcome=~"refused|error|timeout"}[5m]))) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The {{ .Labels.kind }} controller keeps failing to write {{ .Labels.resource }}"
          runbook_url: "docs/alerts.md#statutewritesfailing"
      - alert: StatuteSettingsIgnored
        expr: |-
          (max by (configmap) (statute_settings_ignored)) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The settings in the ConfigMap {{ .Labels.configmap }} are not in force"
          runbook_url: "docs/alerts.md#statutesettingsignored"
      - alert: StatuteFailingOpen
        expr: |-
          (sum by (job, instance) (rate(statute_filter_failed_open_total[2m]))) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "The proxy {{ .Labels.instance }} lets requests pass unchecked, since a backend does not answer"
          runbook_url: "docs/alerts.md#statutefailingopen"
