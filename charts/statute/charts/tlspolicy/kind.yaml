kind: TLSPolicy
group: kuadrant.io
rules:
  cluster:
    - {group: cert-manager.io, resources: [issuers, clusterissuers], verbs: [list, watch]}
    - {group: cert-manager.io, resources: [certificates], verbs: [list, watch, create, patch, delete]}
