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
