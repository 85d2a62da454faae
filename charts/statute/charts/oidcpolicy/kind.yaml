kind: OIDCPolicy
group: extensions.kuadrant.io
namesSecrets: true
uses: [routes]
rules:
  cluster:
    - {group: extensions.kuadrant.io, resources: [oidcpolicies], verbs: [patch]}
    - {group: kuadrant.io, resources: [authpolicies], verbs: [list, watch, create, patch, delete]}
    - {group: gateway.networking.k8s.io, resources: [httproutes], verbs: [create, patch, delete]}
  namespace:
    - {group: "", resources: [pods], verbs: [list, watch]}
