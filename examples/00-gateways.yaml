# Two Gateways, one on Istio and one on Envoy Gateway, and a shop's routes.
apiVersion: v1
kind: Namespace
metadata: {name: edge}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: istio}
spec: {controllerName: istio.io/gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: envoy}
spec: {controllerName: gateway.envoyproxy.io/gatewayclass-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: public, namespace: edge}
spec:
  gatewayClassName: istio
  listeners:
  - name: store
    hostname: store.example.com
    port: 443
    protocol: HTTPS
    tls: {certificateRefs: [{name: store-tls}]}
    allowedRoutes: {namespaces: {from: All}}
  - name: payments
    hostname: pay.example.com
    port: 443
    protocol: HTTPS
    tls: {certificateRefs: [{name: payments-tls}]}
    allowedRoutes: {namespaces: {from: All}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: partners, namespace: edge}
spec:
  gatewayClassName: envoy
  listeners:
  - name: grpc
    hostname: partners.example.com
    port: 80
    protocol: HTTP
    allowedRoutes: {namespaces: {from: All}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: basket, namespace: shop}
spec:
  parentRefs: [{name: public, namespace: edge, sectionName: store}]
  rules:
  - name: view
    matches: [{path: {type: PathPrefix, value: /basket}}]
    backendRefs: [{name: shop, port: 80}]
  - name: order
    matches: [{method: POST, path: {type: Exact, value: /basket/order}}]
    backendRefs: [{name: shop, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: search, namespace: shop}
spec:
  parentRefs: [{name: public, namespace: edge, sectionName: store}]
  rules:
  - matches: [{path: {type: PathPrefix, value: /search}}]
    backendRefs: [{name: shop, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: assistant, namespace: shop}
spec:
  parentRefs: [{name: public, namespace: edge, sectionName: store}]
  rules:
  - matches: [{path: {type: PathPrefix, value: /assistant}}]
    backendRefs: [{name: shop, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: catalog, namespace: shop}
spec:
  parentRefs: [{name: partners, namespace: edge}]
  rules:
  - matches: [{method: {service: shop.Catalog}}]
    backendRefs: [{name: shop, port: 81}]
