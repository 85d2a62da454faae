{{- /* Empty, it means wasm-shim. A filter keeps its module if the ConfigMap goes away. */ -}}
{{- if .Values.filter.create }}
{{- $module := .Values.filter.module | default dict | deepCopy }}
{{- with $module.gateways }}
{{- $_ := set $module "gateways" (join "," .) }}
{{- else }}
{{- $_ := unset $module "gateways" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "statute.shared.metadata" (list "filter-module" .Release.Namespace dict) | nindent 2 }}
{{- with $module }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
