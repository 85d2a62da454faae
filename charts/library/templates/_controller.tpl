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
