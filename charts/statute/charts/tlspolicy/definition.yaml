apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    gateway.networking.k8s.io/policy: direct
  name: tlspolicies.kuadrant.io
spec:
  group: kuadrant.io
  names:
    kind: TLSPolicy
    listKind: TLSPolicyList
    plural: tlspolicies
    singular: tlspolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/tlspolicy-controller")].ancestorRef.kind
      name: Target Kind
      priority: 1
      type: string
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/tlspolicy-controller")].ancestorRef.name
      name: Target
      type: string
    - jsonPath: >-
        .status.ancestors[?(@.controllerName=="kuadrant.io/tlspolicy-controller")].ancestorRef.sectionName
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
        description: Has cert-manager issue the certificates that a Gateway's listeners refer to.
        properties:
          spec:
            description: What the policy asks for, and where.
            properties:
              commonName:
                description: >-
                  The subject's common name, at most 64 bytes. The listener's hostname is always
                  among the DNS names.
                type: string
              duration:
                description: "How long a certificate is valid, such as `2160h`: at least `1h`, and 90 days if absent. There is no unit for days."
                type: string
              issuerRef:
                description: Who signs the certificates.
                properties:
                  group:
                    description: Its API group. If absent, `cert-manager.io`.
                    type: string
                  kind:
                    description: "`Issuer`, `ClusterIssuer`, or any kind of another group. If absent, `Issuer`."
                    type: string
                  name:
                    description: Its name. An Issuer must be in the policy's namespace.
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: kind must be Issuer or ClusterIssuer, unless group names an external issuer
                  rule: "!has(self.kind) || self.kind in ['Issuer', 'ClusterIssuer'] || has(self.group) && !(self.group in ['', 'cert-manager.io'])"
              privateKey:
                description: How the private key is made and stored.
                properties:
                  algorithm:
                    description: The type of key. If absent, `RSA`.
                    enum:
                    - RSA
                    - ECDSA
                    - Ed25519
                    type: string
                  encoding:
                    description: The format in which it is stored.
                    enum:
                    - PKCS1
                    - PKCS8
                    type: string
                  rotationPolicy:
                    description: Whether each renewal makes a new key.
                    enum:
                    - Never
                    - Always
                    type: string
                  size:
                    description: "Its size in bits: 2048 to 8192 for RSA; 256, 384 or 521 for ECDSA."
                    format: int64
                    type: integer
                type: object
              renewBefore:
                description: "How long before it expires a certificate is renewed: at least `5m`, and less than its duration."
                type: string
              revisionHistoryLimit:
                description: "How many past requests cert-manager keeps for each certificate: at least 1."
                format: int32
                type: integer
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
              usages:
                description: >-
                  What the key may be used for. If absent, `digital signature` and `key
                  encipherment`.
                items:
                  enum:
                  - signing
                  - digital signature
                  - content commitment
                  - key encipherment
                  - key agreement
                  - data encipherment
                  - cert sign
                  - crl sign
                  - encipher only
                  - decipher only
                  - any
                  - server auth
                  - client auth
                  - code signing
                  - email protection
                  - s/mime
                  - ipsec end system
                  - ipsec tunnel
                  - ipsec user
                  - timestamping
                  - ocsp signing
                  - microsoft sgc
                  - netscape sgc
                  type: string
                type: array
            required:
            - issuerRef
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
