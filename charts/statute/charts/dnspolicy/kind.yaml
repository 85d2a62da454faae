kind: DNSPolicy
group: kuadrant.io
flags: [ttl, lbTtl]
rules:
  cluster:
    - {group: kuadrant.io, resources: [dnsrecords], verbs: [list, watch, create, patch, delete]}
