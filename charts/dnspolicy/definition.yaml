apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    gateway.networking.k8s.io/policy: direct
  name: dnspolicies.kuadrant.io
spec:
  group: kuadrant.io
  names:
    kind: DNSPolicy
    listKind: DNSPolicyList
    plural: dnspolicies
    singular: dnspolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/dnspolicy-controller")].ancestorRef.kind
      name: Target Kind
      priority: 1
      type: string
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/dnspolicy-controller")].ancestorRef.name
      name: Target
      type: string
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/dnspolicy-controller")].ancestorRef.sectionName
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
        description: Publishes the hostnames of a Gateway's listeners in DNS.
        properties:
          spec:
            description: What the policy asks for, and where.
            properties:
              delegate:
                description: Whether a primary cluster publishes the records on this one's behalf.
                type: boolean
              excludeAddresses:
                description: "Addresses of the Gateway not to publish: IPs, CIDR ranges or hostnames."
                items:
                  type: string
                maxItems: 20
                type: array
              healthCheck:
                description: Has dns-operator probe each address, and withhold those that fail.
                properties:
                  additionalHeadersRef:
                    description: Headers to send with each probe.
                    properties:
                      name:
                        description: A Secret in the policy's namespace.
                        type: string
                    required:
                    - name
                    type: object
                  failureThreshold:
                    default: 5
                    description: After how many failures in a row an address is withheld.
                    format: int64
                    type: integer
                    x-kubernetes-validations:
                    - rule: self >= 1
                  interval:
                    default: 5m
                    description: The time between probes, such as `30s`.
                    type: string
                  path:
                    description: The path to request.
                    pattern: ^(?:\?|\/)[\w\-.~:\/?#\[\]@!$&'()*+,;=]+(?:[a-zA-Z0-9]|\/){1}$
                    type: string
                  port:
                    default: 443
                    description: 80, 443, or one from 1024 to 49151.
                    format: int64
                    type: integer
                    x-kubernetes-validations:
                    - rule: self == 80 || self == 443 || self >= 1024 && self <= 49151
                  protocol:
                    default: HTTPS
                    description: "`HTTP` or `HTTPS`."
                    type: string
                    x-kubernetes-validations:
                    - rule: self == 'HTTP' || self == 'HTTPS'
                type: object
              loadBalancing:
                description: Shares each hostname with other Gateways and clusters.
                properties:
                  defaultGeo:
                    description: Whether this region also answers those who are in no listed one.
                    type: boolean
                  geo:
                    description: The region, in the provider's notation.
                    minLength: 2
                    type: string
                  weight:
                    default: 120
                    description: This Gateway's share of the lookups within its region.
                    format: int64
                    type: integer
                required:
                - geo
                - defaultGeo
                type: object
              providerRefs:
                description: >-
                  The Secret with the DNS provider's credentials. If absent, the namespace's
                  default one.
                items:
                  properties:
                    name:
                      description: A Secret in the policy's namespace.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 1
                type: array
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
                - message: kind must be Gateway or ListenerSet
                  rule: self.kind in ['Gateway', 'ListenerSet']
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
                  - message: kind must be Gateway or ListenerSet
                    rule: self.kind in ['Gateway', 'ListenerSet']
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: each target may be named only once
                  rule: "self.all(a, self.exists_one(b, a.kind == b.kind && a.name == b.name && (has(a.sectionName) ? a.sectionName : '') == (has(b.sectionName) ? b.sectionName : '')))"
            type: object
            x-kubernetes-validations:
            - message: delegate cannot be changed
              rule: >-
                (has(self.delegate) && self.delegate) == (has(oldSelf.delegate) &&
                oldSelf.delegate)
            - message: a delegating policy has no providerRefs
              rule: "!has(self.providerRefs) || !has(self.delegate) || !self.delegate"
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
              recordConditions:
                additionalProperties:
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
                description: By hostname, the conditions of its DNSRecords that are not `True`.
                type: object
              totalRecords:
                description: How many DNSRecords are in this policy's charge.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
