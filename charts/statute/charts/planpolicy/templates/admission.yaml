{{- /* RBAC cannot restrict a role to names with a prefix. Without this the controller could rewrite every filter. */ -}}
{{- if semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version }}
{{- $rule := dict
  "name" "statute-planpolicy-controller"
  "resources" (list (dict "group" "" "name" "configmaps" "operations" (list "CREATE" "UPDATE" "DELETE")))
  "when" (printf "request.userInfo.username == 'system:serviceaccount:%s:planpolicy-controller'" .Release.Namespace)
  "expression" "(object == null ? oldObject : object).metadata.name.startsWith('plan.')"
  "message" "the PlanPolicy controller may write only the ConfigMaps whose names begin with plan."
}}
{{ include "statute.admission" $rule }}
{{- end }}
