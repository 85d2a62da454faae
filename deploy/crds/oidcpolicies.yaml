apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    gateway.networking.k8s.io/policy: direct
  name: oidcpolicies.extensions.kuadrant.io
spec:
  group: extensions.kuadrant.io
  names:
    kind: OIDCPolicy
    listKind: OIDCPolicyList
    plural: oidcpolicies
    singular: oidcpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/oidcpolicy-controller")].ancestorRef.kind
      name: Target Kind
      priority: 1
      type: string
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/oidcpolicy-controller")].ancestorRef.name
      name: Target
      type: string
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/oidcpolicy-controller")].ancestorRef.sectionName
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
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Has browsers log in at an OpenID Connect provider before they reach a Gateway
          or a route.
        properties:
          spec:
            description: What the policy asks for, and where.
            properties:
              auth:
                description: What is asked of a token.
                properties:
                  claims:
                    additionalProperties:
                      type: string
                    description: Claims that a token must all have, with this value or as a list that holds it.
                    type: object
                  tokenSource:
                    description: |-
                      Where requests carry the token. If absent, in the cookie `jwt`, or with `login` only in a session. Of several places, the first of
                      authorizationHeader, customHeader, queryString and cookie counts.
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
                type: object
              login:
                description: >-
                  Has the login service run the login, with PKCE, discovery, refresh and logout,
                  on every host. `{}` gives the defaults.
                properties:
                  exports:
                    additionalProperties:
                      type: string
                    description: >-
                      Names that limits can read as `auth.login.<name>`, each with the name of its
                      claim.
                    type: object
                  headers:
                    additionalProperties:
                      type: string
                    description: Headers for the backend, each with the name of the claim that it carries.
                    type: object
                  logoutPath:
                    description: The path that ends a session. If absent, `logout` beside the callback.
                    type: string
                  postLogoutRedirectURI:
                    description: >-
                      Where browsers go after that. The provider must have it on file. If absent,
                      they stay at the provider.
                    type: string
                  scopes:
                    description: >-
                      What to ask for beside `openid`. If absent, those of `profile`, `email` and
                      `offline_access` that the provider lists.
                    items:
                      type: string
                    type: array
                  sessionLifetime:
                    description: How long after a login its token may still be renewed. If absent, `24h`.
                    type: string
                type: object
              provider:
                description: The identity provider, and this application's registration there.
                properties:
                  authorizationEndpoint:
                    description: >-
                      Where browsers are sent to log in. If absent, it is discovered, or without
                      `login` is `/oauth/authorize` under the issuer.
                    type: string
                  clientID:
                    description: The client's ID. A token must be meant for it.
                    type: string
                  clientSecretRef:
                    description: |-
                      For a confidential client. With `login`, a Secret beside the policy that holds the client secret. Without, one in
                      Authorino's namespace that holds the base64 of `<ID>:<secret>`.
                    properties:
                      key:
                        description: The key within it.
                        type: string
                      name:
                        description: The Secret's name.
                        type: string
                    required:
                    - name
                    - key
                    type: object
                  issuerURL:
                    description: The issuer, exactly as its tokens name it. The keys are discovered there.
                    type: string
                  jwksURL:
                    description: >-
                      Where the keys are, for an issuer without discovery. Both endpoints must then
                      be given.
                    type: string
                  redirectURI:
                    description: >-
                      Where the provider sends browsers back to. If absent, `/auth/callback` on a
                      host of the target, or with `login` on each.
                    type: string
                  tokenEndpoint:
                    description: >-
                      Where a code is exchanged for a token. If absent, it is discovered, or without
                      `login` is `/oauth/token` under the issuer.
                    type: string
                required:
                - clientID
                type: object
                x-kubernetes-validations:
                - message: give only one of issuerURL and jwksURL
                  rule: "!has(self.jwksURL) || self.jwksURL == '' || !has(self.issuerURL) || self.issuerURL == ''"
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
                - message: kind must be Gateway or ListenerSet or HTTPRoute
                  rule: self.kind in ['Gateway', 'ListenerSet', 'HTTPRoute']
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
                  - message: kind must be Gateway or ListenerSet or HTTPRoute
                    rule: self.kind in ['Gateway', 'ListenerSet', 'HTTPRoute']
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: each target may be named only once
                  rule: "self.all(a, self.exists_one(b, a.kind == b.kind && a.name == b.name && (has(a.sectionName) ? a.sectionName : '') == (has(b.sectionName) ? b.sectionName : '')))"
            required:
            - provider
            type: object
            x-kubernetes-validations:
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
              callbackURLs:
                description: >-
                  The redirect URIs that the provider must have on file. A wildcard stands for
                  each host that is used.
                items:
                  type: string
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
