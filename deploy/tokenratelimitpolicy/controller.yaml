# Made by scripts/generate. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tokenratelimitpolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tokenratelimitpolicy-controller
      app.kubernetes.io/part-of: statute
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tokenratelimitpolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: statute-tokenratelimitpolicy-controller
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: ["kuadrant.io"]
    resources: [tokenratelimitpolicies]
    verbs: [list, watch]
  - apiGroups: ["kuadrant.io"]
    resources: [tokenratelimitpolicies/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: [gateways, listenersets]
    verbs: [list, watch]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: [gateways/status, listenersets/status]
    verbs: [patch]
  - apiGroups: ["events.k8s.io"]
    resources: [events]
    verbs: [create]
  - apiGroups: ["apiextensions.k8s.io"]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: [gatewayclasses, httproutes, grpcroutes]
    verbs: [list, watch]
  - apiGroups: ["gateway.envoyproxy.io"]
    resources: [httproutefilters]
    verbs: [list, watch]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: [httproutes/status, grpcroutes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: ["gateway.envoyproxy.io"]
    resources: [envoyproxies]
    verbs: [list, watch]
  - apiGroups: ["extensions.istio.io"]
    resources: [wasmplugins]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: ["networking.istio.io"]
    resources: [envoyfilters]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: ["gateway.envoyproxy.io"]
    resources: [envoyextensionpolicies, envoypatchpolicies]
    verbs: [list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: statute-tokenratelimitpolicies-edit
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: ["kuadrant.io"]
    resources: [tokenratelimitpolicies]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: statute-tokenratelimitpolicies-view
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: ["kuadrant.io"]
    resources: [tokenratelimitpolicies]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: statute-tokenratelimitpolicy-controller
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: statute-tokenratelimitpolicy-controller
subjects:
  - kind: ServiceAccount
    name: tokenratelimitpolicy-controller
    namespace: "statute-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: statute-tokenratelimitpolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    verbs: [create]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    resourceNames: [tokenratelimitpolicy-controller]
    verbs: [get, watch, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: statute-tokenratelimitpolicy-controller-limitador
  namespace: "kuadrant-system"
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: ["limitador.kuadrant.io"]
    resources: [limitadors]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: statute-tokenratelimitpolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: statute-tokenratelimitpolicy-controller
subjects:
  - kind: ServiceAccount
    name: tokenratelimitpolicy-controller
    namespace: "statute-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: statute-tokenratelimitpolicy-controller-limitador
  namespace: "kuadrant-system"
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: statute-tokenratelimitpolicy-controller-limitador
subjects:
  - kind: ServiceAccount
    name: tokenratelimitpolicy-controller
    namespace: "statute-system"
---
apiVersion: v1
kind: Service
metadata:
  name: tokenratelimitpolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tokenratelimitpolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tokenratelimitpolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: tokenratelimitpolicy-controller
      app.kubernetes.io/part-of: statute
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tokenratelimitpolicy-controller
        app.kubernetes.io/part-of: statute
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: tokenratelimitpolicy-controller
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: "statute/tokenratelimitpolicy-controller:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --namespace=statute-system
            - --metrics-addr=0.0.0.0:8080
            - --lease-duration=15s
            - --pass-deadline=2m
            - --grace-period=60s
            - --log-format=text
            - --mark-affected=targets
            - --legacy-enforced=false
            - --read-only=false
            - --take-over-lossy-filters=false
            - --limitador=kuadrant-system/limitador
            - --verify-limits=true
            - --cluster-domain=cluster.local
          ports:
            - name: metrics
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tokenratelimitpolicy-controller
              app.kubernetes.io/part-of: statute
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tokenratelimitpolicy-controller
              app.kubernetes.io/part-of: statute
