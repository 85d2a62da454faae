kind: PlanPolicy
group: extensions.kuadrant.io
uses: [routes, fragments]
rules:
  cluster:
    - {group: extensions.kuadrant.io, resources: [planpolicies], verbs: [patch]}
    - {group: kuadrant.io, resources: [ratelimitpolicies, tokenratelimitpolicies], verbs: [list, watch, create, patch, delete]}
