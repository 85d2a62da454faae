kind: AuthPolicy
group: kuadrant.io
namesSecrets: true
uses: [routes, fragments, filter]
flags: [authorino, clusterDomain, hostGuard, confineSecrets]
rules:
  authorino:
    - {group: operator.authorino.kuadrant.io, resources: [authorinos], verbs: [list, watch]}
    - {group: apps, resources: [deployments], verbs: [list, watch]}
    - {group: "", resources: [secrets], verbs: [list, watch]}
    - {group: authorino.kuadrant.io, resources: [authconfigs], verbs: [list, watch, create, patch, delete]}
