# Made by scripts/generate. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: oidcpolicy-login
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: oidcpolicy-login
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: oidcpolicy-login
      app.kubernetes.io/part-of: statute
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: oidcpolicy-login
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: oidcpolicy-login
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: statute-oidcpolicy-login
  labels:
    app.kubernetes.io/name: oidcpolicy-login
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: ["extensions.kuadrant.io"]
    resources: [oidcpolicies]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: statute-oidcpolicy-login
  labels:
    app.kubernetes.io/name: oidcpolicy-login
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: statute-oidcpolicy-login
subjects:
  - kind: ServiceAccount
    name: oidcpolicy-login
    namespace: "statute-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: statute-oidcpolicy-login
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: oidcpolicy-login
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [oidcpolicy-login-keys]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: statute-oidcpolicy-login
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: oidcpolicy-login
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: statute-oidcpolicy-login
subjects:
  - kind: ServiceAccount
    name: oidcpolicy-login
    namespace: "statute-system"
---
apiVersion: v1
kind: Service
metadata:
  name: oidcpolicy-login
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: oidcpolicy-login
    app.kubernetes.io/part-of: statute
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: oidcpolicy-login
    app.kubernetes.io/part-of: statute
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
    - name: grpc
      port: 8090
      targetPort: grpc
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: oidcpolicy-login
  namespace: "statute-system"
  labels:
    app.kubernetes.io/name: oidcpolicy-login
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
      app.kubernetes.io/name: oidcpolicy-login
      app.kubernetes.io/part-of: statute
  template:
    metadata:
      labels:
        app.kubernetes.io/name: oidcpolicy-login
        app.kubernetes.io/part-of: statute
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: oidcpolicy-login
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: "statute/oidcpolicy-controller:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - login
            - --namespace=statute-system
            - --metrics-addr=0.0.0.0:8080
            - --log-format=text
          ports:
            - name: metrics
              containerPort: 8080
            - name: grpc
              containerPort: 8090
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
              app.kubernetes.io/name: oidcpolicy-login
              app.kubernetes.io/part-of: statute
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: oidcpolicy-login
              app.kubernetes.io/part-of: statute
