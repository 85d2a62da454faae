{{/* Made from charts/library by scripts/generate. Do not edit. */}}
{{/* A ValidatingAdmissionPolicy and its binding. Takes name, resources, when, expression and message. */}}
{{- define "statute.admission" -}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .name }}
  labels:
    app.kubernetes.io/part-of: statute
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- range .resources }}
      - apiGroups: [{{ quote .group }}]
        apiVersions: ["*"]
        resources: [{{ .name }}]
        operations: [{{ join ", " (.operations | default (list "CREATE" "UPDATE")) }}]
      {{- end }}
  matchConditions:
    - name: applies
      expression: {{ quote .when }}
  validations:
    - expression: {{ quote .expression }}
      message: {{ quote .message }}
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels:
    app.kubernetes.io/part-of: statute
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
{{- end }}
{{/*
Everything that one controller needs. Its chart says what is special to it in kind.yaml:

  kind    the kind of its policies
  group   their API group
  namesSecrets  whether its policies can name Secrets that Authorino reads
  uses    the parts of "statute.parts" that it shares with other controllers
  flags   the values that become flags of its own
  rules   its own permissions, by scope: cluster, namespace (Statute's), authorino or limitador
*/}}
{{- define "statute.controller" -}}
{{- $own := omit .Values "global" "enabled" "library" }}
{{- $kind := .Files.Get "kind.yaml" | fromYaml }}
{{- $c := dict
  "name" (printf "%s-controller" .Chart.Name)
  "namespace" .Release.Namespace
  "version" .Chart.AppVersion
  "group" $kind.group
  "namesSecrets" $kind.namesSecrets
  "plural" (printf "%sies" (trimSuffix "y" .Chart.Name))
  "values" (mergeOverwrite (deepCopy .Values.global) $own)
}}
{{- $shared := include "statute.parts" $c | fromYaml }}
{{- $parts := list $shared.common }}
{{- range $kind.uses }}
  {{- $parts = append $parts (get $shared .) }}
{{- end }}
{{- $_ := set $c "parts" (append $parts $kind) }}

{{- if and $c.values.installCRD (not $c.values.readOnly) }}
{{- with .Files.Get "definition.yaml" | fromYaml }}
---
{{ include "statute.kept" (list $ .) }}
{{- end }}
{{- end }}
{{ include "statute.rbac" $c }}
{{- if not $c.values.readOnly }}
{{ include "statute.userRoles" $c }}
{{- end }}
{{ include "statute.workload" $c }}
{{ include "statute.network" $c }}
{{- end }}

{{- define "statute.selector" -}}
app.kubernetes.io/name: {{ .name }}
app.kubernetes.io/part-of: statute
{{- end }}

{{- define "statute.labels" -}}
{{ include "statute.selector" . }}
app.kubernetes.io/version: {{ quote .version }}
{{- with omit (.values.commonLabels | default dict) "app.kubernetes.io/name" "app.kubernetes.io/part-of" "app.kubernetes.io/version" }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "statute.labelsAndAnnotations" -}}
{{- with .values.commonAnnotations -}}
annotations: {{- toYaml . | nindent 2 }}
{{ end -}}
labels: {{- include "statute.labels" . | nindent 2 }}
{{- end }}

{{- define "statute.metadata" -}}
name: {{ .name }}
namespace: {{ quote .namespace }}
{{ include "statute.labelsAndAnnotations" . }}
{{- end }}

{{/*
An object that must outlive its release. Takes the root and the object.

A rollback reads the annotation from the stored object. If an upgrade that adopts one fails before writing to it, the
rollback deletes it, and a CRD takes every policy with it. So one that exists must have the annotation beforehand.
*/}}
{{- define "statute.kept" -}}
{{- $object := last . }}
{{- $namespace := $object.metadata.namespace | default "" }}
{{- if (first .).Capabilities.APIVersions.Has $object.apiVersion }}
{{- with lookup $object.apiVersion $object.kind $namespace $object.metadata.name }}
  {{- if ne (dig "metadata" "annotations" "helm.sh/resource-policy" "" .) "keep" }}
    {{- $which := list (lower .kind) .metadata.name (and $namespace (print "-n " $namespace)) | compact | join " " }}
    {{- fail (printf "a rollback could delete an object that exists already; first run: kubectl annotate %s helm.sh/resource-policy=keep" $which) }}
  {{- end }}
{{- end }}
{{- end }}
{{- $annotations := dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Delete=false,Prune=false,ServerSideApply=true"
}}
{{- merge $object (dict "metadata" (dict "annotations" $annotations)) | toYaml }}
{{- end }}
{{- define "statute.network" -}}
---
apiVersion: v1
kind: Service
metadata: {{- include "statute.metadata" . | nindent 2 }}
spec:
  selector: {{- include "statute.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
    {{- with .grpcPort }}
    - name: grpc
      port: {{ . }}
      targetPort: grpc
    {{- end }}

{{- with .values.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- merge (include "statute.metadata" $ | fromYaml) (pick . "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "statute.selector" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
{{- end }}
{{- end }}

{{- with .values.networkPolicy }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "statute.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "statute.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - ports:
        - port: metrics
      {{- with .from }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if $.grpcPort }}
    - ports:
        - port: grpc
    - ports:
        - port: metrics
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/part-of: statute
    {{- end }}
  {{- with .egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{/* The flags and permissions that several controllers have. Every controller has `common`. */}}
{{- define "statute.parts" -}}
{{- $marks := ne .values.markAffected "none" -}}
common:
  flags: [leaseDuration, passDeadline, gracePeriod, logFormat, markAffected, legacyEnforced, readOnly]
  rules:
    cluster:
      - {group: {{ .group }}, resources: [{{ .plural }}], verbs: [list, watch]}
      - {group: {{ .group }}, resources: [{{ .plural }}/status], verbs: [patch]}
      - {group: "", resources: [namespaces], verbs: [list, watch]}
      - {group: gateway.networking.k8s.io, resources: [gateways, listenersets], verbs: [list, watch]}
      {{- if $marks }}
      - {group: gateway.networking.k8s.io, resources: [gateways/status, listenersets/status], verbs: [patch]}
      {{- end }}
      - {group: events.k8s.io, resources: [events], verbs: [create]}
      - {group: apiextensions.k8s.io, resources: [customresourcedefinitions], verbs: [get, list, watch]}
    {{- if not .values.readOnly }}
    namespace:
      # RBAC cannot restrict `create` by name.
      - {group: coordination.k8s.io, resources: [leases], verbs: [create]}
      - {group: coordination.k8s.io, resources: [leases], names: [{{ .name }}], verbs: [get, watch, update]}
    {{- end }}

routes:
  rules:
    cluster:
      - {group: gateway.networking.k8s.io, resources: [gatewayclasses, httproutes, grpcroutes], verbs: [list, watch]}
      - {group: gateway.envoyproxy.io, resources: [httproutefilters], verbs: [list, watch]}
      {{- if $marks }}
      - {group: gateway.networking.k8s.io, resources: [httproutes/status, grpcroutes/status], verbs: [patch]}
      {{- end }}

fragments:
  rules:
    namespace:
      - {group: "", resources: [configmaps], verbs: &manage [list, watch, create, patch, delete]}

filter:
  flags: [istioControllerNames, envoyGatewayControllerNames, takeOverLossyFilters, verifyProxies, envoyGatewayNamespace, namespaceShares]
  rules:
    cluster:
      - {group: "", resources: [pods], verbs: [list, watch]}
      - {group: gateway.envoyproxy.io, resources: [envoyproxies], verbs: [list, watch]}
      - {group: extensions.istio.io, resources: [wasmplugins], verbs: *manage}
      - {group: networking.istio.io, resources: [envoyfilters], verbs: *manage}
      - {group: gateway.envoyproxy.io, resources: [envoyextensionpolicies, envoypatchpolicies], verbs: *manage}

limitador:
  flags: [limitador, verifyLimits, clusterDomain]
  rules:
    limitador:
      - {group: limitador.kuadrant.io, resources: [limitadors], verbs: [list, watch, patch]}
      {{- if .values.verifyLimits }}
      - {group: "", resources: [pods], verbs: [list, watch]}
      {{- else }}
      - {group: apps, resources: [deployments], verbs: [list, watch]}
      {{- end }}
{{- end }}
{{/* The ServiceAccount, and a role with its binding for each scope in which the controller has rules. */}}
{{- define "statute.rbac" -}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "statute.metadata" . | nindent 2 }}

{{- range $scope := list "cluster" "namespace" "authorino" "limitador" }}
{{- $rules := list }}
{{- range $.parts }}
  {{- range dig "rules" $scope list . }}
    {{- $verbs := $.values.readOnly | ternary (without .verbs "create" "update" "patch" "delete") .verbs }}
    {{- if $verbs }}
      {{- $rules = append $rules (set (deepCopy .) "verbs" $verbs) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $role := dict "kind" "Role" "name" (printf "statute-%s" $.name) "rules" $rules "controller" $ }}
{{- if eq $scope "cluster" }}
  {{- $_ := set $role "kind" "ClusterRole" }}
{{- else if eq $scope "namespace" }}
  {{- $_ := set $role "namespace" $.namespace }}
{{- else }}
  {{- $_ := set $role "namespace" (get $.values $scope | dir) }}
  {{- $_ := set $role "name" (printf "%s-%s" $role.name $scope) }}
{{- end }}
{{- if $rules }}
{{ include "statute.role" $role }}
{{- end }}
{{- end }}
{{- end }}

{{/*
Roles for the kind's users, which join Kubernetes' own. Whoever can write a kind that names Secrets can have Authorino send
them any of its own, so that role joins only once Secrets are confined.
*/}}
{{- define "statute.userRoles" -}}
{{- $writes := list "create" "update" "patch" "delete" "deletecollection" }}
{{- $joins := ne .values.aggregateRoles false }}
{{- range $role, $verbs := dict "view" (list "get" "list" "watch") "edit" $writes }}
{{- $into := eq $role "view" | ternary (list "view" "edit" "admin") (list "edit" "admin") }}
{{- $isSafe := or (eq $role "view") $.values.confineSecrets (not $.namesSecrets) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: statute-{{ $.plural }}-{{ $role }}
  {{- include "statute.labelsAndAnnotations" $ | nindent 2 }}
    {{- range and $joins $isSafe | empty | ternary list $into }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
    {{- end }}
rules:
  - apiGroups: [{{ quote $.group }}]
    resources: [{{ $.plural }}]
    verbs: [{{ join ", " $verbs }}]
{{- end }}
{{- end }}

{{- define "statute.role" -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata: {{- include "statute.roleMetadata" . | nindent 2 }}
rules:
  {{- range .rules }}
  - apiGroups: [{{ quote .group }}]
    resources: [{{ join ", " .resources }}]
    {{- with .names }}
    resourceNames: [{{ join ", " . }}]
    {{- end }}
    verbs: [{{ join ", " .verbs }}]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata: {{- include "statute.roleMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ .controller.name }}
    namespace: {{ quote .controller.namespace }}
{{- end }}

{{- define "statute.roleMetadata" -}}
name: {{ .name }}
{{- with .namespace }}
namespace: {{ quote . }}
{{- end }}
{{ include "statute.labelsAndAnnotations" .controller }}
{{- end }}
{{- define "statute.workload" -}}
{{- $v := .values -}}
{{- /* Without a Lease, a second replica would count every policy again. */ -}}
{{- $replicas := $v.readOnly | ternary (min 1 $v.replicas) $v.replicas | int -}}
{{- $repository := $v.image.repository | default (printf "statute/%s" .name) -}}
{{- $image := list (trimSuffix "/" $v.image.registry) $repository | compact | join "/" -}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "statute.metadata" . | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  strategy:
    rollingUpdate:
      maxSurge: {{ $v.readOnly | ternary 0 1 }}
      maxUnavailable: {{ $v.readOnly | ternary 1 0 }}
  selector:
    matchLabels: {{- include "statute.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "statute.labels" . | fromYaml) $v.podLabels | toYaml | nindent 8 }}
      {{- with $v.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .name }}
      enableServiceLinks: false
      {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
      securityContext: {{- mergeOverwrite $restricted ($v.podSecurityContext | default dict) | toYaml | nindent 8 }}
      containers:
        - name: controller
          image: {{ printf "%s:%s" $image ($v.image.tag | default .version) | quote }}
          imagePullPolicy: {{ $v.image.pullPolicy }}
          args: {{- include "statute.args" . | nindent 12 }}
          {{- with $v.env }}
          env:
            {{- range $name, $value := . }}
            - name: {{ quote $name }}
              value: {{ quote $value }}
            {{- end }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: 8080
            {{- with .grpcPort }}
            - name: grpc
              containerPort: {{ . }}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml $v.resources | nindent 12 }}
          {{- $restricted = dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
          securityContext: {{- mergeOverwrite $restricted ($v.securityContext | default dict) | toYaml | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- with .caConfigMap }}
          volumeMounts: [{name: authorities, mountPath: /authorities, readOnly: true}]
      volumes: [{name: authorities, configMap: {name: {{ quote . }} } }]
      {{- end }}
      {{- with $v.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with $v.spreadOver }}
      topologySpreadConstraints:
        {{- range . }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "statute.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      {{- range $field := list "affinity" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $v $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "statute.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "statute.selector" . | nindent 6 }}
{{- end }}
{{- end }}

{{/* A flag whose value is unset or an empty list is left out. */}}
{{- define "statute.args" -}}
{{ with .subcommand -}}
- {{ . }}
{{ end -}}
- --namespace={{ .namespace }}
- --metrics-addr=0.0.0.0:8080
{{- if .caConfigMap }}
- --provider-ca-file=/authorities/ca.crt
{{- end }}
{{- range .parts }}
{{- range $key := .flags }}
{{- $value := get $.values $key }}
{{- if or $value (kindIs "bool" $value) }}
- --{{ kebabcase $key }}={{ join "," $value }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
