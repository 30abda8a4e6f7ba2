---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: nodeprobes.calico-gitops.io
spec:
  group: calico-gitops.io
  names:
    kind: NodeProbe
    listKind: NodeProbeList
    plural: nodeprobes
    singular: nodeprobe
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.failures[*].kind
      name: Failing
      type: string
    - jsonPath: .status.problem
      name: Problem
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeProbe holds what one node checks, and its results. The controller
          writes the spec, and the node's probe the status.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Assignment is all that one node checks.
            properties:
              pod:
                description: The address of the node's probe pod, and its UID.
                type: string
              podUID:
                type: string
              question:
                description: A new value asks for results from after it has arrived.
                type: string
              relaxed:
                description: Checks are made less often, since nothing is being rolled
                  out.
                type: boolean
              tasks:
                items:
                  description: Task is a check with the addresses that it uses now.
                  properties:
                    address:
                      description: One of spec.probes.addresses.
                      type: string
                    beforeFirewall:
                      description: For a path, packets count once they reach the interface,
                        whatever the node's firewall does with them.
                      type: boolean
                    from:
                      description: For a path, the source address. The peer's packets
                        are expected from To.
                      type: string
                    ipv6:
                      type: boolean
                    kind:
                      description: Kind says what a check sends.
                      type: string
                    link:
                      description: For a path, the node's address on the interface
                        that the packets take.
                      type: string
                    peer:
                      description: The node at the other end.
                      type: string
                    port:
                      description: The port of a path.
                      format: int32
                      type: integer
                    size:
                      description: 'The size of a path''s packets, with their IP header.
                        Default: small.'
                      format: int32
                      type: integer
                    to:
                      description: The address of the other end.
                      type: string
                    via:
                      description: For a path, the address whose next hop the packets
                        take.
                      type: string
                  required:
                  - kind
                  type: object
                type: array
            required:
            - question
            type: object
          status:
            description: Report says which tasks fail. All others have passed since
              the question arrived.
            properties:
              failures:
                items:
                  description: Failure is a check that has failed again and again
                    for two seconds.
                  properties:
                    address:
                      description: One of spec.probes.addresses.
                      type: string
                    cause:
                      type: string
                    ipv6:
                      type: boolean
                    kind:
                      description: Kind says what a check sends.
                      type: string
                    peer:
                      description: The node at the other end.
                      type: string
                    port:
                      description: The port of a path.
                      format: int32
                      type: integer
                    size:
                      description: 'The size of a path''s packets, with their IP header.
                        Default: small.'
                      format: int32
                      type: integer
                  required:
                  - cause
                  - kind
                  type: object
                type: array
              hostOnly:
                description: The node cannot reach its probe pod, so only the host's
                  tasks have results.
                type: boolean
              problem:
                description: Why there is no answer.
                type: string
              question:
                description: The question that it answers.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
