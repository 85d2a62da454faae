# Every key under `global` can also be given for one controller alone, which wins: at the top level of that
# controller's chart, or under its name (such as `tlspolicy`) in the chart `statute`.
global:
  image:
    # The registry, and any path in it, that holds your images.
    registry: ""
    # Empty for statute/<kind>policy-controller.
    repository: ""
    # Empty for the chart's appVersion. It may end in @sha256:<digest>.
    tag: ""
    pullPolicy: IfNotPresent
    # Names of Secrets.
    pullSecrets: []

  # Install and upgrade the kind's CRD. Helm never deletes it.
  installCRD: true

  # Run beside Kuadrant and only serve metrics: one replica, no CRD, and no permission to write.
  readOnly: false

  # Let those who have the roles view, edit and admin in a namespace read and write its policies.
  aggregateRoles: true

  # With more than one there is also a PodDisruptionBudget.
  replicas: 2
  resources:
    requests:
      cpu: 10m
      memory: 32Mi
    limits:
      memory: 256Mi
  # Replicas are spread over these node labels where the scheduler can.
  spreadOver:
    - kubernetes.io/hostname
    - topology.kubernetes.io/zone
  affinity: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  # Merged over settings that meet the Pod Security level "restricted".
  podSecurityContext: {}
  securityContext: {}
  # For each of a controller's objects but its CRD.
  commonLabels: {}
  commonAnnotations: {}
  podLabels: {}
  podAnnotations: {}
  # Variables by name, such as RUST_LOG and OTEL_EXPORTER_OTLP_ENDPOINT.
  env: {}

  # Needs the Prometheus Operator.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s

  networkPolicy:
    enabled: false
    # The peers that may reach the metrics port. Empty admits any.
    from: []
    # Egress rules. Empty leaves egress open.
    egress: []

  # The rest are flags: leaseDuration is --lease-duration.
  leaseDuration: 15s
  passDeadline: 2m
  gracePeriod: 60s
  logFormat: text
  markAffected: targets
  legacyEnforced: false

  # authpolicy, ratelimitpolicy and tokenratelimitpolicy
  clusterDomain: cluster.local

  # authpolicy
  authorino: kuadrant-system/authorino
  hostGuard: true
  # Keep a policy to the Secrets that are granted to its namespace. Unset, it is off. oidcpolicy reads it too, for its roles.
  # confineSecrets:

  # ratelimitpolicy and tokenratelimitpolicy
  limitador: kuadrant-system/limitador
  verifyLimits: true

  # authpolicy, ratelimitpolicy and tokenratelimitpolicy
  istioControllerNames: []
  envoyGatewayControllerNames: []
  takeOverLossyFilters: false
  # The most of each shared budget that a namespace may take, in percent, such as ["*=10", payments=40].
  namespaceShares: []
  # For Statute's own filter. Unset, the controller's defaults hold: true, and envoy-gateway-system.
  # verifyProxies:
  # envoyGatewayNamespace:

  # oidcpolicy. Policies with spec.login need the login service, which may read any Secret by its name.
  # login:
  #   enabled: true
  #   # Where providers' URLs may point. Unset, any address over HTTPS.
  #   allowedProviders: ["https://id.example.com"]
  #   # A ConfigMap whose ca.crt has further authorities to trust.
  #   caConfigMap: ""
  #   # Unset, as the controller's.
  #   replicas:
  #   resources:

  # dnspolicy, in seconds. Unset, the controller's defaults hold.
  # ttl:
  # lbTtl:
