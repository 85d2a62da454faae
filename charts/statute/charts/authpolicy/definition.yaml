apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    gateway.networking.k8s.io/policy: inherited
  name: authpolicies.kuadrant.io
spec:
  group: kuadrant.io
  names:
    kind: AuthPolicy
    listKind: AuthPolicyList
    plural: authpolicies
    singular: authpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/authpolicy-controller")].ancestorRef.kind
      name: Target Kind
      priority: 1
      type: string
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/authpolicy-controller")].ancestorRef.name
      name: Target
      type: string
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/authpolicy-controller")].ancestorRef.sectionName
      name: Section
      priority: 1
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Programmed")].reason
      name: Programmed
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          Says who may make which requests to a Gateway, a listener, a route or a route
          rule.
        properties:
          spec:
            description: What the policy asks for, and where.
            properties:
              defaults:
                description: Rules that more specific policies may replace.
                properties:
                  failureMode:
                    description: >-
                      Whether a request passes when the backend fails or is too slow. If absent, the
                      filter's settings decide.
                    enum:
                    - allow
                    - deny
                    type: string
                  patterns:
                    additionalProperties:
                      properties:
                        allOf:
                          description: Comparisons that must all hold.
                          items:
                            properties:
                              operator:
                                description: How to compare what `selector` finds with `value`.
                                enum:
                                - eq
                                - neq
                                - incl
                                - excl
                                - matches
                                type: string
                              selector:
                                description: A path into Authorino's data about the request.
                                type: string
                              value:
                                description: The text, or with `matches` the regular expression.
                                type: string
                            type: object
                          type: array
                      required:
                      - allOf
                      type: object
                    description: >-
                      Conditions by name, for `patternRef` to refer to. They may come from another
                      policy on the same route.
                    type: object
                  rules:
                    description: What Authorino does with a request.
                    properties:
                      authentication:
                        additionalProperties:
                          properties:
                            anonymous:
                              description: Anyone.
                              type: object
                            apiKey:
                              description: Keys that are stored in Secrets.
                              properties:
                                allNamespaces:
                                  default: false
                                  description: >-
                                    Whether to look beyond Authorino's namespace, which a cluster-wide Authorino
                                    can.
                                  type: boolean
                                selector:
                                  description: Which Secrets hold them.
                                  properties:
                                    matchExpressions:
                                      description: Requirements that must all be met.
                                      items:
                                        properties:
                                          key:
                                            description: The label.
                                            type: string
                                          operator:
                                            description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                            type: string
                                          values:
                                            description: The values, for `In` and `NotIn`.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: Labels that must all be there.
                                      type: object
                                  type: object
                              required:
                              - selector
                              type: object
                            cache:
                              description: Reuses the result for requests that have the same key.
                              properties:
                                key:
                                  description: What makes two requests the same.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                ttl:
                                  default: 60
                                  description: How many seconds a result is kept.
                                  format: int64
                                  type: integer
                              required:
                              - key
                              type: object
                            credentials:
                              description: Where the request carries its credential.
                              properties:
                                authorizationHeader:
                                  description: In the Authorization header.
                                  properties:
                                    prefix:
                                      description: The word before the credential. If absent, `Bearer`.
                                      type: string
                                  type: object
                                cookie:
                                  description: In a cookie.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                customHeader:
                                  description: In another header.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                queryString:
                                  description: In a query parameter.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                              type: object
                            defaults:
                              additionalProperties:
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              description: Properties to add to the identity where it lacks them.
                              type: object
                            jwt:
                              description: A signed JSON Web Token.
                              properties:
                                issuerUrl:
                                  description: The OpenID Connect issuer, from which the keys are discovered.
                                  type: string
                                jwksUrl:
                                  description: Where the keys are, for an issuer without discovery.
                                  type: string
                                ttl:
                                  description: After how many seconds to fetch them again.
                                  format: int64
                                  type: integer
                              type: object
                              x-kubernetes-validations:
                              - message: give only one of issuerUrl and jwksUrl
                                rule: "!has(self.issuerUrl) || !has(self.jwksUrl) || self.issuerUrl == '' || self.jwksUrl == ''"
                            kubernetesTokenReview:
                              description: A Kubernetes token.
                              properties:
                                audiences:
                                  description: The token must be meant for one of these.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            metrics:
                              default: false
                              description: Whether Authorino keeps metrics for this one entry.
                              type: boolean
                            oauth2Introspection:
                              description: An opaque token, checked by asking its issuer.
                              properties:
                                credentialsRef:
                                  description: What Authorino authenticates itself with.
                                  properties:
                                    name:
                                      default: ""
                                      description: A Secret in Authorino's namespace, with the keys `clientID` and `clientSecret`.
                                      type: string
                                  type: object
                                endpoint:
                                  description: The URL to ask.
                                  type: string
                                tokenTypeHint:
                                  description: The type of token to tell the issuer.
                                  type: string
                              required:
                              - endpoint
                              - credentialsRef
                              type: object
                            overrides:
                              additionalProperties:
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              description: Properties to set on the identity in any case.
                              type: object
                            plain:
                              description: An identity that something before the gateway has established.
                              properties:
                                expression:
                                  description: CEL that yields the identity.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request.
                                  type: string
                              type: object
                            priority:
                              default: 0
                              description: >-
                                Entries of a section run in rising order of this, and those with the same
                                number side by side.
                              format: int64
                              type: integer
                            when:
                              description: >-
                                The entry is skipped unless all of these hold. It is also skipped if one fails
                                to evaluate.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  operator:
                                    description: How to compare what `selector` finds with `value`.
                                    enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                    type: string
                                  patternRef:
                                    description: The name of one of `patterns`.
                                    type: string
                                  predicate:
                                    description: CEL that yields a bool.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request.
                                    type: string
                                  value:
                                    description: The text, or with `matches` the regular expression.
                                    type: string
                                type: object
                              type: array
                            x509:
                              description: A client certificate.
                              properties:
                                allNamespaces:
                                  default: false
                                  description: >-
                                    Whether to look beyond Authorino's namespace, which a cluster-wide Authorino
                                    can.
                                  type: boolean
                                selector:
                                  description: Which Secrets hold the trusted authorities.
                                  properties:
                                    matchExpressions:
                                      description: Requirements that must all be met.
                                      items:
                                        properties:
                                          key:
                                            description: The label.
                                            type: string
                                          operator:
                                            description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                            type: string
                                          values:
                                            description: The values, for `In` and `NotIn`.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: Labels that must all be there.
                                      type: object
                                  type: object
                                source:
                                  description: Where the certificate is, if not on the connection.
                                  properties:
                                    clientCertHeader:
                                      description: A header in the Client-Cert format.
                                      type: string
                                    expression:
                                      description: CEL that yields the certificate.
                                      type: string
                                    xfccHeader:
                                      description: A header in Envoy's x-forwarded-client-cert format.
                                      type: string
                                  type: object
                                  x-kubernetes-validations:
                                  - message: give only one of xfccHeader, clientCertHeader and expression
                                    rule: "has(self.xfccHeader) ? !has(self.clientCertHeader) && !has(self.expression) : !has(self.clientCertHeader) || !has(self.expression)"
                              required:
                              - selector
                              type: object
                          type: object
                        description: >-
                          Ways to learn who is calling. One must succeed. With none, every caller is
                          anonymous.
                        type: object
                      authorization:
                        additionalProperties:
                          properties:
                            cache:
                              description: Reuses the result for requests that have the same key.
                              properties:
                                key:
                                  description: What makes two requests the same.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                ttl:
                                  default: 60
                                  description: How many seconds a result is kept.
                                  format: int64
                                  type: integer
                              required:
                              - key
                              type: object
                            kubernetesSubjectAccessReview:
                              description: Kubernetes' own permissions.
                              properties:
                                authorizationGroups:
                                  description: Groups to ask about, as a list.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                groups:
                                  description: Fixed groups to ask about.
                                  items:
                                    type: string
                                  type: array
                                resourceAttributes:
                                  description: What to ask about. If absent, the request's path and method.
                                  properties:
                                    group:
                                      description: The API group.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    name:
                                      description: The object's name.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    namespace:
                                      description: Its namespace.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    resource:
                                      description: The resource.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    subresource:
                                      description: The subresource.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    verb:
                                      description: The verb.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  type: object
                                user:
                                  description: The user to ask about.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                            metrics:
                              default: false
                              description: Whether Authorino keeps metrics for this one entry.
                              type: boolean
                            opa:
                              description: A policy in Rego.
                              properties:
                                allValues:
                                  default: false
                                  description: >-
                                    Whether the value of every rule goes into `auth.authorization`, and not only
                                    that of `allow`.
                                  type: boolean
                                externalPolicy:
                                  description: Where to fetch the rules instead.
                                  properties:
                                    body:
                                      description: The whole body.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    bodyParameters:
                                      additionalProperties:
                                        properties:
                                          expression:
                                            description: CEL.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                            type: string
                                          value:
                                            description: A fixed value of any type.
                                            x-kubernetes-preserve-unknown-fields: true
                                        type: object
                                      description: Its fields instead, encoded as `contentType` says.
                                      type: object
                                    contentType:
                                      default: application/x-www-form-urlencoded
                                      description: The encoding of the body.
                                      enum:
                                      - application/x-www-form-urlencoded
                                      - application/json
                                      type: string
                                    credentials:
                                      description: Where to put the secret or the token.
                                      properties:
                                        authorizationHeader:
                                          description: In the Authorization header.
                                          properties:
                                            prefix:
                                              description: The word before the credential. If absent, `Bearer`.
                                              type: string
                                          type: object
                                        cookie:
                                          description: In a cookie.
                                          properties:
                                            name:
                                              description: Its name.
                                              type: string
                                          required:
                                          - name
                                          type: object
                                        customHeader:
                                          description: In another header.
                                          properties:
                                            name:
                                              description: Its name.
                                              type: string
                                          required:
                                          - name
                                          type: object
                                        queryString:
                                          description: In a query parameter.
                                          properties:
                                            name:
                                              description: Its name.
                                              type: string
                                          required:
                                          - name
                                          type: object
                                      type: object
                                    headers:
                                      additionalProperties:
                                        properties:
                                          expression:
                                            description: CEL.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                            type: string
                                          value:
                                            description: A fixed value of any type.
                                            x-kubernetes-preserve-unknown-fields: true
                                        type: object
                                      description: Headers to send.
                                      type: object
                                    method:
                                      default: GET
                                      description: The method.
                                      enum:
                                      - GET
                                      - POST
                                      - PUT
                                      - PATCH
                                      - DELETE
                                      - HEAD
                                      - OPTIONS
                                      - CONNECT
                                      - TRACE
                                      type: string
                                    oauth2:
                                      description: A token to obtain and send instead.
                                      properties:
                                        cache:
                                          default: true
                                          description: Whether to reuse a token until it expires.
                                          type: boolean
                                        clientId:
                                          description: The client's ID.
                                          type: string
                                        clientSecretRef:
                                          description: Its secret.
                                          properties:
                                            key:
                                              description: The key within it.
                                              type: string
                                            name:
                                              description: A Secret in Authorino's namespace.
                                              type: string
                                          required:
                                          - name
                                          - key
                                          type: object
                                        extraParams:
                                          additionalProperties:
                                            type: string
                                          description: Further parameters of the request for it.
                                          type: object
                                        scopes:
                                          description: The scopes to ask for.
                                          items:
                                            type: string
                                          type: array
                                        tokenUrl:
                                          description: Where to obtain the token.
                                          type: string
                                      required:
                                      - tokenUrl
                                      - clientId
                                      - clientSecretRef
                                      type: object
                                    sharedSecretRef:
                                      description: A secret to send.
                                      properties:
                                        key:
                                          description: The key within it.
                                          type: string
                                        name:
                                          description: A Secret in Authorino's namespace.
                                          type: string
                                      required:
                                      - name
                                      - key
                                      type: object
                                    ttl:
                                      description: After how many seconds to fetch them again.
                                      format: int64
                                      type: integer
                                    url:
                                      description: The URL.
                                      type: string
                                    urlExpression:
                                      description: CEL that yields the URL instead.
                                      type: string
                                  type: object
                                rego:
                                  description: The rules, which must define `allow`.
                                  type: string
                              type: object
                            patternMatching:
                              description: Conditions on the request and the caller.
                              properties:
                                patterns:
                                  description: All must hold.
                                  items:
                                    properties:
                                      all:
                                        description: Conditions that must all hold.
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      any:
                                        description: Conditions of which one must hold.
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      operator:
                                        description: How to compare what `selector` finds with `value`.
                                        enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                        type: string
                                      patternRef:
                                        description: The name of one of `patterns`.
                                        type: string
                                      predicate:
                                        description: CEL that yields a bool.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request.
                                        type: string
                                      value:
                                        description: The text, or with `matches` the regular expression.
                                        type: string
                                    type: object
                                  type: array
                              required:
                              - patterns
                              type: object
                            priority:
                              default: 0
                              description: >-
                                Entries of a section run in rising order of this, and those with the same
                                number side by side.
                              format: int64
                              type: integer
                            spicedb:
                              description: A permission in a SpiceDB.
                              properties:
                                endpoint:
                                  description: The host and port of its gRPC interface.
                                  type: string
                                insecure:
                                  description: Whether to call it without TLS.
                                  type: boolean
                                permission:
                                  description: The permission that is needed.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                resource:
                                  description: On what.
                                  properties:
                                    kind:
                                      description: Its type.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    name:
                                      description: Its ID.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  type: object
                                sharedSecretRef:
                                  description: What Authorino authenticates itself with.
                                  properties:
                                    key:
                                      description: The key within it.
                                      type: string
                                    name:
                                      description: A Secret in Authorino's namespace.
                                      type: string
                                  required:
                                  - name
                                  - key
                                  type: object
                                subject:
                                  description: Who acts.
                                  properties:
                                    kind:
                                      description: Its type.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    name:
                                      description: Its ID.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  type: object
                              required:
                              - endpoint
                              type: object
                            when:
                              description: >-
                                The entry is skipped unless all of these hold. It is also skipped if one fails
                                to evaluate.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  operator:
                                    description: How to compare what `selector` finds with `value`.
                                    enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                    type: string
                                  patternRef:
                                    description: The name of one of `patterns`.
                                    type: string
                                  predicate:
                                    description: CEL that yields a bool.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request.
                                    type: string
                                  value:
                                    description: The text, or with `matches` the regular expression.
                                    type: string
                                type: object
                              type: array
                          type: object
                        description: Checks that must all pass.
                        type: object
                      callbacks:
                        additionalProperties:
                          properties:
                            cache:
                              description: Reuses the result for requests that have the same key.
                              properties:
                                key:
                                  description: What makes two requests the same.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                ttl:
                                  default: 60
                                  description: How many seconds a result is kept.
                                  format: int64
                                  type: integer
                              required:
                              - key
                              type: object
                            http:
                              description: The call.
                              properties:
                                body:
                                  description: The whole body.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                bodyParameters:
                                  additionalProperties:
                                    properties:
                                      expression:
                                        description: CEL.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                        type: string
                                      value:
                                        description: A fixed value of any type.
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  description: Its fields instead, encoded as `contentType` says.
                                  type: object
                                contentType:
                                  default: application/x-www-form-urlencoded
                                  description: The encoding of the body.
                                  enum:
                                  - application/x-www-form-urlencoded
                                  - application/json
                                  type: string
                                credentials:
                                  description: Where to put the secret or the token.
                                  properties:
                                    authorizationHeader:
                                      description: In the Authorization header.
                                      properties:
                                        prefix:
                                          description: The word before the credential. If absent, `Bearer`.
                                          type: string
                                      type: object
                                    cookie:
                                      description: In a cookie.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    customHeader:
                                      description: In another header.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    queryString:
                                      description: In a query parameter.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                  type: object
                                headers:
                                  additionalProperties:
                                    properties:
                                      expression:
                                        description: CEL.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                        type: string
                                      value:
                                        description: A fixed value of any type.
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  description: Headers to send.
                                  type: object
                                method:
                                  default: GET
                                  description: The method.
                                  enum:
                                  - GET
                                  - POST
                                  - PUT
                                  - PATCH
                                  - DELETE
                                  - HEAD
                                  - OPTIONS
                                  - CONNECT
                                  - TRACE
                                  type: string
                                oauth2:
                                  description: A token to obtain and send instead.
                                  properties:
                                    cache:
                                      default: true
                                      description: Whether to reuse a token until it expires.
                                      type: boolean
                                    clientId:
                                      description: The client's ID.
                                      type: string
                                    clientSecretRef:
                                      description: Its secret.
                                      properties:
                                        key:
                                          description: The key within it.
                                          type: string
                                        name:
                                          description: A Secret in Authorino's namespace.
                                          type: string
                                      required:
                                      - name
                                      - key
                                      type: object
                                    extraParams:
                                      additionalProperties:
                                        type: string
                                      description: Further parameters of the request for it.
                                      type: object
                                    scopes:
                                      description: The scopes to ask for.
                                      items:
                                        type: string
                                      type: array
                                    tokenUrl:
                                      description: Where to obtain the token.
                                      type: string
                                  required:
                                  - tokenUrl
                                  - clientId
                                  - clientSecretRef
                                  type: object
                                sharedSecretRef:
                                  description: A secret to send.
                                  properties:
                                    key:
                                      description: The key within it.
                                      type: string
                                    name:
                                      description: A Secret in Authorino's namespace.
                                      type: string
                                  required:
                                  - name
                                  - key
                                  type: object
                                url:
                                  description: The URL.
                                  type: string
                                urlExpression:
                                  description: CEL that yields the URL instead.
                                  type: string
                              type: object
                            metrics:
                              default: false
                              description: Whether Authorino keeps metrics for this one entry.
                              type: boolean
                            priority:
                              default: 0
                              description: >-
                                Entries of a section run in rising order of this, and those with the same
                                number side by side.
                              format: int64
                              type: integer
                            when:
                              description: >-
                                The entry is skipped unless all of these hold. It is also skipped if one fails
                                to evaluate.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  operator:
                                    description: How to compare what `selector` finds with `value`.
                                    enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                    type: string
                                  patternRef:
                                    description: The name of one of `patterns`.
                                    type: string
                                  predicate:
                                    description: CEL that yields a bool.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request.
                                    type: string
                                  value:
                                    description: The text, or with `matches` the regular expression.
                                    type: string
                                type: object
                              type: array
                          required:
                          - http
                          type: object
                        description: Calls to make last, whatever the verdict. A monitor policy makes none.
                        type: object
                      metadata:
                        additionalProperties:
                          properties:
                            cache:
                              description: Reuses the result for requests that have the same key.
                              properties:
                                key:
                                  description: What makes two requests the same.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                ttl:
                                  default: 60
                                  description: How many seconds a result is kept.
                                  format: int64
                                  type: integer
                              required:
                              - key
                              type: object
                            http:
                              description: From any HTTP service.
                              properties:
                                body:
                                  description: The whole body.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                bodyParameters:
                                  additionalProperties:
                                    properties:
                                      expression:
                                        description: CEL.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                        type: string
                                      value:
                                        description: A fixed value of any type.
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  description: Its fields instead, encoded as `contentType` says.
                                  type: object
                                contentType:
                                  default: application/x-www-form-urlencoded
                                  description: The encoding of the body.
                                  enum:
                                  - application/x-www-form-urlencoded
                                  - application/json
                                  type: string
                                credentials:
                                  description: Where to put the secret or the token.
                                  properties:
                                    authorizationHeader:
                                      description: In the Authorization header.
                                      properties:
                                        prefix:
                                          description: The word before the credential. If absent, `Bearer`.
                                          type: string
                                      type: object
                                    cookie:
                                      description: In a cookie.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    customHeader:
                                      description: In another header.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    queryString:
                                      description: In a query parameter.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                  type: object
                                headers:
                                  additionalProperties:
                                    properties:
                                      expression:
                                        description: CEL.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                        type: string
                                      value:
                                        description: A fixed value of any type.
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  description: Headers to send.
                                  type: object
                                method:
                                  default: GET
                                  description: The method.
                                  enum:
                                  - GET
                                  - POST
                                  - PUT
                                  - PATCH
                                  - DELETE
                                  - HEAD
                                  - OPTIONS
                                  - CONNECT
                                  - TRACE
                                  type: string
                                oauth2:
                                  description: A token to obtain and send instead.
                                  properties:
                                    cache:
                                      default: true
                                      description: Whether to reuse a token until it expires.
                                      type: boolean
                                    clientId:
                                      description: The client's ID.
                                      type: string
                                    clientSecretRef:
                                      description: Its secret.
                                      properties:
                                        key:
                                          description: The key within it.
                                          type: string
                                        name:
                                          description: A Secret in Authorino's namespace.
                                          type: string
                                      required:
                                      - name
                                      - key
                                      type: object
                                    extraParams:
                                      additionalProperties:
                                        type: string
                                      description: Further parameters of the request for it.
                                      type: object
                                    scopes:
                                      description: The scopes to ask for.
                                      items:
                                        type: string
                                      type: array
                                    tokenUrl:
                                      description: Where to obtain the token.
                                      type: string
                                  required:
                                  - tokenUrl
                                  - clientId
                                  - clientSecretRef
                                  type: object
                                sharedSecretRef:
                                  description: A secret to send.
                                  properties:
                                    key:
                                      description: The key within it.
                                      type: string
                                    name:
                                      description: A Secret in Authorino's namespace.
                                      type: string
                                  required:
                                  - name
                                  - key
                                  type: object
                                url:
                                  description: The URL.
                                  type: string
                                urlExpression:
                                  description: CEL that yields the URL instead.
                                  type: string
                              type: object
                            metrics:
                              default: false
                              description: Whether Authorino keeps metrics for this one entry.
                              type: boolean
                            priority:
                              default: 0
                              description: >-
                                Entries of a section run in rising order of this, and those with the same
                                number side by side.
                              format: int64
                              type: integer
                            uma:
                              description: From a User-Managed Access server, about the requested resource.
                              properties:
                                credentialsRef:
                                  description: What Authorino authenticates itself with.
                                  properties:
                                    name:
                                      default: ""
                                      description: A Secret in Authorino's namespace, with the keys `clientID` and `clientSecret`.
                                      type: string
                                  type: object
                                endpoint:
                                  description: The server's URL.
                                  type: string
                              required:
                              - endpoint
                              - credentialsRef
                              type: object
                            userInfo:
                              description: From an OpenID Connect provider's endpoint for user information.
                              properties:
                                identitySource:
                                  description: The name of the `jwt` entry under `authentication` whose provider to ask.
                                  type: string
                                userInfoUrl:
                                  description: The URL to ask instead.
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: give only one of identitySource and userInfoUrl
                                rule: "!has(self.identitySource) || !has(self.userInfoUrl) || self.identitySource == '' || self.userInfoUrl == ''"
                            when:
                              description: >-
                                The entry is skipped unless all of these hold. It is also skipped if one fails
                                to evaluate.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  operator:
                                    description: How to compare what `selector` finds with `value`.
                                    enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                    type: string
                                  patternRef:
                                    description: The name of one of `patterns`.
                                    type: string
                                  predicate:
                                    description: CEL that yields a bool.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request.
                                    type: string
                                  value:
                                    description: The text, or with `matches` the regular expression.
                                    type: string
                                type: object
                              type: array
                          type: object
                        description: Data to fetch into `auth.metadata`. A failure is ignored.
                        type: object
                      response:
                        description: What to pass on when a request is allowed, and what to answer when it is not.
                        properties:
                          success:
                            description: What to pass on with an allowed request.
                            properties:
                              filters:
                                additionalProperties:
                                  properties:
                                    cache:
                                      description: Reuses the result for requests that have the same key.
                                      properties:
                                        key:
                                          description: What makes two requests the same.
                                          properties:
                                            expression:
                                              description: CEL.
                                              type: string
                                            selector:
                                              description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                              type: string
                                            value:
                                              description: A fixed value of any type.
                                              x-kubernetes-preserve-unknown-fields: true
                                          type: object
                                        ttl:
                                          default: 60
                                          description: How many seconds a result is kept.
                                          format: int64
                                          type: integer
                                      required:
                                      - key
                                      type: object
                                    json:
                                      description: An object.
                                      properties:
                                        properties:
                                          additionalProperties:
                                            properties:
                                              expression:
                                                description: CEL.
                                                type: string
                                              selector:
                                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                                type: string
                                              value:
                                                description: A fixed value of any type.
                                                x-kubernetes-preserve-unknown-fields: true
                                            type: object
                                          description: Its properties.
                                          type: object
                                      required:
                                      - properties
                                      type: object
                                    key:
                                      description: The name to pass it on under, if not the entry's.
                                      type: string
                                    metrics:
                                      default: false
                                      description: Whether Authorino keeps metrics for this one entry.
                                      type: boolean
                                    plain:
                                      description: One value.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    priority:
                                      default: 0
                                      description: >-
                                        Entries of a section run in rising order of this, and those with the same
                                        number side by side.
                                      format: int64
                                      type: integer
                                    when:
                                      description: >-
                                        The entry is skipped unless all of these hold. It is also skipped if one fails
                                        to evaluate.
                                      items:
                                        properties:
                                          all:
                                            description: Conditions that must all hold.
                                            items:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: array
                                          any:
                                            description: Conditions of which one must hold.
                                            items:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: array
                                          operator:
                                            description: How to compare what `selector` finds with `value`.
                                            enum:
                                            - eq
                                            - neq
                                            - incl
                                            - excl
                                            - matches
                                            type: string
                                          patternRef:
                                            description: The name of one of `patterns`.
                                            type: string
                                          predicate:
                                            description: CEL that yields a bool.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request.
                                            type: string
                                          value:
                                            description: The text, or with `matches` the regular expression.
                                            type: string
                                        type: object
                                      type: array
                                    wristband:
                                      description: A token that Authorino signs.
                                      properties:
                                        customClaims:
                                          additionalProperties:
                                            properties:
                                              expression:
                                                description: CEL.
                                                type: string
                                              selector:
                                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                                type: string
                                              value:
                                                description: A fixed value of any type.
                                                x-kubernetes-preserve-unknown-fields: true
                                            type: object
                                          description: Further claims.
                                          type: object
                                        issuer:
                                          description: The token's issuer.
                                          type: string
                                        signingKeyRefs:
                                          description: The keys. The first signs.
                                          items:
                                            properties:
                                              algorithm:
                                                description: How to sign with it.
                                                enum:
                                                - ES256
                                                - ES384
                                                - ES512
                                                - RS256
                                                - RS384
                                                - RS512
                                                type: string
                                              name:
                                                description: A Secret in Authorino's namespace, with the key `key.pem`.
                                                type: string
                                            required:
                                            - name
                                            - algorithm
                                            type: object
                                          type: array
                                        tokenDuration:
                                          description: How many seconds it is valid.
                                          format: int64
                                          type: integer
                                      required:
                                      - issuer
                                      - signingKeyRefs
                                      type: object
                                  type: object
                                description: Data for limits to read as `auth.<name>`.
                                type: object
                              headers:
                                additionalProperties:
                                  properties:
                                    cache:
                                      description: Reuses the result for requests that have the same key.
                                      properties:
                                        key:
                                          description: What makes two requests the same.
                                          properties:
                                            expression:
                                              description: CEL.
                                              type: string
                                            selector:
                                              description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                              type: string
                                            value:
                                              description: A fixed value of any type.
                                              x-kubernetes-preserve-unknown-fields: true
                                          type: object
                                        ttl:
                                          default: 60
                                          description: How many seconds a result is kept.
                                          format: int64
                                          type: integer
                                      required:
                                      - key
                                      type: object
                                    json:
                                      description: An object.
                                      properties:
                                        properties:
                                          additionalProperties:
                                            properties:
                                              expression:
                                                description: CEL.
                                                type: string
                                              selector:
                                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                                type: string
                                              value:
                                                description: A fixed value of any type.
                                                x-kubernetes-preserve-unknown-fields: true
                                            type: object
                                          description: Its properties.
                                          type: object
                                      required:
                                      - properties
                                      type: object
                                    key:
                                      description: The name to pass it on under, if not the entry's.
                                      type: string
                                    metrics:
                                      default: false
                                      description: Whether Authorino keeps metrics for this one entry.
                                      type: boolean
                                    plain:
                                      description: One value.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    priority:
                                      default: 0
                                      description: >-
                                        Entries of a section run in rising order of this, and those with the same
                                        number side by side.
                                      format: int64
                                      type: integer
                                    when:
                                      description: >-
                                        The entry is skipped unless all of these hold. It is also skipped if one fails
                                        to evaluate.
                                      items:
                                        properties:
                                          all:
                                            description: Conditions that must all hold.
                                            items:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: array
                                          any:
                                            description: Conditions of which one must hold.
                                            items:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: array
                                          operator:
                                            description: How to compare what `selector` finds with `value`.
                                            enum:
                                            - eq
                                            - neq
                                            - incl
                                            - excl
                                            - matches
                                            type: string
                                          patternRef:
                                            description: The name of one of `patterns`.
                                            type: string
                                          predicate:
                                            description: CEL that yields a bool.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request.
                                            type: string
                                          value:
                                            description: The text, or with `matches` the regular expression.
                                            type: string
                                        type: object
                                      type: array
                                    wristband:
                                      description: A token that Authorino signs.
                                      properties:
                                        customClaims:
                                          additionalProperties:
                                            properties:
                                              expression:
                                                description: CEL.
                                                type: string
                                              selector:
                                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                                type: string
                                              value:
                                                description: A fixed value of any type.
                                                x-kubernetes-preserve-unknown-fields: true
                                            type: object
                                          description: Further claims.
                                          type: object
                                        issuer:
                                          description: The token's issuer.
                                          type: string
                                        signingKeyRefs:
                                          description: The keys. The first signs.
                                          items:
                                            properties:
                                              algorithm:
                                                description: How to sign with it.
                                                enum:
                                                - ES256
                                                - ES384
                                                - ES512
                                                - RS256
                                                - RS384
                                                - RS512
                                                type: string
                                              name:
                                                description: A Secret in Authorino's namespace, with the key `key.pem`.
                                                type: string
                                            required:
                                            - name
                                            - algorithm
                                            type: object
                                          type: array
                                        tokenDuration:
                                          description: How many seconds it is valid.
                                          format: int64
                                          type: integer
                                      required:
                                      - issuer
                                      - signingKeyRefs
                                      type: object
                                  type: object
                                description: Headers to add to the request.
                                type: object
                            type: object
                          unauthenticated:
                            description: Replaces the 401.
                            properties:
                              body:
                                description: The body.
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              code:
                                description: The status.
                                format: int64
                                maximum: 599
                                minimum: 300
                                type: integer
                              headers:
                                additionalProperties:
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                description: Further headers.
                                type: object
                              message:
                                description: The reason, which goes into a header.
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                            type: object
                          unauthorized:
                            description: Replaces the 403.
                            properties:
                              body:
                                description: The body.
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              code:
                                description: The status.
                                format: int64
                                maximum: 599
                                minimum: 300
                                type: integer
                              headers:
                                additionalProperties:
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                description: Further headers.
                                type: object
                              message:
                                description: The reason, which goes into a header.
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                            type: object
                        type: object
                      session:
                        description: >-
                          Takes tokens from the browser sessions of an OIDCPolicy. That policy's
                          controller writes this.
                        properties:
                          callbackPath:
                            description: The path that the provider sends browsers back to.
                            type: string
                          https:
                            description: Whether browsers speak HTTPS even where the gateway sees HTTP.
                            type: boolean
                          logoutPath:
                            description: The path that ends a session.
                            type: string
                          oidcPolicy:
                            description: An OIDCPolicy in this namespace.
                            type: string
                        required:
                        - oidcPolicy
                        - callbackPath
                        - logoutPath
                        - https
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: give at least one rule
                      rule: >-
                        has(self.authentication) && size(self.authentication) > 0 || has(self.metadata)
                        && size(self.metadata) > 0 || has(self.authorization) &&
                        size(self.authorization) > 0 || has(self.callbacks) && size(self.callbacks) > 0 || has(self.response)
                  strategy:
                    default: atomic
                    description: >-
                      With `atomic` the policy wins or loses as a whole. With `merge` it does so
                      entry by entry.
                    enum:
                    - atomic
                    - merge
                    type: string
                  timeout:
                    description: >-
                      How long the gateway waits for the backend, from `1ms` to `60s`. If absent, the
                      filter's settings decide.
                    type: string
                  when:
                    description: >-
                      The gateway asks Authorino only if all of these hold. Any other request passes
                      with no auth.
                    items:
                      description: A condition that the gateway evaluates.
                      properties:
                        predicate:
                          description: CEL that yields a bool, such as `request.method == 'POST'`.
                          minLength: 1
                          type: string
                      required:
                      - predicate
                      type: object
                    type: array
                type: object
                x-kubernetes-validations:
                - message: give rules
                  rule: has(self.rules)
              failureMode:
                description: >-
                  Whether a request passes when the backend fails or is too slow. If absent, the
                  filter's settings decide.
                enum:
                - allow
                - deny
                type: string
              mode:
                default: protect
                description: >-
                  With `monitor` the policy is evaluated on live traffic, denies nothing, and
                  displaces no other policy.
                enum:
                - protect
                - monitor
                type: string
              overrides:
                description: Rules that replace those of more specific policies.
                properties:
                  failureMode:
                    description: >-
                      Whether a request passes when the backend fails or is too slow. If absent, the
                      filter's settings decide.
                    enum:
                    - allow
                    - deny
                    type: string
                  patterns:
                    additionalProperties:
                      properties:
                        allOf:
                          description: Comparisons that must all hold.
                          items:
                            properties:
                              operator:
                                description: How to compare what `selector` finds with `value`.
                                enum:
                                - eq
                                - neq
                                - incl
                                - excl
                                - matches
                                type: string
                              selector:
                                description: A path into Authorino's data about the request.
                                type: string
                              value:
                                description: The text, or with `matches` the regular expression.
                                type: string
                            type: object
                          type: array
                      required:
                      - allOf
                      type: object
                    description: >-
                      Conditions by name, for `patternRef` to refer to. They may come from another
                      policy on the same route.
                    type: object
                  rules:
                    description: What Authorino does with a request.
                    properties:
                      authentication:
                        additionalProperties:
                          properties:
                            anonymous:
                              description: Anyone.
                              type: object
                            apiKey:
                              description: Keys that are stored in Secrets.
                              properties:
                                allNamespaces:
                                  default: false
                                  description: >-
                                    Whether to look beyond Authorino's namespace, which a cluster-wide Authorino
                                    can.
                                  type: boolean
                                selector:
                                  description: Which Secrets hold them.
                                  properties:
                                    matchExpressions:
                                      description: Requirements that must all be met.
                                      items:
                                        properties:
                                          key:
                                            description: The label.
                                            type: string
                                          operator:
                                            description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                            type: string
                                          values:
                                            description: The values, for `In` and `NotIn`.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: Labels that must all be there.
                                      type: object
                                  type: object
                              required:
                              - selector
                              type: object
                            cache:
                              description: Reuses the result for requests that have the same key.
                              properties:
                                key:
                                  description: What makes two requests the same.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                ttl:
                                  default: 60
                                  description: How many seconds a result is kept.
                                  format: int64
                                  type: integer
                              required:
                              - key
                              type: object
                            credentials:
                              description: Where the request carries its credential.
                              properties:
                                authorizationHeader:
                                  description: In the Authorization header.
                                  properties:
                                    prefix:
                                      description: The word before the credential. If absent, `Bearer`.
                                      type: string
                                  type: object
                                cookie:
                                  description: In a cookie.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                customHeader:
                                  description: In another header.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                queryString:
                                  description: In a query parameter.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                              type: object
                            defaults:
                              additionalProperties:
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              description: Properties to add to the identity where it lacks them.
                              type: object
                            jwt:
                              description: A signed JSON Web Token.
                              properties:
                                issuerUrl:
                                  description: The OpenID Connect issuer, from which the keys are discovered.
                                  type: string
                                jwksUrl:
                                  description: Where the keys are, for an issuer without discovery.
                                  type: string
                                ttl:
                                  description: After how many seconds to fetch them again.
                                  format: int64
                                  type: integer
                              type: object
                              x-kubernetes-validations:
                              - message: give only one of issuerUrl and jwksUrl
                                rule: "!has(self.issuerUrl) || !has(self.jwksUrl) || self.issuerUrl == '' || self.jwksUrl == ''"
                            kubernetesTokenReview:
                              description: A Kubernetes token.
                              properties:
                                audiences:
                                  description: The token must be meant for one of these.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            metrics:
                              default: false
                              description: Whether Authorino keeps metrics for this one entry.
                              type: boolean
                            oauth2Introspection:
                              description: An opaque token, checked by asking its issuer.
                              properties:
                                credentialsRef:
                                  description: What Authorino authenticates itself with.
                                  properties:
                                    name:
                                      default: ""
                                      description: A Secret in Authorino's namespace, with the keys `clientID` and `clientSecret`.
                                      type: string
                                  type: object
                                endpoint:
                                  description: The URL to ask.
                                  type: string
                                tokenTypeHint:
                                  description: The type of token to tell the issuer.
                                  type: string
                              required:
                              - endpoint
                              - credentialsRef
                              type: object
                            overrides:
                              additionalProperties:
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              description: Properties to set on the identity in any case.
                              type: object
                            plain:
                              description: An identity that something before the gateway has established.
                              properties:
                                expression:
                                  description: CEL that yields the identity.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request.
                                  type: string
                              type: object
                            priority:
                              default: 0
                              description: >-
                                Entries of a section run in rising order of this, and those with the same
                                number side by side.
                              format: int64
                              type: integer
                            when:
                              description: >-
                                The entry is skipped unless all of these hold. It is also skipped if one fails
                                to evaluate.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  operator:
                                    description: How to compare what `selector` finds with `value`.
                                    enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                    type: string
                                  patternRef:
                                    description: The name of one of `patterns`.
                                    type: string
                                  predicate:
                                    description: CEL that yields a bool.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request.
                                    type: string
                                  value:
                                    description: The text, or with `matches` the regular expression.
                                    type: string
                                type: object
                              type: array
                            x509:
                              description: A client certificate.
                              properties:
                                allNamespaces:
                                  default: false
                                  description: >-
                                    Whether to look beyond Authorino's namespace, which a cluster-wide Authorino
                                    can.
                                  type: boolean
                                selector:
                                  description: Which Secrets hold the trusted authorities.
                                  properties:
                                    matchExpressions:
                                      description: Requirements that must all be met.
                                      items:
                                        properties:
                                          key:
                                            description: The label.
                                            type: string
                                          operator:
                                            description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                            type: string
                                          values:
                                            description: The values, for `In` and `NotIn`.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: Labels that must all be there.
                                      type: object
                                  type: object
                                source:
                                  description: Where the certificate is, if not on the connection.
                                  properties:
                                    clientCertHeader:
                                      description: A header in the Client-Cert format.
                                      type: string
                                    expression:
                                      description: CEL that yields the certificate.
                                      type: string
                                    xfccHeader:
                                      description: A header in Envoy's x-forwarded-client-cert format.
                                      type: string
                                  type: object
                                  x-kubernetes-validations:
                                  - message: give only one of xfccHeader, clientCertHeader and expression
                                    rule: "has(self.xfccHeader) ? !has(self.clientCertHeader) && !has(self.expression) : !has(self.clientCertHeader) || !has(self.expression)"
                              required:
                              - selector
                              type: object
                          type: object
                        description: >-
                          Ways to learn who is calling. One must succeed. With none, every caller is
                          anonymous.
                        type: object
                      authorization:
                        additionalProperties:
                          properties:
                            cache:
                              description: Reuses the result for requests that have the same key.
                              properties:
                                key:
                                  description: What makes two requests the same.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                ttl:
                                  default: 60
                                  description: How many seconds a result is kept.
                                  format: int64
                                  type: integer
                              required:
                              - key
                              type: object
                            kubernetesSubjectAccessReview:
                              description: Kubernetes' own permissions.
                              properties:
                                authorizationGroups:
                                  description: Groups to ask about, as a list.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                groups:
                                  description: Fixed groups to ask about.
                                  items:
                                    type: string
                                  type: array
                                resourceAttributes:
                                  description: What to ask about. If absent, the request's path and method.
                                  properties:
                                    group:
                                      description: The API group.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    name:
                                      description: The object's name.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    namespace:
                                      description: Its namespace.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    resource:
                                      description: The resource.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    subresource:
                                      description: The subresource.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    verb:
                                      description: The verb.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  type: object
                                user:
                                  description: The user to ask about.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                            metrics:
                              default: false
                              description: Whether Authorino keeps metrics for this one entry.
                              type: boolean
                            opa:
                              description: A policy in Rego.
                              properties:
                                allValues:
                                  default: false
                                  description: >-
                                    Whether the value of every rule goes into `auth.authorization`, and not only
                                    that of `allow`.
                                  type: boolean
                                externalPolicy:
                                  description: Where to fetch the rules instead.
                                  properties:
                                    body:
                                      description: The whole body.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    bodyParameters:
                                      additionalProperties:
                                        properties:
                                          expression:
                                            description: CEL.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                            type: string
                                          value:
                                            description: A fixed value of any type.
                                            x-kubernetes-preserve-unknown-fields: true
                                        type: object
                                      description: Its fields instead, encoded as `contentType` says.
                                      type: object
                                    contentType:
                                      default: application/x-www-form-urlencoded
                                      description: The encoding of the body.
                                      enum:
                                      - application/x-www-form-urlencoded
                                      - application/json
                                      type: string
                                    credentials:
                                      description: Where to put the secret or the token.
                                      properties:
                                        authorizationHeader:
                                          description: In the Authorization header.
                                          properties:
                                            prefix:
                                              description: The word before the credential. If absent, `Bearer`.
                                              type: string
                                          type: object
                                        cookie:
                                          description: In a cookie.
                                          properties:
                                            name:
                                              description: Its name.
                                              type: string
                                          required:
                                          - name
                                          type: object
                                        customHeader:
                                          description: In another header.
                                          properties:
                                            name:
                                              description: Its name.
                                              type: string
                                          required:
                                          - name
                                          type: object
                                        queryString:
                                          description: In a query parameter.
                                          properties:
                                            name:
                                              description: Its name.
                                              type: string
                                          required:
                                          - name
                                          type: object
                                      type: object
                                    headers:
                                      additionalProperties:
                                        properties:
                                          expression:
                                            description: CEL.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                            type: string
                                          value:
                                            description: A fixed value of any type.
                                            x-kubernetes-preserve-unknown-fields: true
                                        type: object
                                      description: Headers to send.
                                      type: object
                                    method:
                                      default: GET
                                      description: The method.
                                      enum:
                                      - GET
                                      - POST
                                      - PUT
                                      - PATCH
                                      - DELETE
                                      - HEAD
                                      - OPTIONS
                                      - CONNECT
                                      - TRACE
                                      type: string
                                    oauth2:
                                      description: A token to obtain and send instead.
                                      properties:
                                        cache:
                                          default: true
                                          description: Whether to reuse a token until it expires.
                                          type: boolean
                                        clientId:
                                          description: The client's ID.
                                          type: string
                                        clientSecretRef:
                                          description: Its secret.
                                          properties:
                                            key:
                                              description: The key within it.
                                              type: string
                                            name:
                                              description: A Secret in Authorino's namespace.
                                              type: string
                                          required:
                                          - name
                                          - key
                                          type: object
                                        extraParams:
                                          additionalProperties:
                                            type: string
                                          description: Further parameters of the request for it.
                                          type: object
                                        scopes:
                                          description: The scopes to ask for.
                                          items:
                                            type: string
                                          type: array
                                        tokenUrl:
                                          description: Where to obtain the token.
                                          type: string
                                      required:
                                      - tokenUrl
                                      - clientId
                                      - clientSecretRef
                                      type: object
                                    sharedSecretRef:
                                      description: A secret to send.
                                      properties:
                                        key:
                                          description: The key within it.
                                          type: string
                                        name:
                                          description: A Secret in Authorino's namespace.
                                          type: string
                                      required:
                                      - name
                                      - key
                                      type: object
                                    ttl:
                                      description: After how many seconds to fetch them again.
                                      format: int64
                                      type: integer
                                    url:
                                      description: The URL.
                                      type: string
                                    urlExpression:
                                      description: CEL that yields the URL instead.
                                      type: string
                                  type: object
                                rego:
                                  description: The rules, which must define `allow`.
                                  type: string
                              type: object
                            patternMatching:
                              description: Conditions on the request and the caller.
                              properties:
                                patterns:
                                  description: All must hold.
                                  items:
                                    properties:
                                      all:
                                        description: Conditions that must all hold.
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      any:
                                        description: Conditions of which one must hold.
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      operator:
                                        description: How to compare what `selector` finds with `value`.
                                        enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                        type: string
                                      patternRef:
                                        description: The name of one of `patterns`.
                                        type: string
                                      predicate:
                                        description: CEL that yields a bool.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request.
                                        type: string
                                      value:
                                        description: The text, or with `matches` the regular expression.
                                        type: string
                                    type: object
                                  type: array
                              required:
                              - patterns
                              type: object
                            priority:
                              default: 0
                              description: >-
                                Entries of a section run in rising order of this, and those with the same
                                number side by side.
                              format: int64
                              type: integer
                            spicedb:
                              description: A permission in a SpiceDB.
                              properties:
                                endpoint:
                                  description: The host and port of its gRPC interface.
                                  type: string
                                insecure:
                                  description: Whether to call it without TLS.
                                  type: boolean
                                permission:
                                  description: The permission that is needed.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                resource:
                                  description: On what.
                                  properties:
                                    kind:
                                      description: Its type.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    name:
                                      description: Its ID.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  type: object
                                sharedSecretRef:
                                  description: What Authorino authenticates itself with.
                                  properties:
                                    key:
                                      description: The key within it.
                                      type: string
                                    name:
                                      description: A Secret in Authorino's namespace.
                                      type: string
                                  required:
                                  - name
                                  - key
                                  type: object
                                subject:
                                  description: Who acts.
                                  properties:
                                    kind:
                                      description: Its type.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    name:
                                      description: Its ID.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                  type: object
                              required:
                              - endpoint
                              type: object
                            when:
                              description: >-
                                The entry is skipped unless all of these hold. It is also skipped if one fails
                                to evaluate.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  operator:
                                    description: How to compare what `selector` finds with `value`.
                                    enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                    type: string
                                  patternRef:
                                    description: The name of one of `patterns`.
                                    type: string
                                  predicate:
                                    description: CEL that yields a bool.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request.
                                    type: string
                                  value:
                                    description: The text, or with `matches` the regular expression.
                                    type: string
                                type: object
                              type: array
                          type: object
                        description: Checks that must all pass.
                        type: object
                      callbacks:
                        additionalProperties:
                          properties:
                            cache:
                              description: Reuses the result for requests that have the same key.
                              properties:
                                key:
                                  description: What makes two requests the same.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                ttl:
                                  default: 60
                                  description: How many seconds a result is kept.
                                  format: int64
                                  type: integer
                              required:
                              - key
                              type: object
                            http:
                              description: The call.
                              properties:
                                body:
                                  description: The whole body.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                bodyParameters:
                                  additionalProperties:
                                    properties:
                                      expression:
                                        description: CEL.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                        type: string
                                      value:
                                        description: A fixed value of any type.
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  description: Its fields instead, encoded as `contentType` says.
                                  type: object
                                contentType:
                                  default: application/x-www-form-urlencoded
                                  description: The encoding of the body.
                                  enum:
                                  - application/x-www-form-urlencoded
                                  - application/json
                                  type: string
                                credentials:
                                  description: Where to put the secret or the token.
                                  properties:
                                    authorizationHeader:
                                      description: In the Authorization header.
                                      properties:
                                        prefix:
                                          description: The word before the credential. If absent, `Bearer`.
                                          type: string
                                      type: object
                                    cookie:
                                      description: In a cookie.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    customHeader:
                                      description: In another header.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    queryString:
                                      description: In a query parameter.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                  type: object
                                headers:
                                  additionalProperties:
                                    properties:
                                      expression:
                                        description: CEL.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                        type: string
                                      value:
                                        description: A fixed value of any type.
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  description: Headers to send.
                                  type: object
                                method:
                                  default: GET
                                  description: The method.
                                  enum:
                                  - GET
                                  - POST
                                  - PUT
                                  - PATCH
                                  - DELETE
                                  - HEAD
                                  - OPTIONS
                                  - CONNECT
                                  - TRACE
                                  type: string
                                oauth2:
                                  description: A token to obtain and send instead.
                                  properties:
                                    cache:
                                      default: true
                                      description: Whether to reuse a token until it expires.
                                      type: boolean
                                    clientId:
                                      description: The client's ID.
                                      type: string
                                    clientSecretRef:
                                      description: Its secret.
                                      properties:
                                        key:
                                          description: The key within it.
                                          type: string
                                        name:
                                          description: A Secret in Authorino's namespace.
                                          type: string
                                      required:
                                      - name
                                      - key
                                      type: object
                                    extraParams:
                                      additionalProperties:
                                        type: string
                                      description: Further parameters of the request for it.
                                      type: object
                                    scopes:
                                      description: The scopes to ask for.
                                      items:
                                        type: string
                                      type: array
                                    tokenUrl:
                                      description: Where to obtain the token.
                                      type: string
                                  required:
                                  - tokenUrl
                                  - clientId
                                  - clientSecretRef
                                  type: object
                                sharedSecretRef:
                                  description: A secret to send.
                                  properties:
                                    key:
                                      description: The key within it.
                                      type: string
                                    name:
                                      description: A Secret in Authorino's namespace.
                                      type: string
                                  required:
                                  - name
                                  - key
                                  type: object
                                url:
                                  description: The URL.
                                  type: string
                                urlExpression:
                                  description: CEL that yields the URL instead.
                                  type: string
                              type: object
                            metrics:
                              default: false
                              description: Whether Authorino keeps metrics for this one entry.
                              type: boolean
                            priority:
                              default: 0
                              description: >-
                                Entries of a section run in rising order of this, and those with the same
                                number side by side.
                              format: int64
                              type: integer
                            when:
                              description: >-
                                The entry is skipped unless all of these hold. It is also skipped if one fails
                                to evaluate.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  operator:
                                    description: How to compare what `selector` finds with `value`.
                                    enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                    type: string
                                  patternRef:
                                    description: The name of one of `patterns`.
                                    type: string
                                  predicate:
                                    description: CEL that yields a bool.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request.
                                    type: string
                                  value:
                                    description: The text, or with `matches` the regular expression.
                                    type: string
                                type: object
                              type: array
                          required:
                          - http
                          type: object
                        description: Calls to make last, whatever the verdict. A monitor policy makes none.
                        type: object
                      metadata:
                        additionalProperties:
                          properties:
                            cache:
                              description: Reuses the result for requests that have the same key.
                              properties:
                                key:
                                  description: What makes two requests the same.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                ttl:
                                  default: 60
                                  description: How many seconds a result is kept.
                                  format: int64
                                  type: integer
                              required:
                              - key
                              type: object
                            http:
                              description: From any HTTP service.
                              properties:
                                body:
                                  description: The whole body.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                bodyParameters:
                                  additionalProperties:
                                    properties:
                                      expression:
                                        description: CEL.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                        type: string
                                      value:
                                        description: A fixed value of any type.
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  description: Its fields instead, encoded as `contentType` says.
                                  type: object
                                contentType:
                                  default: application/x-www-form-urlencoded
                                  description: The encoding of the body.
                                  enum:
                                  - application/x-www-form-urlencoded
                                  - application/json
                                  type: string
                                credentials:
                                  description: Where to put the secret or the token.
                                  properties:
                                    authorizationHeader:
                                      description: In the Authorization header.
                                      properties:
                                        prefix:
                                          description: The word before the credential. If absent, `Bearer`.
                                          type: string
                                      type: object
                                    cookie:
                                      description: In a cookie.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    customHeader:
                                      description: In another header.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    queryString:
                                      description: In a query parameter.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                  type: object
                                headers:
                                  additionalProperties:
                                    properties:
                                      expression:
                                        description: CEL.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                        type: string
                                      value:
                                        description: A fixed value of any type.
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  description: Headers to send.
                                  type: object
                                method:
                                  default: GET
                                  description: The method.
                                  enum:
                                  - GET
                                  - POST
                                  - PUT
                                  - PATCH
                                  - DELETE
                                  - HEAD
                                  - OPTIONS
                                  - CONNECT
                                  - TRACE
                                  type: string
                                oauth2:
                                  description: A token to obtain and send instead.
                                  properties:
                                    cache:
                                      default: true
                                      description: Whether to reuse a token until it expires.
                                      type: boolean
                                    clientId:
                                      description: The client's ID.
                                      type: string
                                    clientSecretRef:
                                      description: Its secret.
                                      properties:
                                        key:
                                          description: The key within it.
                                          type: string
                                        name:
                                          description: A Secret in Authorino's namespace.
                                          type: string
                                      required:
                                      - name
                                      - key
                                      type: object
                                    extraParams:
                                      additionalProperties:
                                        type: string
                                      description: Further parameters of the request for it.
                                      type: object
                                    scopes:
                                      description: The scopes to ask for.
                                      items:
                                        type: string
                                      type: array
                                    tokenUrl:
                                      description: Where to obtain the token.
                                      type: string
                                  required:
                                  - tokenUrl
                                  - clientId
                                  - clientSecretRef
                                  type: object
                                sharedSecretRef:
                                  description: A secret to send.
                                  properties:
                                    key:
                                      description: The key within it.
                                      type: string
                                    name:
                                      description: A Secret in Authorino's namespace.
                                      type: string
                                  required:
                                  - name
                                  - key
                                  type: object
                                url:
                                  description: The URL.
                                  type: string
                                urlExpression:
                                  description: CEL that yields the URL instead.
                                  type: string
                              type: object
                            metrics:
                              default: false
                              description: Whether Authorino keeps metrics for this one entry.
                              type: boolean
                            priority:
                              default: 0
                              description: >-
                                Entries of a section run in rising order of this, and those with the same
                                number side by side.
                              format: int64
                              type: integer
                            uma:
                              description: From a User-Managed Access server, about the requested resource.
                              properties:
                                credentialsRef:
                                  description: What Authorino authenticates itself with.
                                  properties:
                                    name:
                                      default: ""
                                      description: A Secret in Authorino's namespace, with the keys `clientID` and `clientSecret`.
                                      type: string
                                  type: object
                                endpoint:
                                  description: The server's URL.
                                  type: string
                              required:
                              - endpoint
                              - credentialsRef
                              type: object
                            userInfo:
                              description: From an OpenID Connect provider's endpoint for user information.
                              properties:
                                identitySource:
                                  description: The name of the `jwt` entry under `authentication` whose provider to ask.
                                  type: string
                                userInfoUrl:
                                  description: The URL to ask instead.
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: give only one of identitySource and userInfoUrl
                                rule: "!has(self.identitySource) || !has(self.userInfoUrl) || self.identitySource == '' || self.userInfoUrl == ''"
                            when:
                              description: >-
                                The entry is skipped unless all of these hold. It is also skipped if one fails
                                to evaluate.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  operator:
                                    description: How to compare what `selector` finds with `value`.
                                    enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                    type: string
                                  patternRef:
                                    description: The name of one of `patterns`.
                                    type: string
                                  predicate:
                                    description: CEL that yields a bool.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request.
                                    type: string
                                  value:
                                    description: The text, or with `matches` the regular expression.
                                    type: string
                                type: object
                              type: array
                          type: object
                        description: Data to fetch into `auth.metadata`. A failure is ignored.
                        type: object
                      response:
                        description: What to pass on when a request is allowed, and what to answer when it is not.
                        properties:
                          success:
                            description: What to pass on with an allowed request.
                            properties:
                              filters:
                                additionalProperties:
                                  properties:
                                    cache:
                                      description: Reuses the result for requests that have the same key.
                                      properties:
                                        key:
                                          description: What makes two requests the same.
                                          properties:
                                            expression:
                                              description: CEL.
                                              type: string
                                            selector:
                                              description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                              type: string
                                            value:
                                              description: A fixed value of any type.
                                              x-kubernetes-preserve-unknown-fields: true
                                          type: object
                                        ttl:
                                          default: 60
                                          description: How many seconds a result is kept.
                                          format: int64
                                          type: integer
                                      required:
                                      - key
                                      type: object
                                    json:
                                      description: An object.
                                      properties:
                                        properties:
                                          additionalProperties:
                                            properties:
                                              expression:
                                                description: CEL.
                                                type: string
                                              selector:
                                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                                type: string
                                              value:
                                                description: A fixed value of any type.
                                                x-kubernetes-preserve-unknown-fields: true
                                            type: object
                                          description: Its properties.
                                          type: object
                                      required:
                                      - properties
                                      type: object
                                    key:
                                      description: The name to pass it on under, if not the entry's.
                                      type: string
                                    metrics:
                                      default: false
                                      description: Whether Authorino keeps metrics for this one entry.
                                      type: boolean
                                    plain:
                                      description: One value.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    priority:
                                      default: 0
                                      description: >-
                                        Entries of a section run in rising order of this, and those with the same
                                        number side by side.
                                      format: int64
                                      type: integer
                                    when:
                                      description: >-
                                        The entry is skipped unless all of these hold. It is also skipped if one fails
                                        to evaluate.
                                      items:
                                        properties:
                                          all:
                                            description: Conditions that must all hold.
                                            items:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: array
                                          any:
                                            description: Conditions of which one must hold.
                                            items:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: array
                                          operator:
                                            description: How to compare what `selector` finds with `value`.
                                            enum:
                                            - eq
                                            - neq
                                            - incl
                                            - excl
                                            - matches
                                            type: string
                                          patternRef:
                                            description: The name of one of `patterns`.
                                            type: string
                                          predicate:
                                            description: CEL that yields a bool.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request.
                                            type: string
                                          value:
                                            description: The text, or with `matches` the regular expression.
                                            type: string
                                        type: object
                                      type: array
                                    wristband:
                                      description: A token that Authorino signs.
                                      properties:
                                        customClaims:
                                          additionalProperties:
                                            properties:
                                              expression:
                                                description: CEL.
                                                type: string
                                              selector:
                                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                                type: string
                                              value:
                                                description: A fixed value of any type.
                                                x-kubernetes-preserve-unknown-fields: true
                                            type: object
                                          description: Further claims.
                                          type: object
                                        issuer:
                                          description: The token's issuer.
                                          type: string
                                        signingKeyRefs:
                                          description: The keys. The first signs.
                                          items:
                                            properties:
                                              algorithm:
                                                description: How to sign with it.
                                                enum:
                                                - ES256
                                                - ES384
                                                - ES512
                                                - RS256
                                                - RS384
                                                - RS512
                                                type: string
                                              name:
                                                description: A Secret in Authorino's namespace, with the key `key.pem`.
                                                type: string
                                            required:
                                            - name
                                            - algorithm
                                            type: object
                                          type: array
                                        tokenDuration:
                                          description: How many seconds it is valid.
                                          format: int64
                                          type: integer
                                      required:
                                      - issuer
                                      - signingKeyRefs
                                      type: object
                                  type: object
                                description: Data for limits to read as `auth.<name>`.
                                type: object
                              headers:
                                additionalProperties:
                                  properties:
                                    cache:
                                      description: Reuses the result for requests that have the same key.
                                      properties:
                                        key:
                                          description: What makes two requests the same.
                                          properties:
                                            expression:
                                              description: CEL.
                                              type: string
                                            selector:
                                              description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                              type: string
                                            value:
                                              description: A fixed value of any type.
                                              x-kubernetes-preserve-unknown-fields: true
                                          type: object
                                        ttl:
                                          default: 60
                                          description: How many seconds a result is kept.
                                          format: int64
                                          type: integer
                                      required:
                                      - key
                                      type: object
                                    json:
                                      description: An object.
                                      properties:
                                        properties:
                                          additionalProperties:
                                            properties:
                                              expression:
                                                description: CEL.
                                                type: string
                                              selector:
                                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                                type: string
                                              value:
                                                description: A fixed value of any type.
                                                x-kubernetes-preserve-unknown-fields: true
                                            type: object
                                          description: Its properties.
                                          type: object
                                      required:
                                      - properties
                                      type: object
                                    key:
                                      description: The name to pass it on under, if not the entry's.
                                      type: string
                                    metrics:
                                      default: false
                                      description: Whether Authorino keeps metrics for this one entry.
                                      type: boolean
                                    plain:
                                      description: One value.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    priority:
                                      default: 0
                                      description: >-
                                        Entries of a section run in rising order of this, and those with the same
                                        number side by side.
                                      format: int64
                                      type: integer
                                    when:
                                      description: >-
                                        The entry is skipped unless all of these hold. It is also skipped if one fails
                                        to evaluate.
                                      items:
                                        properties:
                                          all:
                                            description: Conditions that must all hold.
                                            items:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: array
                                          any:
                                            description: Conditions of which one must hold.
                                            items:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: array
                                          operator:
                                            description: How to compare what `selector` finds with `value`.
                                            enum:
                                            - eq
                                            - neq
                                            - incl
                                            - excl
                                            - matches
                                            type: string
                                          patternRef:
                                            description: The name of one of `patterns`.
                                            type: string
                                          predicate:
                                            description: CEL that yields a bool.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request.
                                            type: string
                                          value:
                                            description: The text, or with `matches` the regular expression.
                                            type: string
                                        type: object
                                      type: array
                                    wristband:
                                      description: A token that Authorino signs.
                                      properties:
                                        customClaims:
                                          additionalProperties:
                                            properties:
                                              expression:
                                                description: CEL.
                                                type: string
                                              selector:
                                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                                type: string
                                              value:
                                                description: A fixed value of any type.
                                                x-kubernetes-preserve-unknown-fields: true
                                            type: object
                                          description: Further claims.
                                          type: object
                                        issuer:
                                          description: The token's issuer.
                                          type: string
                                        signingKeyRefs:
                                          description: The keys. The first signs.
                                          items:
                                            properties:
                                              algorithm:
                                                description: How to sign with it.
                                                enum:
                                                - ES256
                                                - ES384
                                                - ES512
                                                - RS256
                                                - RS384
                                                - RS512
                                                type: string
                                              name:
                                                description: A Secret in Authorino's namespace, with the key `key.pem`.
                                                type: string
                                            required:
                                            - name
                                            - algorithm
                                            type: object
                                          type: array
                                        tokenDuration:
                                          description: How many seconds it is valid.
                                          format: int64
                                          type: integer
                                      required:
                                      - issuer
                                      - signingKeyRefs
                                      type: object
                                  type: object
                                description: Headers to add to the request.
                                type: object
                            type: object
                          unauthenticated:
                            description: Replaces the 401.
                            properties:
                              body:
                                description: The body.
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              code:
                                description: The status.
                                format: int64
                                maximum: 599
                                minimum: 300
                                type: integer
                              headers:
                                additionalProperties:
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                description: Further headers.
                                type: object
                              message:
                                description: The reason, which goes into a header.
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                            type: object
                          unauthorized:
                            description: Replaces the 403.
                            properties:
                              body:
                                description: The body.
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              code:
                                description: The status.
                                format: int64
                                maximum: 599
                                minimum: 300
                                type: integer
                              headers:
                                additionalProperties:
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                description: Further headers.
                                type: object
                              message:
                                description: The reason, which goes into a header.
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                            type: object
                        type: object
                      session:
                        description: >-
                          Takes tokens from the browser sessions of an OIDCPolicy. That policy's
                          controller writes this.
                        properties:
                          callbackPath:
                            description: The path that the provider sends browsers back to.
                            type: string
                          https:
                            description: Whether browsers speak HTTPS even where the gateway sees HTTP.
                            type: boolean
                          logoutPath:
                            description: The path that ends a session.
                            type: string
                          oidcPolicy:
                            description: An OIDCPolicy in this namespace.
                            type: string
                        required:
                        - oidcPolicy
                        - callbackPath
                        - logoutPath
                        - https
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: give at least one rule
                      rule: >-
                        has(self.authentication) && size(self.authentication) > 0 || has(self.metadata)
                        && size(self.metadata) > 0 || has(self.authorization) &&
                        size(self.authorization) > 0 || has(self.callbacks) && size(self.callbacks) > 0 || has(self.response)
                  strategy:
                    default: atomic
                    description: >-
                      With `atomic` the policy wins or loses as a whole. With `merge` it does so
                      entry by entry.
                    enum:
                    - atomic
                    - merge
                    type: string
                  timeout:
                    description: >-
                      How long the gateway waits for the backend, from `1ms` to `60s`. If absent, the
                      filter's settings decide.
                    type: string
                  when:
                    description: >-
                      The gateway asks Authorino only if all of these hold. Any other request passes
                      with no auth.
                    items:
                      description: A condition that the gateway evaluates.
                      properties:
                        predicate:
                          description: CEL that yields a bool, such as `request.method == 'POST'`.
                          minLength: 1
                          type: string
                      required:
                      - predicate
                      type: object
                    type: array
                type: object
                x-kubernetes-validations:
                - message: give rules
                  rule: has(self.rules)
              patterns:
                additionalProperties:
                  properties:
                    allOf:
                      description: Comparisons that must all hold.
                      items:
                        properties:
                          operator:
                            description: How to compare what `selector` finds with `value`.
                            enum:
                            - eq
                            - neq
                            - incl
                            - excl
                            - matches
                            type: string
                          selector:
                            description: A path into Authorino's data about the request.
                            type: string
                          value:
                            description: The text, or with `matches` the regular expression.
                            type: string
                        type: object
                      type: array
                  required:
                  - allOf
                  type: object
                description: >-
                  Conditions by name, for `patternRef` to refer to. They may come from another
                  policy on the same route.
                type: object
              rules:
                description: What Authorino does with a request.
                properties:
                  authentication:
                    additionalProperties:
                      properties:
                        anonymous:
                          description: Anyone.
                          type: object
                        apiKey:
                          description: Keys that are stored in Secrets.
                          properties:
                            allNamespaces:
                              default: false
                              description: >-
                                Whether to look beyond Authorino's namespace, which a cluster-wide Authorino
                                can.
                              type: boolean
                            selector:
                              description: Which Secrets hold them.
                              properties:
                                matchExpressions:
                                  description: Requirements that must all be met.
                                  items:
                                    properties:
                                      key:
                                        description: The label.
                                        type: string
                                      operator:
                                        description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                        type: string
                                      values:
                                        description: The values, for `In` and `NotIn`.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: Labels that must all be there.
                                  type: object
                              type: object
                          required:
                          - selector
                          type: object
                        cache:
                          description: Reuses the result for requests that have the same key.
                          properties:
                            key:
                              description: What makes two requests the same.
                              properties:
                                expression:
                                  description: CEL.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                  type: string
                                value:
                                  description: A fixed value of any type.
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            ttl:
                              default: 60
                              description: How many seconds a result is kept.
                              format: int64
                              type: integer
                          required:
                          - key
                          type: object
                        credentials:
                          description: Where the request carries its credential.
                          properties:
                            authorizationHeader:
                              description: In the Authorization header.
                              properties:
                                prefix:
                                  description: The word before the credential. If absent, `Bearer`.
                                  type: string
                              type: object
                            cookie:
                              description: In a cookie.
                              properties:
                                name:
                                  description: Its name.
                                  type: string
                              required:
                              - name
                              type: object
                            customHeader:
                              description: In another header.
                              properties:
                                name:
                                  description: Its name.
                                  type: string
                              required:
                              - name
                              type: object
                            queryString:
                              description: In a query parameter.
                              properties:
                                name:
                                  description: Its name.
                                  type: string
                              required:
                              - name
                              type: object
                          type: object
                        defaults:
                          additionalProperties:
                            properties:
                              expression:
                                description: CEL.
                                type: string
                              selector:
                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                type: string
                              value:
                                description: A fixed value of any type.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          description: Properties to add to the identity where it lacks them.
                          type: object
                        jwt:
                          description: A signed JSON Web Token.
                          properties:
                            issuerUrl:
                              description: The OpenID Connect issuer, from which the keys are discovered.
                              type: string
                            jwksUrl:
                              description: Where the keys are, for an issuer without discovery.
                              type: string
                            ttl:
                              description: After how many seconds to fetch them again.
                              format: int64
                              type: integer
                          type: object
                          x-kubernetes-validations:
                          - message: give only one of issuerUrl and jwksUrl
                            rule: "!has(self.issuerUrl) || !has(self.jwksUrl) || self.issuerUrl == '' || self.jwksUrl == ''"
                        kubernetesTokenReview:
                          description: A Kubernetes token.
                          properties:
                            audiences:
                              description: The token must be meant for one of these.
                              items:
                                type: string
                              type: array
                          type: object
                        metrics:
                          default: false
                          description: Whether Authorino keeps metrics for this one entry.
                          type: boolean
                        oauth2Introspection:
                          description: An opaque token, checked by asking its issuer.
                          properties:
                            credentialsRef:
                              description: What Authorino authenticates itself with.
                              properties:
                                name:
                                  default: ""
                                  description: A Secret in Authorino's namespace, with the keys `clientID` and `clientSecret`.
                                  type: string
                              type: object
                            endpoint:
                              description: The URL to ask.
                              type: string
                            tokenTypeHint:
                              description: The type of token to tell the issuer.
                              type: string
                          required:
                          - endpoint
                          - credentialsRef
                          type: object
                        overrides:
                          additionalProperties:
                            properties:
                              expression:
                                description: CEL.
                                type: string
                              selector:
                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                type: string
                              value:
                                description: A fixed value of any type.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          description: Properties to set on the identity in any case.
                          type: object
                        plain:
                          description: An identity that something before the gateway has established.
                          properties:
                            expression:
                              description: CEL that yields the identity.
                              type: string
                            selector:
                              description: A path into Authorino's data about the request.
                              type: string
                          type: object
                        priority:
                          default: 0
                          description: >-
                            Entries of a section run in rising order of this, and those with the same
                            number side by side.
                          format: int64
                          type: integer
                        when:
                          description: >-
                            The entry is skipped unless all of these hold. It is also skipped if one fails
                            to evaluate.
                          items:
                            properties:
                              all:
                                description: Conditions that must all hold.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              any:
                                description: Conditions of which one must hold.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              operator:
                                description: How to compare what `selector` finds with `value`.
                                enum:
                                - eq
                                - neq
                                - incl
                                - excl
                                - matches
                                type: string
                              patternRef:
                                description: The name of one of `patterns`.
                                type: string
                              predicate:
                                description: CEL that yields a bool.
                                type: string
                              selector:
                                description: A path into Authorino's data about the request.
                                type: string
                              value:
                                description: The text, or with `matches` the regular expression.
                                type: string
                            type: object
                          type: array
                        x509:
                          description: A client certificate.
                          properties:
                            allNamespaces:
                              default: false
                              description: >-
                                Whether to look beyond Authorino's namespace, which a cluster-wide Authorino
                                can.
                              type: boolean
                            selector:
                              description: Which Secrets hold the trusted authorities.
                              properties:
                                matchExpressions:
                                  description: Requirements that must all be met.
                                  items:
                                    properties:
                                      key:
                                        description: The label.
                                        type: string
                                      operator:
                                        description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                        type: string
                                      values:
                                        description: The values, for `In` and `NotIn`.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: Labels that must all be there.
                                  type: object
                              type: object
                            source:
                              description: Where the certificate is, if not on the connection.
                              properties:
                                clientCertHeader:
                                  description: A header in the Client-Cert format.
                                  type: string
                                expression:
                                  description: CEL that yields the certificate.
                                  type: string
                                xfccHeader:
                                  description: A header in Envoy's x-forwarded-client-cert format.
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: give only one of xfccHeader, clientCertHeader and expression
                                rule: "has(self.xfccHeader) ? !has(self.clientCertHeader) && !has(self.expression) : !has(self.clientCertHeader) || !has(self.expression)"
                          required:
                          - selector
                          type: object
                      type: object
                    description: >-
                      Ways to learn who is calling. One must succeed. With none, every caller is
                      anonymous.
                    type: object
                  authorization:
                    additionalProperties:
                      properties:
                        cache:
                          description: Reuses the result for requests that have the same key.
                          properties:
                            key:
                              description: What makes two requests the same.
                              properties:
                                expression:
                                  description: CEL.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                  type: string
                                value:
                                  description: A fixed value of any type.
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            ttl:
                              default: 60
                              description: How many seconds a result is kept.
                              format: int64
                              type: integer
                          required:
                          - key
                          type: object
                        kubernetesSubjectAccessReview:
                          description: Kubernetes' own permissions.
                          properties:
                            authorizationGroups:
                              description: Groups to ask about, as a list.
                              properties:
                                expression:
                                  description: CEL.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                  type: string
                                value:
                                  description: A fixed value of any type.
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            groups:
                              description: Fixed groups to ask about.
                              items:
                                type: string
                              type: array
                            resourceAttributes:
                              description: What to ask about. If absent, the request's path and method.
                              properties:
                                group:
                                  description: The API group.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                name:
                                  description: The object's name.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                namespace:
                                  description: Its namespace.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                resource:
                                  description: The resource.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                subresource:
                                  description: The subresource.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                verb:
                                  description: The verb.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                            user:
                              description: The user to ask about.
                              properties:
                                expression:
                                  description: CEL.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                  type: string
                                value:
                                  description: A fixed value of any type.
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                          type: object
                        metrics:
                          default: false
                          description: Whether Authorino keeps metrics for this one entry.
                          type: boolean
                        opa:
                          description: A policy in Rego.
                          properties:
                            allValues:
                              default: false
                              description: >-
                                Whether the value of every rule goes into `auth.authorization`, and not only
                                that of `allow`.
                              type: boolean
                            externalPolicy:
                              description: Where to fetch the rules instead.
                              properties:
                                body:
                                  description: The whole body.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                bodyParameters:
                                  additionalProperties:
                                    properties:
                                      expression:
                                        description: CEL.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                        type: string
                                      value:
                                        description: A fixed value of any type.
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  description: Its fields instead, encoded as `contentType` says.
                                  type: object
                                contentType:
                                  default: application/x-www-form-urlencoded
                                  description: The encoding of the body.
                                  enum:
                                  - application/x-www-form-urlencoded
                                  - application/json
                                  type: string
                                credentials:
                                  description: Where to put the secret or the token.
                                  properties:
                                    authorizationHeader:
                                      description: In the Authorization header.
                                      properties:
                                        prefix:
                                          description: The word before the credential. If absent, `Bearer`.
                                          type: string
                                      type: object
                                    cookie:
                                      description: In a cookie.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    customHeader:
                                      description: In another header.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    queryString:
                                      description: In a query parameter.
                                      properties:
                                        name:
                                          description: Its name.
                                          type: string
                                      required:
                                      - name
                                      type: object
                                  type: object
                                headers:
                                  additionalProperties:
                                    properties:
                                      expression:
                                        description: CEL.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                        type: string
                                      value:
                                        description: A fixed value of any type.
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                  description: Headers to send.
                                  type: object
                                method:
                                  default: GET
                                  description: The method.
                                  enum:
                                  - GET
                                  - POST
                                  - PUT
                                  - PATCH
                                  - DELETE
                                  - HEAD
                                  - OPTIONS
                                  - CONNECT
                                  - TRACE
                                  type: string
                                oauth2:
                                  description: A token to obtain and send instead.
                                  properties:
                                    cache:
                                      default: true
                                      description: Whether to reuse a token until it expires.
                                      type: boolean
                                    clientId:
                                      description: The client's ID.
                                      type: string
                                    clientSecretRef:
                                      description: Its secret.
                                      properties:
                                        key:
                                          description: The key within it.
                                          type: string
                                        name:
                                          description: A Secret in Authorino's namespace.
                                          type: string
                                      required:
                                      - name
                                      - key
                                      type: object
                                    extraParams:
                                      additionalProperties:
                                        type: string
                                      description: Further parameters of the request for it.
                                      type: object
                                    scopes:
                                      description: The scopes to ask for.
                                      items:
                                        type: string
                                      type: array
                                    tokenUrl:
                                      description: Where to obtain the token.
                                      type: string
                                  required:
                                  - tokenUrl
                                  - clientId
                                  - clientSecretRef
                                  type: object
                                sharedSecretRef:
                                  description: A secret to send.
                                  properties:
                                    key:
                                      description: The key within it.
                                      type: string
                                    name:
                                      description: A Secret in Authorino's namespace.
                                      type: string
                                  required:
                                  - name
                                  - key
                                  type: object
                                ttl:
                                  description: After how many seconds to fetch them again.
                                  format: int64
                                  type: integer
                                url:
                                  description: The URL.
                                  type: string
                                urlExpression:
                                  description: CEL that yields the URL instead.
                                  type: string
                              type: object
                            rego:
                              description: The rules, which must define `allow`.
                              type: string
                          type: object
                        patternMatching:
                          description: Conditions on the request and the caller.
                          properties:
                            patterns:
                              description: All must hold.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  operator:
                                    description: How to compare what `selector` finds with `value`.
                                    enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                    type: string
                                  patternRef:
                                    description: The name of one of `patterns`.
                                    type: string
                                  predicate:
                                    description: CEL that yields a bool.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request.
                                    type: string
                                  value:
                                    description: The text, or with `matches` the regular expression.
                                    type: string
                                type: object
                              type: array
                          required:
                          - patterns
                          type: object
                        priority:
                          default: 0
                          description: >-
                            Entries of a section run in rising order of this, and those with the same
                            number side by side.
                          format: int64
                          type: integer
                        spicedb:
                          description: A permission in a SpiceDB.
                          properties:
                            endpoint:
                              description: The host and port of its gRPC interface.
                              type: string
                            insecure:
                              description: Whether to call it without TLS.
                              type: boolean
                            permission:
                              description: The permission that is needed.
                              properties:
                                expression:
                                  description: CEL.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                  type: string
                                value:
                                  description: A fixed value of any type.
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            resource:
                              description: On what.
                              properties:
                                kind:
                                  description: Its type.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                name:
                                  description: Its ID.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                            sharedSecretRef:
                              description: What Authorino authenticates itself with.
                              properties:
                                key:
                                  description: The key within it.
                                  type: string
                                name:
                                  description: A Secret in Authorino's namespace.
                                  type: string
                              required:
                              - name
                              - key
                              type: object
                            subject:
                              description: Who acts.
                              properties:
                                kind:
                                  description: Its type.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                name:
                                  description: Its ID.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                          required:
                          - endpoint
                          type: object
                        when:
                          description: >-
                            The entry is skipped unless all of these hold. It is also skipped if one fails
                            to evaluate.
                          items:
                            properties:
                              all:
                                description: Conditions that must all hold.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              any:
                                description: Conditions of which one must hold.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              operator:
                                description: How to compare what `selector` finds with `value`.
                                enum:
                                - eq
                                - neq
                                - incl
                                - excl
                                - matches
                                type: string
                              patternRef:
                                description: The name of one of `patterns`.
                                type: string
                              predicate:
                                description: CEL that yields a bool.
                                type: string
                              selector:
                                description: A path into Authorino's data about the request.
                                type: string
                              value:
                                description: The text, or with `matches` the regular expression.
                                type: string
                            type: object
                          type: array
                      type: object
                    description: Checks that must all pass.
                    type: object
                  callbacks:
                    additionalProperties:
                      properties:
                        cache:
                          description: Reuses the result for requests that have the same key.
                          properties:
                            key:
                              description: What makes two requests the same.
                              properties:
                                expression:
                                  description: CEL.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                  type: string
                                value:
                                  description: A fixed value of any type.
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            ttl:
                              default: 60
                              description: How many seconds a result is kept.
                              format: int64
                              type: integer
                          required:
                          - key
                          type: object
                        http:
                          description: The call.
                          properties:
                            body:
                              description: The whole body.
                              properties:
                                expression:
                                  description: CEL.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                  type: string
                                value:
                                  description: A fixed value of any type.
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            bodyParameters:
                              additionalProperties:
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              description: Its fields instead, encoded as `contentType` says.
                              type: object
                            contentType:
                              default: application/x-www-form-urlencoded
                              description: The encoding of the body.
                              enum:
                              - application/x-www-form-urlencoded
                              - application/json
                              type: string
                            credentials:
                              description: Where to put the secret or the token.
                              properties:
                                authorizationHeader:
                                  description: In the Authorization header.
                                  properties:
                                    prefix:
                                      description: The word before the credential. If absent, `Bearer`.
                                      type: string
                                  type: object
                                cookie:
                                  description: In a cookie.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                customHeader:
                                  description: In another header.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                queryString:
                                  description: In a query parameter.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                              type: object
                            headers:
                              additionalProperties:
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              description: Headers to send.
                              type: object
                            method:
                              default: GET
                              description: The method.
                              enum:
                              - GET
                              - POST
                              - PUT
                              - PATCH
                              - DELETE
                              - HEAD
                              - OPTIONS
                              - CONNECT
                              - TRACE
                              type: string
                            oauth2:
                              description: A token to obtain and send instead.
                              properties:
                                cache:
                                  default: true
                                  description: Whether to reuse a token until it expires.
                                  type: boolean
                                clientId:
                                  description: The client's ID.
                                  type: string
                                clientSecretRef:
                                  description: Its secret.
                                  properties:
                                    key:
                                      description: The key within it.
                                      type: string
                                    name:
                                      description: A Secret in Authorino's namespace.
                                      type: string
                                  required:
                                  - name
                                  - key
                                  type: object
                                extraParams:
                                  additionalProperties:
                                    type: string
                                  description: Further parameters of the request for it.
                                  type: object
                                scopes:
                                  description: The scopes to ask for.
                                  items:
                                    type: string
                                  type: array
                                tokenUrl:
                                  description: Where to obtain the token.
                                  type: string
                              required:
                              - tokenUrl
                              - clientId
                              - clientSecretRef
                              type: object
                            sharedSecretRef:
                              description: A secret to send.
                              properties:
                                key:
                                  description: The key within it.
                                  type: string
                                name:
                                  description: A Secret in Authorino's namespace.
                                  type: string
                              required:
                              - name
                              - key
                              type: object
                            url:
                              description: The URL.
                              type: string
                            urlExpression:
                              description: CEL that yields the URL instead.
                              type: string
                          type: object
                        metrics:
                          default: false
                          description: Whether Authorino keeps metrics for this one entry.
                          type: boolean
                        priority:
                          default: 0
                          description: >-
                            Entries of a section run in rising order of this, and those with the same
                            number side by side.
                          format: int64
                          type: integer
                        when:
                          description: >-
                            The entry is skipped unless all of these hold. It is also skipped if one fails
                            to evaluate.
                          items:
                            properties:
                              all:
                                description: Conditions that must all hold.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              any:
                                description: Conditions of which one must hold.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              operator:
                                description: How to compare what `selector` finds with `value`.
                                enum:
                                - eq
                                - neq
                                - incl
                                - excl
                                - matches
                                type: string
                              patternRef:
                                description: The name of one of `patterns`.
                                type: string
                              predicate:
                                description: CEL that yields a bool.
                                type: string
                              selector:
                                description: A path into Authorino's data about the request.
                                type: string
                              value:
                                description: The text, or with `matches` the regular expression.
                                type: string
                            type: object
                          type: array
                      required:
                      - http
                      type: object
                    description: Calls to make last, whatever the verdict. A monitor policy makes none.
                    type: object
                  metadata:
                    additionalProperties:
                      properties:
                        cache:
                          description: Reuses the result for requests that have the same key.
                          properties:
                            key:
                              description: What makes two requests the same.
                              properties:
                                expression:
                                  description: CEL.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                  type: string
                                value:
                                  description: A fixed value of any type.
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            ttl:
                              default: 60
                              description: How many seconds a result is kept.
                              format: int64
                              type: integer
                          required:
                          - key
                          type: object
                        http:
                          description: From any HTTP service.
                          properties:
                            body:
                              description: The whole body.
                              properties:
                                expression:
                                  description: CEL.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                  type: string
                                value:
                                  description: A fixed value of any type.
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            bodyParameters:
                              additionalProperties:
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              description: Its fields instead, encoded as `contentType` says.
                              type: object
                            contentType:
                              default: application/x-www-form-urlencoded
                              description: The encoding of the body.
                              enum:
                              - application/x-www-form-urlencoded
                              - application/json
                              type: string
                            credentials:
                              description: Where to put the secret or the token.
                              properties:
                                authorizationHeader:
                                  description: In the Authorization header.
                                  properties:
                                    prefix:
                                      description: The word before the credential. If absent, `Bearer`.
                                      type: string
                                  type: object
                                cookie:
                                  description: In a cookie.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                customHeader:
                                  description: In another header.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                queryString:
                                  description: In a query parameter.
                                  properties:
                                    name:
                                      description: Its name.
                                      type: string
                                  required:
                                  - name
                                  type: object
                              type: object
                            headers:
                              additionalProperties:
                                properties:
                                  expression:
                                    description: CEL.
                                    type: string
                                  selector:
                                    description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                    type: string
                                  value:
                                    description: A fixed value of any type.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              description: Headers to send.
                              type: object
                            method:
                              default: GET
                              description: The method.
                              enum:
                              - GET
                              - POST
                              - PUT
                              - PATCH
                              - DELETE
                              - HEAD
                              - OPTIONS
                              - CONNECT
                              - TRACE
                              type: string
                            oauth2:
                              description: A token to obtain and send instead.
                              properties:
                                cache:
                                  default: true
                                  description: Whether to reuse a token until it expires.
                                  type: boolean
                                clientId:
                                  description: The client's ID.
                                  type: string
                                clientSecretRef:
                                  description: Its secret.
                                  properties:
                                    key:
                                      description: The key within it.
                                      type: string
                                    name:
                                      description: A Secret in Authorino's namespace.
                                      type: string
                                  required:
                                  - name
                                  - key
                                  type: object
                                extraParams:
                                  additionalProperties:
                                    type: string
                                  description: Further parameters of the request for it.
                                  type: object
                                scopes:
                                  description: The scopes to ask for.
                                  items:
                                    type: string
                                  type: array
                                tokenUrl:
                                  description: Where to obtain the token.
                                  type: string
                              required:
                              - tokenUrl
                              - clientId
                              - clientSecretRef
                              type: object
                            sharedSecretRef:
                              description: A secret to send.
                              properties:
                                key:
                                  description: The key within it.
                                  type: string
                                name:
                                  description: A Secret in Authorino's namespace.
                                  type: string
                              required:
                              - name
                              - key
                              type: object
                            url:
                              description: The URL.
                              type: string
                            urlExpression:
                              description: CEL that yields the URL instead.
                              type: string
                          type: object
                        metrics:
                          default: false
                          description: Whether Authorino keeps metrics for this one entry.
                          type: boolean
                        priority:
                          default: 0
                          description: >-
                            Entries of a section run in rising order of this, and those with the same
                            number side by side.
                          format: int64
                          type: integer
                        uma:
                          description: From a User-Managed Access server, about the requested resource.
                          properties:
                            credentialsRef:
                              description: What Authorino authenticates itself with.
                              properties:
                                name:
                                  default: ""
                                  description: A Secret in Authorino's namespace, with the keys `clientID` and `clientSecret`.
                                  type: string
                              type: object
                            endpoint:
                              description: The server's URL.
                              type: string
                          required:
                          - endpoint
                          - credentialsRef
                          type: object
                        userInfo:
                          description: From an OpenID Connect provider's endpoint for user information.
                          properties:
                            identitySource:
                              description: The name of the `jwt` entry under `authentication` whose provider to ask.
                              type: string
                            userInfoUrl:
                              description: The URL to ask instead.
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: give only one of identitySource and userInfoUrl
                            rule: "!has(self.identitySource) || !has(self.userInfoUrl) || self.identitySource == '' || self.userInfoUrl == ''"
                        when:
                          description: >-
                            The entry is skipped unless all of these hold. It is also skipped if one fails
                            to evaluate.
                          items:
                            properties:
                              all:
                                description: Conditions that must all hold.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              any:
                                description: Conditions of which one must hold.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              operator:
                                description: How to compare what `selector` finds with `value`.
                                enum:
                                - eq
                                - neq
                                - incl
                                - excl
                                - matches
                                type: string
                              patternRef:
                                description: The name of one of `patterns`.
                                type: string
                              predicate:
                                description: CEL that yields a bool.
                                type: string
                              selector:
                                description: A path into Authorino's data about the request.
                                type: string
                              value:
                                description: The text, or with `matches` the regular expression.
                                type: string
                            type: object
                          type: array
                      type: object
                    description: Data to fetch into `auth.metadata`. A failure is ignored.
                    type: object
                  response:
                    description: What to pass on when a request is allowed, and what to answer when it is not.
                    properties:
                      success:
                        description: What to pass on with an allowed request.
                        properties:
                          filters:
                            additionalProperties:
                              properties:
                                cache:
                                  description: Reuses the result for requests that have the same key.
                                  properties:
                                    key:
                                      description: What makes two requests the same.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    ttl:
                                      default: 60
                                      description: How many seconds a result is kept.
                                      format: int64
                                      type: integer
                                  required:
                                  - key
                                  type: object
                                json:
                                  description: An object.
                                  properties:
                                    properties:
                                      additionalProperties:
                                        properties:
                                          expression:
                                            description: CEL.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                            type: string
                                          value:
                                            description: A fixed value of any type.
                                            x-kubernetes-preserve-unknown-fields: true
                                        type: object
                                      description: Its properties.
                                      type: object
                                  required:
                                  - properties
                                  type: object
                                key:
                                  description: The name to pass it on under, if not the entry's.
                                  type: string
                                metrics:
                                  default: false
                                  description: Whether Authorino keeps metrics for this one entry.
                                  type: boolean
                                plain:
                                  description: One value.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                priority:
                                  default: 0
                                  description: >-
                                    Entries of a section run in rising order of this, and those with the same
                                    number side by side.
                                  format: int64
                                  type: integer
                                when:
                                  description: >-
                                    The entry is skipped unless all of these hold. It is also skipped if one fails
                                    to evaluate.
                                  items:
                                    properties:
                                      all:
                                        description: Conditions that must all hold.
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      any:
                                        description: Conditions of which one must hold.
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      operator:
                                        description: How to compare what `selector` finds with `value`.
                                        enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                        type: string
                                      patternRef:
                                        description: The name of one of `patterns`.
                                        type: string
                                      predicate:
                                        description: CEL that yields a bool.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request.
                                        type: string
                                      value:
                                        description: The text, or with `matches` the regular expression.
                                        type: string
                                    type: object
                                  type: array
                                wristband:
                                  description: A token that Authorino signs.
                                  properties:
                                    customClaims:
                                      additionalProperties:
                                        properties:
                                          expression:
                                            description: CEL.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                            type: string
                                          value:
                                            description: A fixed value of any type.
                                            x-kubernetes-preserve-unknown-fields: true
                                        type: object
                                      description: Further claims.
                                      type: object
                                    issuer:
                                      description: The token's issuer.
                                      type: string
                                    signingKeyRefs:
                                      description: The keys. The first signs.
                                      items:
                                        properties:
                                          algorithm:
                                            description: How to sign with it.
                                            enum:
                                            - ES256
                                            - ES384
                                            - ES512
                                            - RS256
                                            - RS384
                                            - RS512
                                            type: string
                                          name:
                                            description: A Secret in Authorino's namespace, with the key `key.pem`.
                                            type: string
                                        required:
                                        - name
                                        - algorithm
                                        type: object
                                      type: array
                                    tokenDuration:
                                      description: How many seconds it is valid.
                                      format: int64
                                      type: integer
                                  required:
                                  - issuer
                                  - signingKeyRefs
                                  type: object
                              type: object
                            description: Data for limits to read as `auth.<name>`.
                            type: object
                          headers:
                            additionalProperties:
                              properties:
                                cache:
                                  description: Reuses the result for requests that have the same key.
                                  properties:
                                    key:
                                      description: What makes two requests the same.
                                      properties:
                                        expression:
                                          description: CEL.
                                          type: string
                                        selector:
                                          description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                          type: string
                                        value:
                                          description: A fixed value of any type.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                    ttl:
                                      default: 60
                                      description: How many seconds a result is kept.
                                      format: int64
                                      type: integer
                                  required:
                                  - key
                                  type: object
                                json:
                                  description: An object.
                                  properties:
                                    properties:
                                      additionalProperties:
                                        properties:
                                          expression:
                                            description: CEL.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                            type: string
                                          value:
                                            description: A fixed value of any type.
                                            x-kubernetes-preserve-unknown-fields: true
                                        type: object
                                      description: Its properties.
                                      type: object
                                  required:
                                  - properties
                                  type: object
                                key:
                                  description: The name to pass it on under, if not the entry's.
                                  type: string
                                metrics:
                                  default: false
                                  description: Whether Authorino keeps metrics for this one entry.
                                  type: boolean
                                plain:
                                  description: One value.
                                  properties:
                                    expression:
                                      description: CEL.
                                      type: string
                                    selector:
                                      description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                      type: string
                                    value:
                                      description: A fixed value of any type.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                priority:
                                  default: 0
                                  description: >-
                                    Entries of a section run in rising order of this, and those with the same
                                    number side by side.
                                  format: int64
                                  type: integer
                                when:
                                  description: >-
                                    The entry is skipped unless all of these hold. It is also skipped if one fails
                                    to evaluate.
                                  items:
                                    properties:
                                      all:
                                        description: Conditions that must all hold.
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      any:
                                        description: Conditions of which one must hold.
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      operator:
                                        description: How to compare what `selector` finds with `value`.
                                        enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                        type: string
                                      patternRef:
                                        description: The name of one of `patterns`.
                                        type: string
                                      predicate:
                                        description: CEL that yields a bool.
                                        type: string
                                      selector:
                                        description: A path into Authorino's data about the request.
                                        type: string
                                      value:
                                        description: The text, or with `matches` the regular expression.
                                        type: string
                                    type: object
                                  type: array
                                wristband:
                                  description: A token that Authorino signs.
                                  properties:
                                    customClaims:
                                      additionalProperties:
                                        properties:
                                          expression:
                                            description: CEL.
                                            type: string
                                          selector:
                                            description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                            type: string
                                          value:
                                            description: A fixed value of any type.
                                            x-kubernetes-preserve-unknown-fields: true
                                        type: object
                                      description: Further claims.
                                      type: object
                                    issuer:
                                      description: The token's issuer.
                                      type: string
                                    signingKeyRefs:
                                      description: The keys. The first signs.
                                      items:
                                        properties:
                                          algorithm:
                                            description: How to sign with it.
                                            enum:
                                            - ES256
                                            - ES384
                                            - ES512
                                            - RS256
                                            - RS384
                                            - RS512
                                            type: string
                                          name:
                                            description: A Secret in Authorino's namespace, with the key `key.pem`.
                                            type: string
                                        required:
                                        - name
                                        - algorithm
                                        type: object
                                      type: array
                                    tokenDuration:
                                      description: How many seconds it is valid.
                                      format: int64
                                      type: integer
                                  required:
                                  - issuer
                                  - signingKeyRefs
                                  type: object
                              type: object
                            description: Headers to add to the request.
                            type: object
                        type: object
                      unauthenticated:
                        description: Replaces the 401.
                        properties:
                          body:
                            description: The body.
                            properties:
                              expression:
                                description: CEL.
                                type: string
                              selector:
                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                type: string
                              value:
                                description: A fixed value of any type.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          code:
                            description: The status.
                            format: int64
                            maximum: 599
                            minimum: 300
                            type: integer
                          headers:
                            additionalProperties:
                              properties:
                                expression:
                                  description: CEL.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                  type: string
                                value:
                                  description: A fixed value of any type.
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            description: Further headers.
                            type: object
                          message:
                            description: The reason, which goes into a header.
                            properties:
                              expression:
                                description: CEL.
                                type: string
                              selector:
                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                type: string
                              value:
                                description: A fixed value of any type.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                        type: object
                      unauthorized:
                        description: Replaces the 403.
                        properties:
                          body:
                            description: The body.
                            properties:
                              expression:
                                description: CEL.
                                type: string
                              selector:
                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                type: string
                              value:
                                description: A fixed value of any type.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          code:
                            description: The status.
                            format: int64
                            maximum: 599
                            minimum: 300
                            type: integer
                          headers:
                            additionalProperties:
                              properties:
                                expression:
                                  description: CEL.
                                  type: string
                                selector:
                                  description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                  type: string
                                value:
                                  description: A fixed value of any type.
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            description: Further headers.
                            type: object
                          message:
                            description: The reason, which goes into a header.
                            properties:
                              expression:
                                description: CEL.
                                type: string
                              selector:
                                description: A path into Authorino's data about the request, such as `auth.identity.sub`.
                                type: string
                              value:
                                description: A fixed value of any type.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                        type: object
                    type: object
                  session:
                    description: >-
                      Takes tokens from the browser sessions of an OIDCPolicy. That policy's
                      controller writes this.
                    properties:
                      callbackPath:
                        description: The path that the provider sends browsers back to.
                        type: string
                      https:
                        description: Whether browsers speak HTTPS even where the gateway sees HTTP.
                        type: boolean
                      logoutPath:
                        description: The path that ends a session.
                        type: string
                      oidcPolicy:
                        description: An OIDCPolicy in this namespace.
                        type: string
                    required:
                    - oidcPolicy
                    - callbackPath
                    - logoutPath
                    - https
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give at least one rule
                  rule: >-
                    has(self.authentication) && size(self.authentication) > 0 || has(self.metadata)
                    && size(self.metadata) > 0 || has(self.authorization) &&
                    size(self.authorization) > 0 || has(self.callbacks) && size(self.callbacks) > 0 || has(self.response)
              targetRef:
                description: The one target. Give either this or `targetRefs`.
                properties:
                  group:
                    description: Always `gateway.networking.k8s.io`.
                    maxLength: 253
                    type: string
                  kind:
                    description: The object's kind.
                    maxLength: 63
                    minLength: 1
                    type: string
                  name:
                    description: The object's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  sectionName:
                    description: >-
                      Narrows the target to one listener or route rule. A rule without a name is
                      `rule-1`, `rule-2` and so on.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - group
                - kind
                - name
                type: object
                x-kubernetes-validations:
                - message: group must be gateway.networking.k8s.io
                  rule: self.group == 'gateway.networking.k8s.io'
                - message: kind must be Gateway or ListenerSet or HTTPRoute or GRPCRoute
                  rule: self.kind in ['Gateway', 'ListenerSet', 'HTTPRoute', 'GRPCRoute']
              targetRefs:
                description: Up to 16 distinct targets. Give either this or `targetRef`.
                items:
                  description: An object in the policy's namespace that the policy attaches to.
                  properties:
                    group:
                      description: Always `gateway.networking.k8s.io`.
                      maxLength: 253
                      type: string
                    kind:
                      description: The object's kind.
                      maxLength: 63
                      minLength: 1
                      type: string
                    name:
                      description: The object's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    sectionName:
                      description: >-
                        Narrows the target to one listener or route rule. A rule without a name is
                        `rule-1`, `rule-2` and so on.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - group
                  - kind
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: group must be gateway.networking.k8s.io
                    rule: self.group == 'gateway.networking.k8s.io'
                  - message: kind must be Gateway or ListenerSet or HTTPRoute or GRPCRoute
                    rule: self.kind in ['Gateway', 'ListenerSet', 'HTTPRoute', 'GRPCRoute']
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: each target may be named only once
                  rule: "self.all(a, self.exists_one(b, a.kind == b.kind && a.name == b.name && (has(a.sectionName) ? a.sectionName : '') == (has(b.sectionName) ? b.sectionName : '')))"
              timeout:
                description: >-
                  How long the gateway waits for the backend, from `1ms` to `60s`. If absent, the
                  filter's settings decide.
                type: string
              when:
                description: >-
                  The gateway asks Authorino only if all of these hold. Any other request passes
                  with no auth.
                items:
                  description: A condition that the gateway evaluates.
                  properties:
                    predicate:
                      description: CEL that yields a bool, such as `request.method == 'POST'`.
                      minLength: 1
                      type: string
                  required:
                  - predicate
                  type: object
                type: array
            type: object
            x-kubernetes-validations:
            - message: give exactly one of rules, defaults and overrides
              rule: "[has(self.rules), has(self.defaults), has(self.overrides)].exists_one(given, given)"
            - message: when and patterns belong inside defaults or overrides
              rule: has(self.rules) || !(has(self.when) || has(self.patterns))
            - message: failureMode and timeout belong inside defaults or overrides
              rule: has(self.rules) || !(has(self.failureMode) || has(self.timeout))
            - message: give exactly one of targetRef and targetRefs
              rule: has(self.targetRef) != has(self.targetRefs)
          status:
            default:
              observedGeneration: 0
            description: Whether the policy is in force, and if not, why and because of whom.
            properties:
              ancestors:
                description: One entry for each target, in the order of the spec.
                items:
                  description: How the policy fares under one target.
                  properties:
                    ancestorRef:
                      description: The exact target, whether it exists or not.
                      properties:
                        group:
                          description: Its API group.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Its namespace.
                          type: string
                        port:
                          description: A port. Only other controllers set it.
                          format: int32
                          type: integer
                        sectionName:
                          description: A listener or a route rule.
                          type: string
                      required:
                      - name
                      type: object
                    conditions:
                      description: The conditions, judged over the scopes under this target.
                      items:
                        description: One aspect of the policy's state.
                        properties:
                          lastTransitionTime:
                            description: When `status` last flipped.
                            format: date-time
                            type: string
                          message:
                            description: Why, for people.
                            type: string
                          observedGeneration:
                            description: The generation that was judged.
                            format: int64
                            type: integer
                          reason:
                            description: Why, for programs.
                            type: string
                          status:
                            description: Whether it holds.
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                            type: string
                          type:
                            description: The aspect.
                            type: string
                        required:
                        - type
                        - status
                        - reason
                        - message
                        - lastTransitionTime
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-map-keys:
                      - type
                      x-kubernetes-list-type: map
                    controllerName:
                      description: Who wrote this entry.
                      type: string
                  required:
                  - ancestorRef
                  - controllerName
                  type: object
                maxItems: 16
                type: array
              conditions:
                description: The conditions, judged over all accepted targets.
                items:
                  description: One aspect of the policy's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      type: string
                    observedGeneration:
                      description: The generation that was judged.
                      format: int64
                      type: integer
                    reason:
                      description: Why, for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              confirmed:
                description: A digest of this policy's programmed content as last confirmed.
                type: string
              health:
                description: "`Warning` while `missingRefs` is not empty."
                enum:
                - OK
                - Warning
                type: string
              mergeStrategy:
                description: How this policy meets the policies below it.
                enum:
                - Atomic defaults
                - Patch defaults
                - Atomic overrides
                - Patch overrides
                - None
                type: string
              missingRefs:
                description: "What the policy needs and cannot find: the first 16."
                items:
                  description: Something that the policy needs and cannot find.
                  properties:
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace, unless it is cluster-scoped.
                      type: string
                    sectionName:
                      description: The listener or route rule, where a target names one.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              observedGeneration:
                description: The generation that was judged.
                format: int64
                type: integer
              overriddenBy:
                description: "The policies that this one lost rules to: the first 8."
                items:
                  description: Another policy that won or lost against this one.
                  properties:
                    kind:
                      description: The other policy's kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                    rules:
                      description: "The loser's lost rules: the first 8."
                      items:
                        type: string
                      type: array
                    strategy:
                      description: The strategy of the step that decided.
                      enum:
                      - Atomic defaults
                      - Patch defaults
                      - Atomic overrides
                      - Patch overrides
                      - None
                      type: string
                  required:
                  - kind
                  - namespace
                  - name
                  - strategy
                  - rules
                  type: object
                type: array
              overriding:
                description: "The policies that lost rules to this one: the first 8."
                items:
                  description: Another policy that won or lost against this one.
                  properties:
                    kind:
                      description: The other policy's kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                    rules:
                      description: "The loser's lost rules: the first 8."
                      items:
                        type: string
                      type: array
                    strategy:
                      description: The strategy of the step that decided.
                      enum:
                      - Atomic defaults
                      - Patch defaults
                      - Atomic overrides
                      - Patch overrides
                      - None
                      type: string
                  required:
                  - kind
                  - namespace
                  - name
                  - strategy
                  - rules
                  type: object
                type: array
              phase:
                description: The conditions in one word.
                enum:
                - Rejected
                - Unscheduled
                - Overridden
                - Scheduled
                - Pending
                - ActiveMonitor
                - ActiveProtect
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
