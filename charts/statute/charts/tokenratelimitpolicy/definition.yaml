apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    gateway.networking.k8s.io/policy: inherited
  name: tokenratelimitpolicies.kuadrant.io
spec:
  group: kuadrant.io
  names:
    kind: TokenRateLimitPolicy
    listKind: TokenRateLimitPolicyList
    plural: tokenratelimitpolicies
    singular: tokenratelimitpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/tokenratelimitpolicy-controller")].ancestorRef.kind
      name: Target Kind
      priority: 1
      type: string
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/tokenratelimitpolicy-controller")].ancestorRef.name
      name: Target
      type: string
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/tokenratelimitpolicy-controller")].ancestorRef.sectionName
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
          Limits how many LLM tokens the responses of a Gateway, a listener, a route or a
          rule may use.
        properties:
          spec:
            description: What the policy asks for, and where.
            properties:
              dataExtraction:
                description: >-
                  Where a response reports its tokens, for an API that is not known. Only for a
                  TokenRateLimitPolicy.
                properties:
                  response:
                    additionalProperties:
                      items:
                        type: string
                      type: array
                    default: {}
                    description: >-
                      JSON pointers for `totalTokens`, `inputTokens`, `outputTokens` and
                      `cachedTokens`. The first that finds a number counts.
                    type: object
                type: object
              defaults:
                description: Limits that more specific policies may replace.
                properties:
                  dataExtraction:
                    description: >-
                      Where a response reports its tokens, for an API that is not known. Only for a
                      TokenRateLimitPolicy.
                    properties:
                      response:
                        additionalProperties:
                          items:
                            type: string
                          type: array
                        default: {}
                        description: >-
                          JSON pointers for `totalTokens`, `inputTokens`, `outputTokens` and
                          `cachedTokens`. The first that finds a number counts.
                        type: object
                    type: object
                  denial:
                    description: What a caller who is over a limit gets with the 429.
                    properties:
                      body:
                        description: Plain text, of at most 4,096 bytes.
                        type: string
                      contentType:
                        description: The body's media type. If absent, `text/plain`.
                        type: string
                    required:
                    - body
                    type: object
                  failureMode:
                    description: >-
                      Whether a request passes when the backend fails or is too slow. If absent, the
                      filter's settings decide.
                    enum:
                    - allow
                    - deny
                    type: string
                  limits:
                    additionalProperties:
                      properties:
                        cost:
                          description: >-
                            CEL over `usage.input`, `.output`, `.cachedInput` and `.total`, the default.
                            Only for a TokenRateLimitPolicy.
                          type: string
                        counters:
                          description: >-
                            Each combination of these values is counted by itself. With none, a route's
                            requests share one count.
                          items:
                            description: What to count separately.
                            properties:
                              expression:
                                description: CEL that yields a string or a number, such as `source.remote_address`.
                                minLength: 1
                                type: string
                            required:
                            - expression
                            type: object
                          type: array
                        rates:
                          description: A request is denied when any of these is used up.
                          items:
                            description: So many in so long.
                            properties:
                              limit:
                                description: >-
                                  How many requests, or for a TokenRateLimitPolicy how many tokens, are allowed
                                  in each window.
                                format: int64
                                type: integer
                              window:
                                description: The window's length, such as `10s` or `1h30m`. It is cut down to whole seconds.
                                pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                                type: string
                            required:
                            - limit
                            - window
                            type: object
                          type: array
                        reservation:
                          description: >-
                            Tokens that count as used while a request is under way. Only for a
                            TokenRateLimitPolicy.
                          properties:
                            amount:
                              description: "How many tokens: a number, or CEL that yields one. With 0 or none, nothing is held."
                              x-kubernetes-int-or-string: true
                            ttl:
                              description: >-
                                CEL for how long they are held if the response never ends, such as
                                `duration('2m')`. Limitador may cut it.
                              type: string
                          type: object
                        shared:
                          description: >-
                            Whether all the routes that the policy reaches draw on one budget. If not, each
                            has its own.
                          type: boolean
                        when:
                          description: The limit applies to a request only if all of these hold.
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
                    description: Limits by name. Under `merge`, those of the same name replace each other.
                    type: object
                  rateLimitHeaders:
                    description: >-
                      Whether callers see `X-RateLimit-Limit`, `-Remaining` and `-Reset`. If absent,
                      they see what Limitador adds.
                    type: boolean
                  strategy:
                    default: atomic
                    description: >-
                      With `atomic` the policy wins or loses as a whole. With `merge` it does so
                      limit by limit.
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
                    description: No limit applies to a request unless all of these hold.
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
                - message: give at least one limit
                  rule: has(self.limits) && size(self.limits) > 0
              denial:
                description: What a caller who is over a limit gets with the 429.
                properties:
                  body:
                    description: Plain text, of at most 4,096 bytes.
                    type: string
                  contentType:
                    description: The body's media type. If absent, `text/plain`.
                    type: string
                required:
                - body
                type: object
              failureMode:
                description: >-
                  Whether a request passes when the backend fails or is too slow. If absent, the
                  filter's settings decide.
                enum:
                - allow
                - deny
                type: string
              limits:
                additionalProperties:
                  properties:
                    cost:
                      description: >-
                        CEL over `usage.input`, `.output`, `.cachedInput` and `.total`, the default.
                        Only for a TokenRateLimitPolicy.
                      type: string
                    counters:
                      description: >-
                        Each combination of these values is counted by itself. With none, a route's
                        requests share one count.
                      items:
                        description: What to count separately.
                        properties:
                          expression:
                            description: CEL that yields a string or a number, such as `source.remote_address`.
                            minLength: 1
                            type: string
                        required:
                        - expression
                        type: object
                      type: array
                    rates:
                      description: A request is denied when any of these is used up.
                      items:
                        description: So many in so long.
                        properties:
                          limit:
                            description: >-
                              How many requests, or for a TokenRateLimitPolicy how many tokens, are allowed
                              in each window.
                            format: int64
                            type: integer
                          window:
                            description: The window's length, such as `10s` or `1h30m`. It is cut down to whole seconds.
                            pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                            type: string
                        required:
                        - limit
                        - window
                        type: object
                      type: array
                    reservation:
                      description: >-
                        Tokens that count as used while a request is under way. Only for a
                        TokenRateLimitPolicy.
                      properties:
                        amount:
                          description: "How many tokens: a number, or CEL that yields one. With 0 or none, nothing is held."
                          x-kubernetes-int-or-string: true
                        ttl:
                          description: >-
                            CEL for how long they are held if the response never ends, such as
                            `duration('2m')`. Limitador may cut it.
                          type: string
                      type: object
                    shared:
                      description: >-
                        Whether all the routes that the policy reaches draw on one budget. If not, each
                        has its own.
                      type: boolean
                    when:
                      description: The limit applies to a request only if all of these hold.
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
                description: Limits by name, taken as atomic defaults. Renaming a limit resets its counters.
                type: object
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
                description: Limits that replace those of more specific policies.
                properties:
                  dataExtraction:
                    description: >-
                      Where a response reports its tokens, for an API that is not known. Only for a
                      TokenRateLimitPolicy.
                    properties:
                      response:
                        additionalProperties:
                          items:
                            type: string
                          type: array
                        default: {}
                        description: >-
                          JSON pointers for `totalTokens`, `inputTokens`, `outputTokens` and
                          `cachedTokens`. The first that finds a number counts.
                        type: object
                    type: object
                  denial:
                    description: What a caller who is over a limit gets with the 429.
                    properties:
                      body:
                        description: Plain text, of at most 4,096 bytes.
                        type: string
                      contentType:
                        description: The body's media type. If absent, `text/plain`.
                        type: string
                    required:
                    - body
                    type: object
                  failureMode:
                    description: >-
                      Whether a request passes when the backend fails or is too slow. If absent, the
                      filter's settings decide.
                    enum:
                    - allow
                    - deny
                    type: string
                  limits:
                    additionalProperties:
                      properties:
                        cost:
                          description: >-
                            CEL over `usage.input`, `.output`, `.cachedInput` and `.total`, the default.
                            Only for a TokenRateLimitPolicy.
                          type: string
                        counters:
                          description: >-
                            Each combination of these values is counted by itself. With none, a route's
                            requests share one count.
                          items:
                            description: What to count separately.
                            properties:
                              expression:
                                description: CEL that yields a string or a number, such as `source.remote_address`.
                                minLength: 1
                                type: string
                            required:
                            - expression
                            type: object
                          type: array
                        rates:
                          description: A request is denied when any of these is used up.
                          items:
                            description: So many in so long.
                            properties:
                              limit:
                                description: >-
                                  How many requests, or for a TokenRateLimitPolicy how many tokens, are allowed
                                  in each window.
                                format: int64
                                type: integer
                              window:
                                description: The window's length, such as `10s` or `1h30m`. It is cut down to whole seconds.
                                pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                                type: string
                            required:
                            - limit
                            - window
                            type: object
                          type: array
                        reservation:
                          description: >-
                            Tokens that count as used while a request is under way. Only for a
                            TokenRateLimitPolicy.
                          properties:
                            amount:
                              description: "How many tokens: a number, or CEL that yields one. With 0 or none, nothing is held."
                              x-kubernetes-int-or-string: true
                            ttl:
                              description: >-
                                CEL for how long they are held if the response never ends, such as
                                `duration('2m')`. Limitador may cut it.
                              type: string
                          type: object
                        shared:
                          description: >-
                            Whether all the routes that the policy reaches draw on one budget. If not, each
                            has its own.
                          type: boolean
                        when:
                          description: The limit applies to a request only if all of these hold.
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
                    description: Limits by name. Under `merge`, those of the same name replace each other.
                    type: object
                  rateLimitHeaders:
                    description: >-
                      Whether callers see `X-RateLimit-Limit`, `-Remaining` and `-Reset`. If absent,
                      they see what Limitador adds.
                    type: boolean
                  strategy:
                    default: atomic
                    description: >-
                      With `atomic` the policy wins or loses as a whole. With `merge` it does so
                      limit by limit.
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
                    description: No limit applies to a request unless all of these hold.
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
                - message: give at least one limit
                  rule: has(self.limits) && size(self.limits) > 0
              rateLimitHeaders:
                description: >-
                  Whether callers see `X-RateLimit-Limit`, `-Remaining` and `-Reset`. If absent,
                  they see what Limitador adds.
                type: boolean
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
              timeout:
                description: >-
                  How long the gateway waits for the backend, from `1ms` to `60s`. If absent, the
                  filter's settings decide.
                type: string
              when:
                description: None of `limits` applies to a request unless all of these hold.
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
            - message: give exactly one of limits, defaults and overrides
              rule: "[has(self.limits), has(self.defaults), has(self.overrides)].exists_one(given, given)"
            - message: give at least one limit
              rule: "!has(self.limits) || size(self.limits) > 0"
            - message: >-
                failureMode, timeout, rateLimitHeaders and denial belong inside defaults or
                overrides
              rule: >-
                has(self.limits) || !(has(self.failureMode) || has(self.timeout) ||
                has(self.rateLimitHeaders) || has(self.denial))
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
