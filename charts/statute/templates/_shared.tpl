{{/* The metadata of an object that serves all controllers. Takes its name, its namespace, and further labels. */}}
{{- define "statute.shared.metadata" -}}
name: {{ index . 0 | quote }}
namespace: {{ index . 1 | quote }}
labels: {{- merge (dict "app.kubernetes.io/part-of" "statute") (index . 2) | toYaml | nindent 2 }}
{{- end }}

{{/* A backend object, under the name that the controllers are given. Takes the root, apiVersion, kind and default spec. */}}
{{- define "statute.shared.backend" -}}
{{- $root := index . 0 }}
{{- $key := index . 2 | lower }}
{{- $defaults := ($root.Files.Get "controller-values.yaml" | fromYaml).global }}
{{- $name := get $root.Values.global $key | default (get $defaults $key) }}
{{- range $chart, $controller := $root.Subcharts }}
  {{- if ne $name (get $controller.Values $key | default $name) }}
    {{- fail (printf "%s.create makes %s, so set global.%s in place of %s.%s" $key $name $key $chart $key) }}
  {{- end }}
{{- end }}
{{- $object := dict
  "apiVersion" (index . 1)
  "kind" (index . 2)
  "metadata" (include "statute.shared.metadata" (list (base $name) (dir $name) dict) | fromYaml)
  "spec" (mergeOverwrite (index . 3) (get $root.Values $key).spec)
}}
{{- include "statute.kept" (list $root $object) }}
{{- end }}

{{/* An alert's annotations. Takes the root and the alert. */}}
{{- define "statute.shared.annotations" -}}
{{- $root := first . }}
{{- $alert := last . -}}
summary: {{ quote $alert.summary }}
runbook_url: {{ printf "%s#%s" $root.Values.runbookUrl (lower $alert.name) | quote }}
{{- end }}

{{/* An alert's labels. Takes the root and the alert. `namespace` is there to route by. */}}
{{- define "statute.shared.labels" -}}
{{- $alert := last . -}}
severity: {{ $alert.severity }}
namespace: {{ $alert.namespace | default (first .).Release.Namespace | quote }}
{{- end }}
