# Each rule drops instance and pod, so that a change of leader does not restart its clock.
groups:
  - name: calico-gitops
    rules:
      - alert: CalicoGitOpsNoLeader
        expr: absent(calico_gitops_suspended)
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No controller reports on a NetworkSync, so commits are not applied and drift is not repaired.
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopsnoleader
      - alert: CalicoGitOpsUnhealthy
        expr: max without (instance, pod, type, status, reason) (calico_gitops_condition{type="Healthy", status="False", reason!="Progressing"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Calico's pods are not healthy.
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopsunhealthy
      - alert: CalicoGitOpsConnectionLost
        expr: max without (instance, pod, lost) (calico_gitops_probe_failure{lost="true"})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.from }} no longer reaches {{ $labels.to }}, by the check {{ $labels.check }}."
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopsconnectionlost
      - alert: CalicoGitOpsProbesFailing
        expr: max without (instance, pod, type, status, reason) (calico_gitops_condition{type="Connected", reason=~"ChecksFailing|ProbesUnavailable"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Some checks have no results, or fail for no change's fault, and so verify nothing.
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopsprobesfailing
      - alert: CalicoGitOpsRolloutFailed
        expr: max without (instance, pod, type, status) (calico_gitops_condition{type="Ready", reason=~"RolledBack|Halted"})
        labels:
          severity: warning
        annotations:
          summary: A rollout failed and is {{ $labels.reason }}.
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopsrolloutfailed
      - alert: CalicoGitOpsSyncFailing
        expr: max without (instance, pod, type, status, reason) (calico_gitops_condition{type="Ready", reason=~"InvalidSpec|InvalidConfig|PreflightFailed|ApplyFailed|PruneFailed|StateUnreadable"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The newest commit cannot be applied.
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopssyncfailing
      - alert: CalicoGitOpsMigrationWaiting
        expr: max without (instance, pod, type, status, reason) (calico_gitops_condition{type="Ready", reason="WaitingForCondition"})
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: A migration has waited an hour for the cluster to be ready for its next stage.
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopsmigrationwaiting
      - alert: CalicoGitOpsChangeHeld
        expr: max without (instance, pod) (calico_gitops_held_changes) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: A {{ $labels.risk }} change is held, and every later commit waits behind it.
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopschangeheld
      - alert: CalicoGitOpsGitFailing
        expr: max without (instance, pod, type, status, reason) (calico_gitops_condition{type="SourceReady", status="False"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The controller cannot read its commit from Git.
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopsgitfailing
      - alert: CalicoGitOpsDrifted
        expr: max without (instance, pod, type, status, reason) (calico_gitops_condition{type="Drifted", status="True"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The cluster differs from Git and is not being repaired.
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopsdrifted
      - alert: CalicoGitOpsSuspended
        expr: max without (instance, pod) (calico_gitops_suspended) == 1
        for: 4h
        labels:
          severity: warning
        annotations:
          summary: The NetworkSync has been suspended for four hours.
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopssuspended
      - alert: CalicoGitOpsPoolNearlyFull
        expr: |
          max without (instance, pod, state) (calico_gitops_pool_blocks{state="used"})
            / sum without (state) (max without (instance, pod) (calico_gitops_pool_blocks)) >= 0.8
          unless max without (instance, pod) (calico_gitops_pool_disabled) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: IP pool {{ $labels.pool }} has given out {{ $value | humanizePercentage }} of its blocks.
          runbook_url: https://github.com/calico-gitops/calico-gitops/blob/main/docs/monitoring.md#calicogitopspoolnearlyfull
