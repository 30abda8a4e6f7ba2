---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: networksyncs.calico-gitops.io
spec:
  group: calico-gitops.io
  names:
    kind: NetworkSync
    listKind: NetworkSyncList
    plural: networksyncs
    shortNames:
    - nsync
    singular: networksync
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Drifted")].status
      name: Drifted
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .status.lastAppliedRevision
      name: Applied
      priority: 1
      type: string
    - jsonPath: .spec.source.path
      name: Path
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NetworkSync runs this cluster's Calico from a directory in Git.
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
            description: NetworkSyncSpec says what to follow, and how carefully.
            properties:
              drift:
                default: {}
                description: What to do about changes made by hand.
                properties:
                  exempt:
                    description: Objects whose drift is only reported, for a while.
                    items:
                      description: Exemption releases one object from repair.
                      properties:
                        object:
                          description: Kind/name or Kind/namespace/name, as status
                            writes it.
                          type: string
                        until:
                          description: When repairs start again.
                          format: date-time
                          type: string
                      required:
                      - object
                      - until
                      type: object
                    maxItems: 20
                    type: array
                  mode:
                    default: Correct
                    description: Correct repairs drift. Report only records it, and
                      still applies commits.
                    enum:
                    - Correct
                    - Report
                    type: string
                type: object
              notify:
                description: Who is told about outcomes.
                properties:
                  cluster:
                    description: 'The cluster''s name in messages. Default: the last
                      element of source.path.'
                    type: string
                  commitStatus:
                    description: Sets a status on each commit.
                    properties:
                      address:
                        description: 'The base URL of the provider''s API. Default:
                          derived from source.url.'
                        type: string
                      interval:
                        description: 'Sends at most one status in each such time,
                          and only for the newest commit. Default: every status, at
                          once.'
                        pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$
                        type: string
                      provider:
                        enum:
                        - github
                        - gitlab
                        - gitea
                        type: string
                      secretRef:
                        description: A Secret with the key token, and optionally ca.crt.
                        properties:
                          name:
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - provider
                    - secretRef
                    type: object
                  webhook:
                    description: Posts drift and failures.
                    properties:
                      secretRef:
                        description: A Secret with the key address, and optionally
                          ca.crt.
                        properties:
                          name:
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - secretRef
                    type: object
                type: object
              probes:
                description: 'Sends packets to verify rollouts. Default: off.'
                properties:
                  addresses:
                    description: TCP addresses that pods must reach, such as 192.0.2.1:443
                      or [2001:db8::1]:443.
                    items:
                      pattern: ^([0-9]{1,3}(\.[0-9]{1,3}){3}|\[[0-9a-fA-F:.]+\]):[0-9]{1,5}$
                      type: string
                    maxItems: 16
                    type: array
                  always:
                    description: Keeps the probes running between rollouts, and has
                      them verify safe changes too.
                    type: boolean
                  enabled:
                    description: Checks the network before a change, and undoes one
                      that breaks it.
                    type: boolean
                  image:
                    description: 'The probes'' image. Default: that of the Deployment
                      calico-gitops.'
                    type: string
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Limits the probes to the nodes with these labels.
                    type: object
                  skip:
                    description: Checks that are left out.
                    items:
                      description: Kind says what a check sends.
                      enum:
                      - PodTCP
                      - PodUDP
                      - Service
                      - DNS
                      - APIServer
                      - NewPod
                      - NodeUDP
                      - NodeTCP
                      - NodeIPIP
                      - PodRoutes
                      - BGPSessions
                      type: string
                    type: array
                type: object
              receiver:
                description: Accepts push events, where the controller runs with --webhook-bind-address.
                properties:
                  secretRef:
                    description: A Secret whose key token holds the secret shared
                      with the sender.
                    properties:
                      name:
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              reports:
                description: Publishes a report for fleet --live, and for later waves.
                properties:
                  cluster:
                    description: 'A name that no other cluster has. Default: notify.cluster,
                      or else the last element of source.path.'
                    pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]{0,99}$
                    type: string
                  heartbeat:
                    default: 10m
                    description: The time between two reports that say the same.
                    pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$
                    type: string
                  secretRef:
                    description: Credentials that may push there, with the keys of
                      source.secretRef.
                    properties:
                      name:
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  signWith:
                    description: A Secret whose key identity holds the SSH private
                      key that signs this cluster's reports.
                    properties:
                      name:
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: A Git repository for them, as an http://, https://
                      or ssh:// URL.
                    pattern: ^(https?|ssh)://.+$
                    type: string
                  verifyWith:
                    description: A Secret with the public key of each cluster that
                      this one waits for, under its name. No other report counts then.
                    properties:
                      name:
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                required:
                - url
                type: object
              rollout:
                default: {}
                description: When changes may roll out, and what happens when they
                  fail.
                properties:
                  after:
                    description: The clusters that must run each change first.
                    properties:
                      clusters:
                        description: Their names in the reports.
                        items:
                          pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]{0,99}$
                          type: string
                        maxItems: 100
                        minItems: 1
                        type: array
                      soak:
                        description: How long each must have been healthy with the
                          change.
                        pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$
                        type: string
                    required:
                    - clusters
                    type: object
                  canary:
                    description: 'The nodes that get a change to calico-node or Felix
                      first. Default: one with probes, and none without.'
                    properties:
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: The labels of the nodes to choose from.
                        type: object
                      nodes:
                        description: 'How many nodes; 0 for none. Default: 1, or all
                          that nodeSelector selects.'
                        format: int32
                        minimum: 0
                        type: integer
                      soak:
                        description: How long the change stays on those nodes alone,
                          once they are ready.
                        pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$
                        type: string
                    type: object
                  onFailure:
                    default: Rollback
                    description: Rollback restores the last healthy render. Halt stays
                      where it is.
                    enum:
                    - Rollback
                    - Halt
                    type: string
                  progressDeadline:
                    default: 10m
                    description: The time without progress after which a rollout has
                      failed. Where routes come from BGP, a calico-node that does
                      not start gets less than its peers keep them.
                    pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$
                    type: string
                  windows:
                    description: 'When rolling and disruptive changes may start. Default:
                      at any time.'
                    properties:
                      allow:
                        description: 'Changes start only inside one of these. Default:
                          at any time.'
                        items:
                          description: Window is a span of local time, weekly or once.
                          properties:
                            days:
                              description: 'The days on which a weekly window opens.
                                Default: every day.'
                              items:
                                enum:
                                - Mon
                                - Tue
                                - Wed
                                - Thu
                                - Fri
                                - Sat
                                - Sun
                                type: string
                              type: array
                            end:
                              description: In the form of start. A weekly window whose
                                end is not after its start ends the next day.
                              pattern: ^([0-9]{4}-[0-9]{2}-[0-9]{2}T)?[0-9]{2}:[0-9]{2}$
                              type: string
                            start:
                              description: 22:00 for a weekly window, or 2026-12-24T00:00
                                for one that happens once.
                              pattern: ^([0-9]{4}-[0-9]{2}-[0-9]{2}T)?[0-9]{2}:[0-9]{2}$
                              type: string
                          required:
                          - end
                          - start
                          type: object
                        maxItems: 100
                        type: array
                      deny:
                        description: Changes never start inside one of these.
                        items:
                          description: Window is a span of local time, weekly or once.
                          properties:
                            days:
                              description: 'The days on which a weekly window opens.
                                Default: every day.'
                              items:
                                enum:
                                - Mon
                                - Tue
                                - Wed
                                - Thu
                                - Fri
                                - Sat
                                - Sun
                                type: string
                              type: array
                            end:
                              description: In the form of start. A weekly window whose
                                end is not after its start ends the next day.
                              pattern: ^([0-9]{4}-[0-9]{2}-[0-9]{2}T)?[0-9]{2}:[0-9]{2}$
                              type: string
                            start:
                              description: 22:00 for a weekly window, or 2026-12-24T00:00
                                for one that happens once.
                              pattern: ^([0-9]{4}-[0-9]{2}-[0-9]{2}T)?[0-9]{2}:[0-9]{2}$
                              type: string
                          required:
                          - end
                          - start
                          type: object
                        maxItems: 100
                        type: array
                      timeZone:
                        default: UTC
                        description: An IANA name, such as Europe/Berlin.
                        type: string
                    type: object
                type: object
              source:
                description: Where the cluster's directory is.
                properties:
                  delay:
                    description: How long a change waits after the controller first
                      sees it.
                    pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$
                    type: string
                  files:
                    additionalProperties:
                      type: string
                    description: The content of each file, by its name, in place of
                      a repository. Each edit counts as a commit.
                    maxProperties: 100
                    minProperties: 1
                    type: object
                  interval:
                    default: 30s
                    description: The time between polls.
                    pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$
                    type: string
                  path:
                    description: The cluster's directory, which holds networkconfig.yaml.
                    minLength: 1
                    type: string
                  proxySecretRef:
                    description: A proxy, with the keys address, username and password.
                    properties:
                      name:
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  ref:
                    description: 'What to follow. Default: the remote''s default branch.'
                    properties:
                      branch:
                        description: The head of this branch.
                        type: string
                      commit:
                        description: This commit, by its full hash.
                        pattern: ^[0-9a-fA-F]{40}$
                        type: string
                      semver:
                        description: The highest tag in this range, such as ">=1.2.0
                          <2".
                        type: string
                      tag:
                        description: This tag.
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set only one of branch, tag, semver and commit
                      rule: '[has(self.branch), has(self.tag), has(self.semver), has(self.commit)].filter(x,
                        x).size() <= 1'
                  secretRef:
                    description: Credentials, with the keys that Flux's Git secrets
                      use.
                    properties:
                      name:
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  spread:
                    description: The longest that a poll is put off, at random, after
                      a push event or a failure. It keeps a fleet from asking all
                      at once.
                    pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$
                    type: string
                  timeout:
                    default: 60s
                    description: The longest that one poll or fetch may take.
                    pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$
                    type: string
                  url:
                    description: An http://, https:// or ssh:// URL.
                    pattern: ^(https?|ssh)://.+$
                    type: string
                  verify:
                    description: Refuses commits or tags that no trusted key signed.
                    properties:
                      mode:
                        default: HEAD
                        description: What must be signed.
                        enum:
                        - HEAD
                        - Tag
                        - TagAndHEAD
                        type: string
                      secretRef:
                        description: A Secret whose values are armoured OpenPGP keys
                          or SSH public keys.
                        properties:
                          name:
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - secretRef
                    type: object
                required:
                - path
                type: object
                x-kubernetes-validations:
                - message: set url, or else files
                  rule: has(self.url) != has(self.files)
                - message: files have no signature to verify
                  rule: '!has(self.files) || !has(self.verify)'
              suspend:
                description: Stops all writes. Drift is still reported.
                type: boolean
            required:
            - source
            type: object
            x-kubernetes-validations:
            - message: rollout.after needs reports, where it reads the other clusters'
                health
              rule: '!has(self.rollout) || !has(self.rollout.after) || has(self.reports)'
          status:
            default:
              observedGeneration: -1
            description: NetworkSyncStatus is what the controller last saw. Every
              list is bounded.
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drift:
                description: Changes made by hand, newest first.
                items:
                  description: DriftRecord is one change made by hand.
                  properties:
                    correctedAt:
                      format: date-time
                      type: string
                    deleted:
                      description: The object was deleted.
                      type: boolean
                    detectedAt:
                      format: date-time
                      type: string
                    fields:
                      items:
                        description: DriftField is one field that differs. An empty
                          value means that it is absent.
                        properties:
                          found:
                            type: string
                          path:
                            type: string
                          want:
                            type: string
                        required:
                        - path
                        type: object
                      type: array
                    manager:
                      description: The field manager that made the change, where the
                        API server recorded one.
                      type: string
                    object:
                      type: string
                  required:
                  - detectedAt
                  - object
                  type: object
                type: array
              exempt:
                description: The objects that spec.drift.exempt releases from repair
                  now.
                items:
                  type: string
                type: array
              healthyRuns:
                description: 'With spec.reports: how long recent revisions have run
                  healthy, newest first.'
                items:
                  description: HealthyRun is a time in which a revision's render was
                    applied and healthy, without a break.
                  properties:
                    render:
                      description: The start of the render's digest, which commits
                        for other clusters share.
                      type: string
                    revision:
                      type: string
                    since:
                      format: date-time
                      type: string
                    until:
                      description: When another render took its place.
                      format: date-time
                      type: string
                  required:
                  - render
                  - revision
                  - since
                  type: object
                type: array
              history:
                description: What became of recent commits, newest first.
                items:
                  description: HistoryEntry says what became of a commit that changed
                    this cluster's render.
                  properties:
                    at:
                      format: date-time
                      type: string
                    author:
                      type: string
                    deleted:
                      description: Objects that the commit deleted.
                      items:
                        type: string
                      type: array
                    outcome:
                      description: The reason of the Ready condition when the commit
                        was last the newest, or Superseded.
                      type: string
                    revision:
                      type: string
                    subject:
                      type: string
                  required:
                  - at
                  - outcome
                  - revision
                  type: object
                type: array
              kept:
                description: Objects that left Git but were not deleted.
                items:
                  description: KeptObject is an object that left Git but was not deleted.
                  properties:
                    object:
                      type: string
                    reason:
                      type: string
                  required:
                  - object
                  - reason
                  type: object
                type: array
              lastAppliedRevision:
                description: The revision whose objects are all written. Health is
                  separate.
                type: string
              lastAttemptedRevision:
                description: The newest revision that was read from Git.
                type: string
              lastHandledReconcileAt:
                description: The last value of reconcile.fluxcd.io/requestedAt that
                  was acted on.
                type: string
              observedGeneration:
                format: int64
                type: integer
              plan:
                description: The change that is under way or held.
                properties:
                  approvalsFrom:
                    description: The directory into which approvals go, if that is
                      not the cluster's own file.
                    type: string
                  canaryNodes:
                    description: The nodes to which the stage is limited.
                    items:
                      type: string
                    type: array
                  held:
                    description: The changes that keep the revision from being applied.
                    items:
                      description: HeldChange is a change that is forbidden or lacks
                        its approval.
                      properties:
                        id:
                          description: What to add to spec.approvals, for a disruptive
                            change.
                          type: string
                        outdated:
                          description: The ID is an outdated approval, and must be
                            removed from spec.approvals.
                          type: boolean
                        risk:
                          type: string
                        summary:
                          type: string
                      required:
                      - id
                      - risk
                      - summary
                      type: object
                    type: array
                  notBefore:
                    description: When a change window opens, or a delay ends.
                    format: date-time
                    type: string
                  restarts:
                    description: The workloads that the change restarts.
                    items:
                      type: string
                    type: array
                  revision:
                    type: string
                  risk:
                    description: safe, rolling, disruptive or forbidden.
                    type: string
                  stage:
                    description: The stage in force, counted from 1; absent while
                      the change is held.
                    format: int32
                    type: integer
                  stageName:
                    type: string
                  stages:
                    format: int32
                    type: integer
                type: object
              pools:
                description: How full each pool is.
                items:
                  description: PoolStatus says how full a pool is.
                  properties:
                    addresses:
                      description: Addresses handed out, under calico-ipam.
                      format: int64
                      type: integer
                    blocksFree:
                      format: int64
                      type: integer
                    blocksUsed:
                      description: Blocks that nodes have claimed, under calico-ipam.
                      format: int64
                      type: integer
                    cidr:
                      type: string
                    disabled:
                      type: boolean
                    name:
                      type: string
                    users:
                      description: What still uses a disabled pool, largest first.
                      items:
                        description: PoolUser is a workload, or a node, with addresses
                          in a pool.
                        properties:
                          addresses:
                            format: int32
                            type: integer
                          namespace:
                            type: string
                          workload:
                            description: Such as Deployment/web or Node/worker-1.
                            type: string
                        required:
                        - addresses
                        - workload
                        type: object
                      type: array
                  required:
                  - addresses
                  - blocksFree
                  - blocksUsed
                  - cidr
                  - name
                  type: object
                type: array
              probes:
                description: What the probes find, while they run.
                properties:
                  checks:
                    description: The checks that they make, and how many of those
                      fail.
                    format: int32
                    type: integer
                  failing:
                    format: int32
                    type: integer
                  failures:
                    description: Those that passed before the change come first.
                    items:
                      description: ProbeFailure says who cannot reach whom.
                      properties:
                        cause:
                          type: string
                        check:
                          description: The kind of check, with its family, port and
                            size.
                          type: string
                        from:
                          description: The node that sends.
                          type: string
                        lost:
                          description: It passed before the change.
                          type: boolean
                        since:
                          format: date-time
                          type: string
                        to:
                          description: Another node, or what else it sends to.
                          type: string
                      required:
                      - cause
                      - check
                      - from
                      - since
                      - to
                      type: object
                    type: array
                  nodes:
                    description: The nodes that should have probes, and how many of
                      them report.
                    format: int32
                    type: integer
                  problems:
                    description: Why nodes do not report.
                    items:
                      type: string
                    type: array
                  reporting:
                    format: int32
                    type: integer
                required:
                - checks
                - failing
                - nodes
                - reporting
                type: object
              rollback:
                description: The last request to roll back.
                properties:
                  at:
                    type: string
                  by:
                    type: string
                  from:
                    description: The revision that it left, and the one that it went
                      to.
                    type: string
                  reason:
                    type: string
                  refused:
                    description: Why nothing was done.
                    type: string
                  to:
                    type: string
                required:
                - at
                type: object
              rollout:
                description: How far Calico's pods are.
                properties:
                  deadNodes:
                    description: Nodes that are down, and so neither fail nor block
                      a rollout.
                    items:
                      type: string
                    type: array
                  lastProgressAt:
                    description: When a rollout that is under way last advanced.
                    format: date-time
                    type: string
                  podsWithOldMTU:
                    description: Pods that started before the last MTU change, and
                      still have the old MTU.
                    format: int32
                    type: integer
                  problems:
                    description: Pods and nodes that are not ready, and why.
                    items:
                      description: PodProblem says why a pod is not ready, or is missing.
                      properties:
                        cause:
                          type: string
                        node:
                          type: string
                        object:
                          type: string
                        pod:
                          type: string
                      required:
                      - cause
                      - object
                      type: object
                    type: array
                  workloads:
                    items:
                      description: WorkloadStatus counts one DaemonSet's or Deployment's
                        pods.
                      properties:
                        desired:
                          format: int32
                          type: integer
                        object:
                          type: string
                        ready:
                          description: Pods on the current template that are ready.
                          format: int32
                          type: integer
                        updated:
                          description: Pods on the current template.
                          format: int32
                          type: integer
                      required:
                      - desired
                      - object
                      - ready
                      - updated
                      type: object
                    type: array
                type: object
              stateSerial:
                description: How often the state Secret has been written. One with
                  a lower count has come back from a backup.
                format: int64
                type: integer
              storedRevisions:
                description: The revisions whose renders are stored, newest first.
                items:
                  type: string
                type: array
              unmanaged:
                description: IPPools, BGP peers, policies, tiers and network sets
                  that are in the cluster but not in Git. They are never deleted.
                items:
                  type: string
                type: array
              unmanagedCount:
                description: How many such objects there are, listed or not.
                format: int32
                type: integer
              warnings:
                description: Things worth knowing that stop nothing.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
