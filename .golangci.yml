version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - ginkgolinter
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    # Imports follow the way of the data; docs/architecture.md has the table. Of a denied and an allowed prefix, the longer counts.
    depguard:
      rules:
        lib:
          files: ["**/internal/lib/**", "!$test"]
          list-mode: lax
          deny: &project
            - {pkg: github.com/calico-gitops/calico-gitops/, desc: it comes later in the way of the data}
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
        git:
          files: ["**/internal/git/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
            - github.com/calico-gitops/calico-gitops/internal/git
        calico:
          files: ["**/internal/calico/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
            - github.com/calico-gitops/calico-gitops/internal/calico
            - github.com/calico-gitops/calico-gitops/base
        input:
          files: ["**/internal/input/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
            - github.com/calico-gitops/calico-gitops/internal/git
            - github.com/calico-gitops/calico-gitops/internal/calico
            - github.com/calico-gitops/calico-gitops/internal/input
            - github.com/calico-gitops/calico-gitops/schema
        render:
          files: ["**/render/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
            - github.com/calico-gitops/calico-gitops/internal/git
            - github.com/calico-gitops/calico-gitops/internal/calico
            - github.com/calico-gitops/calico-gitops/internal/input
            - github.com/calico-gitops/calico-gitops/base
        plan:
          files: ["**/internal/plan/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
            - github.com/calico-gitops/calico-gitops/internal/calico
            - github.com/calico-gitops/calico-gitops/internal/plan
        rollout:
          files: ["**/internal/rollout/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
            - github.com/calico-gitops/calico-gitops/internal/plan
            - github.com/calico-gitops/calico-gitops/internal/rollout
        kube:
          files: ["**/internal/kube/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
            - github.com/calico-gitops/calico-gitops/internal/calico
            - github.com/calico-gitops/calico-gitops/internal/plan
            - github.com/calico-gitops/calico-gitops/internal/rollout
            - github.com/calico-gitops/calico-gitops/internal/kube
        report:
          files: ["**/internal/report/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
            - github.com/calico-gitops/calico-gitops/internal/git
            - github.com/calico-gitops/calico-gitops/internal/rollout
            - github.com/calico-gitops/calico-gitops/internal/kube
            - github.com/calico-gitops/calico-gitops/internal/report
        controllers:
          files: ["**/controllers/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
            - github.com/calico-gitops/calico-gitops/internal/git
            - github.com/calico-gitops/calico-gitops/render
            - github.com/calico-gitops/calico-gitops/internal/plan
            - github.com/calico-gitops/calico-gitops/internal/rollout
            - github.com/calico-gitops/calico-gitops/internal/kube
            - github.com/calico-gitops/calico-gitops/internal/report
        cli:
          files: ["**/internal/cli/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
            - github.com/calico-gitops/calico-gitops/internal/git
            - github.com/calico-gitops/calico-gitops/internal/calico
            - github.com/calico-gitops/calico-gitops/internal/input
            - github.com/calico-gitops/calico-gitops/render
            - github.com/calico-gitops/calico-gitops/internal/plan
            - github.com/calico-gitops/calico-gitops/internal/rollout
            - github.com/calico-gitops/calico-gitops/internal/kube
            - github.com/calico-gitops/calico-gitops/internal/cli
            - github.com/calico-gitops/calico-gitops/config
        gardener:
          files: ["**/internal/gardener/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/calico-gitops/calico-gitops/api
            - github.com/calico-gitops/calico-gitops/internal/lib
            - github.com/calico-gitops/calico-gitops/internal/git
            - github.com/calico-gitops/calico-gitops/internal/calico
            - github.com/calico-gitops/calico-gitops/internal/input
            - github.com/calico-gitops/calico-gitops/render
            - github.com/calico-gitops/calico-gitops/internal/plan
            - github.com/calico-gitops/calico-gitops/internal/cli/install
            - github.com/calico-gitops/calico-gitops/internal/gardener
            - github.com/calico-gitops/calico-gitops/config
        probe:
          files: ["**/internal/probe/**", "**/cmd/calico-gitops-probe/**", "**/api/probe/**", "!$test"]
          # Any other import would cost memory on every node.
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/sys/unix
            - github.com/calico-gitops/calico-gitops/api/probe
            - github.com/calico-gitops/calico-gitops/internal/probe
        pure:
          files: ["**/internal/plan/**", "**/internal/rollout/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: context, desc: the planner and the machine do no I/O}
            - {pkg: os, desc: the planner and the machine do no I/O}
            - {pkg: net/http, desc: the planner and the machine do no I/O}
            - {pkg: k8s.io/client-go, desc: the planner and the machine do no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the planner and the machine do no I/O}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|After|AfterFunc|Sleep)$', msg: the planner and the machine are given the time}
  exclusions:
    rules:
      - {linters: [forbidigo], path-except: '^internal/(plan|rollout)/'}
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
