# Made by scripts/generate. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tlspolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tlspolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tlspolicy-controller
      app.kubernetes.io/part-of: statute
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tlspolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tlspolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: statute-tlspolicy-controller
  labels:
    app.kubernetes.io/name: tlspolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: ["kuadrant.io"]
    resources: [tlspolicies]
    verbs: [list, watch]
  - apiGroups: ["kuadrant.io"]
    resources: [tlspolicies/status]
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
  - apiGroups: ["cert-manager.io"]
    resources: [issuers, clusterissuers]
    verbs: [list, watch]
  - apiGroups: ["cert-manager.io"]
    resources: [certificates]
    verbs: [list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: statute-tlspolicies-edit
  labels:
    app.kubernetes.io/name: tlspolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: ["kuadrant.io"]
    resources: [tlspolicies]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: statute-tlspolicies-view
  labels:
    app.kubernetes.io/name: tlspolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: ["kuadrant.io"]
    resources: [tlspolicies]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: statute-tlspolicy-controller
  labels:
    app.kubernetes.io/name: tlspolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: statute-tlspolicy-controller
subjects:
  - kind: ServiceAccount
    name: tlspolicy-controller
    namespace: "statute-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: statute-tlspolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tlspolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    verbs: [create]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    resourceNames: [tlspolicy-controller]
    verbs: [get, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: statute-tlspolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tlspolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: statute-tlspolicy-controller
subjects:
  - kind: ServiceAccount
    name: tlspolicy-controller
    namespace: "statute-system"
---
apiVersion: v1
kind: Service
metadata:
  name: tlspolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tlspolicy-controller
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: tlspolicy-controller
    app.kubernetes.io/part-of: statute
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tlspolicy-controller
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: tlspolicy-controller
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
      app.kubernetes.io/name: tlspolicy-controller
      app.kubernetes.io/part-of: statute
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tlspolicy-controller
        app.kubernetes.io/part-of: statute
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: tlspolicy-controller
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: "statute/tlspolicy-controller:0.1.0"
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
              app.kubernetes.io/name: tlspolicy-controller
              app.kubernetes.io/part-of: statute
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tlspolicy-controller
              app.kubernetes.io/part-of: statute
