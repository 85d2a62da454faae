# Made by scripts/generate. Do not edit.
apiVersion: 1
groups:
  - orgId: 1
    name: statute
    folder: "Statute"
    interval: 1m
    rules:
      - uid: statute-policy-overridden
        title: StatutePolicyOverridden
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Overridden"}) unless on (kind, policy_namespace, policy) statute_replaced_default) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 2m
        noDataState: OK
        execErrState: Error
        labels:
          severity: warning
          namespace: "{{ .Labels.policy_namespace }}"
        annotations:
          summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is wholly overridden"
          runbook_url: "docs/alerts.md#statutepolicyoverridden"
      - uid: statute-overridden-policies-rising
        title: StatuteOverriddenPoliciesRising
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (max by (kind) (statute_overridden_policies) - min by (kind) (min_over_time(statute_overridden_policies[1h])) or max by (kind) (statute_policy_conditions{mode="protect", type="Programmed", reason="Overridden"}) - min by (kind) (min_over_time(statute_policy_conditions{mode="protect", type="Programmed", reason="Overridden"}[1h]))) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 5m
        noDataState: OK
        execErrState: Error
        labels:
          severity: info
          namespace: "statute-system"
        annotations:
          summary: "The count of wholly overridden {{ .Labels.kind }} objects has risen in the last hour"
          runbook_url: "docs/alerts.md#statuteoverriddenpoliciesrising"
      - uid: statute-policy-rejected
        title: StatutePolicyRejected
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Rejected"})) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 2m
        noDataState: OK
        execErrState: Error
        labels:
          severity: warning
          namespace: "{{ .Labels.policy_namespace }}"
        annotations:
          summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is rejected"
          runbook_url: "docs/alerts.md#statutepolicyrejected"
      - uid: statute-policy-pending
        title: StatutePolicyPending
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{phase="Pending"})) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 15m
        noDataState: OK
        execErrState: Error
        labels:
          severity: warning
          namespace: "{{ .Labels.policy_namespace }}"
        annotations:
          summary: "{{ .Labels.kind }} {{ .Labels.policy_namespace }}/{{ .Labels.policy }} is still not confirmed by its backend"
          runbook_url: "docs/alerts.md#statutepolicypending"
      - uid: statute-auth-unscheduled
        title: StatuteAuthUnscheduled
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (max by (kind, policy_namespace, policy) (statute_policy_not_in_effect{kind="AuthPolicy", phase="Unscheduled"})) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 5m
        noDataState: OK
        execErrState: Error
        labels:
          severity: warning
          namespace: "{{ .Labels.policy_namespace }}"
        annotations:
          summary: "AuthPolicy {{ .Labels.policy_namespace }}/{{ .Labels.policy }} guards nothing"
          runbook_url: "docs/alerts.md#statuteauthunscheduled"
      - uid: statute-route-open
        title: StatuteRouteOpen
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (max by (route_kind, route_namespace, route, reason) (statute_open_route{public="false"})) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 5m
        noDataState: OK
        execErrState: Error
        labels:
          severity: warning
          namespace: "{{ .Labels.route_namespace }}"
        annotations:
          summary: "{{ .Labels.route_kind }} {{ .Labels.route_namespace }}/{{ .Labels.route }} admits callers without credentials ({{ .Labels.reason }})"
          runbook_url: "docs/alerts.md#statuterouteopen"
      - uid: statute-budget-nearly-full
        title: StatuteBudgetNearlyFull
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (max by (budget, gateway) (statute_budget_used_bytes / statute_budget_bytes) - 0.8) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 10m
        noDataState: OK
        execErrState: Error
        labels:
          severity: warning
          namespace: "statute-system"
        annotations:
          summary: "The budget {{ .Labels.budget }} {{ .Labels.gateway }} is over 80% full"
          runbook_url: "docs/alerts.md#statutebudgetnearlyfull"
      - uid: statute-reference-missing
        title: StatuteReferenceMissing
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (sum by (kind) (statute_policy_conditions{type="ResolvedRefs", status="False"})) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 5m
        noDataState: OK
        execErrState: Error
        labels:
          severity: warning
          namespace: "statute-system"
        annotations:
          summary: "At least one {{ .Labels.kind }} refers to something that does not exist"
          runbook_url: "docs/alerts.md#statutereferencemissing"
      - uid: statute-no-leader
        title: StatuteNoLeader
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (group by (kind) (last_over_time(statute_leader[1d])) unless max by (kind) (statute_leader) == 1) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 5m
        noDataState: OK
        execErrState: Error
        labels:
          severity: critical
          namespace: "statute-system"
        annotations:
          summary: "No replica of the {{ .Labels.kind }} controller is leading"
          runbook_url: "docs/alerts.md#statutenoleader"
      - uid: statute-writes-failing
        title: StatuteWritesFailing
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (sum by (kind, resource) (rate(statute_api_writes_total{outcome=~"refused|error|timeout"}[5m]))) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 10m
        noDataState: OK
        execErrState: Error
        labels:
          severity: warning
          namespace: "statute-system"
        annotations:
          summary: "The {{ .Labels.kind }} controller keeps failing to write {{ .Labels.resource }}"
          runbook_url: "docs/alerts.md#statutewritesfailing"
      - uid: statute-watches-failing
        title: StatuteWatchesFailing
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (sum by (kind) (rate(statute_watch_errors_total[2m]))) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 3m
        noDataState: OK
        execErrState: Error
        labels:
          severity: warning
          namespace: "statute-system"
        annotations:
          summary: "The {{ .Labels.kind }} controller cannot follow the cluster, so its statuses may be stale"
          runbook_url: "docs/alerts.md#statutewatchesfailing"
      - uid: statute-settings-ignored
        title: StatuteSettingsIgnored
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (max by (configmap) (statute_settings_ignored)) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 2m
        noDataState: OK
        execErrState: Error
        labels:
          severity: warning
          namespace: "statute-system"
        annotations:
          summary: "The settings in the ConfigMap {{ .Labels.configmap }} are not in force"
          runbook_url: "docs/alerts.md#statutesettingsignored"
      - uid: statute-failing-open
        title: StatuteFailingOpen
        condition: B
        data:
          - refId: A
            datasourceUid: "prometheus"
            relativeTimeRange: {from: 600, to: 0}
            model:
              refId: A
              instant: true
              range: false
              expr: |-
                (sum by (job, instance) (rate(statute_filter_failed_open_total[2m]))) or 0 * group by (kind) (statute_build_info)
          - refId: B
            datasourceUid: __expr__
            relativeTimeRange: {from: 0, to: 0}
            model:
              refId: B
              type: threshold
              expression: A
              conditions:
                - evaluator: {type: gt, params: [0]}
        for: 3m
        noDataState: OK
        execErrState: Error
        labels:
          severity: critical
          namespace: "statute-system"
        annotations:
          summary: "The proxy {{ .Labels.instance }} lets requests pass unchecked, since a backend does not answer"
          runbook_url: "docs/alerts.md#statutefailingopen"
