{{- /* The login service: the controller's image, with a Deployment and an account of its own. */ -}}
{{- $values := mergeOverwrite (deepCopy .Values.global) (deepCopy (omit .Values "global" "enabled" "library")) }}
{{- $login := $values.login | default dict }}
{{- if and $login.enabled (not $values.readOnly) }}
{{- $_ := set $values.image "repository" ($values.image.repository | default "statute/oidcpolicy-controller") }}
{{- $rules := dict
  "cluster" (list
    (dict "group" "extensions.kuadrant.io" "resources" (list "oidcpolicies") "verbs" (list "list" "watch"))
    (dict "group" "" "resources" (list "secrets") "verbs" (list "get")))
  "namespace" (list
    (dict "group" "" "resources" (list "pods") "verbs" (list "list" "watch"))
    (dict "group" "" "resources" (list "secrets") "names" (list "oidcpolicy-login-keys") "verbs" (list "list" "watch"))
    (dict "group" "" "resources" (list "secrets") "verbs" (list "create")))
}}
{{- $c := dict
  "name" "oidcpolicy-login"
  "namespace" .Release.Namespace
  "version" .Chart.AppVersion
  "subcommand" "login"
  "grpcPort" 8090
  "caConfigMap" $login.caConfigMap
  "values" (mergeOverwrite $values (omit $login "enabled"))
  "parts" (list (dict "flags" (list "logFormat" "allowedProviders") "rules" $rules))
}}
{{ include "statute.rbac" $c }}
{{ include "statute.workload" $c }}
{{ include "statute.network" $c }}
{{- end }}
