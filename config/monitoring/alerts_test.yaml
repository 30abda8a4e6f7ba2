# promtool test rules alerts_test.yaml
# Each case lists every alert that fires, so one fault must raise one alert.
rule_files:
  - alerts.yaml
evaluation_interval: 1m
tests:
  - name: a slow rollout, a closed window and roomy pools raise nothing
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x300}
      - {series: 'calico_gitops_condition{pod="a", type="Ready", status="False", reason="Progressing"}', values: 1x100 stale}
      - {series: 'calico_gitops_condition{pod="a", type="Ready", status="False", reason="OutsideWindow"}', values: _x101 1x199}
      - {series: 'calico_gitops_condition{pod="a", type="Healthy", status="False", reason="Progressing"}', values: 1x300}
      - {series: 'calico_gitops_condition{pod="a", type="SourceReady", status="True", reason="Succeeded"}', values: 1x300}
      - {series: 'calico_gitops_condition{pod="a", type="Drifted", status="False", reason="NoDrift"}', values: 1x300}
      - {series: 'calico_gitops_held_changes{pod="a", risk="disruptive"}', values: 0x300}
      - {series: 'calico_gitops_pool_blocks{pod="a", pool="roomy", state="used"}', values: 79x300}
      - {series: 'calico_gitops_pool_blocks{pod="a", pool="roomy", state="free"}', values: 21x300}
      - {series: 'calico_gitops_pool_disabled{pod="a", pool="roomy"}', values: 0x300}
      - {series: 'calico_gitops_pool_blocks{pod="a", pool="host-local", state="used"}', values: 0x300}
      - {series: 'calico_gitops_pool_blocks{pod="a", pool="host-local", state="free"}', values: 0x300}
      - {series: 'calico_gitops_pool_disabled{pod="a", pool="host-local"}', values: 0x300}
      - {series: 'calico_gitops_pool_blocks{pod="a", pool="draining", state="used"}', values: 64x300}
      - {series: 'calico_gitops_pool_blocks{pod="a", pool="draining", state="free"}', values: 0x300}
      - {series: 'calico_gitops_pool_disabled{pod="a", pool="draining"}', values: 1x300}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 90m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 5h
        exp_samples: []
  - name: the leader is gone
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x4 stale}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 16m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsNoLeader", alertstate="firing", severity="critical"}', value: 1}
  - name: pods are unhealthy
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x300}
      - {series: 'calico_gitops_condition{pod="a", type="Healthy", status="False", reason="Unhealthy"}', values: 1x300}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 6m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsUnhealthy", alertstate="firing", severity="critical"}', value: 1}
  - name: a rollout was rolled back
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x300}
      - {series: 'calico_gitops_condition{pod="a", type="Ready", status="False", reason="RolledBack"}', values: 1x300}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsRolloutFailed", alertstate="firing", severity="warning", reason="RolledBack"}', value: 1}
  - name: a sync keeps failing through a change of leader and of reason
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x300}
      - {series: 'calico_gitops_condition{pod="a", type="Ready", status="False", reason="InvalidConfig"}', values: 1x9 stale}
      - {series: 'calico_gitops_condition{pod="b", type="Ready", status="False", reason="ApplyFailed"}', values: _x10 1x20}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 16m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsSyncFailing", alertstate="firing", severity="warning"}', value: 1}
  - name: a migration waits
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x300}
      - {series: 'calico_gitops_condition{pod="a", type="Ready", status="False", reason="WaitingForCondition"}', values: 1x300}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 59m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 61m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsMigrationWaiting", alertstate="firing", severity="warning"}', value: 1}
  - name: a change lacks its approval
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x300}
      - {series: 'calico_gitops_held_changes{pod="a", risk="disruptive"}', values: 2x300}
      - {series: 'calico_gitops_held_changes{pod="a", risk="forbidden"}', values: 0x300}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 59m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 61m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsChangeHeld", alertstate="firing", severity="warning", risk="disruptive"}', value: 1}
  - name: Git is down
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x300}
      - {series: 'calico_gitops_condition{pod="a", type="SourceReady", status="False", reason="GitUnavailable"}', values: 1x300}
      - {series: 'calico_gitops_condition{pod="a", type="Ready", status="False", reason="GitUnavailable"}', values: 1x300}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 16m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsGitFailing", alertstate="firing", severity="warning"}', value: 1}
  - name: drift stays
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x300}
      - {series: 'calico_gitops_condition{pod="a", type="Drifted", status="True", reason="Contested"}', values: 1x300}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 16m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsDrifted", alertstate="firing", severity="warning"}', value: 1}
  - name: a suspension was forgotten
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 1x300}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 239m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 241m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsSuspended", alertstate="firing", severity="warning"}', value: 1}
  - name: a pool fills up
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x300}
      - {series: 'calico_gitops_pool_blocks{pod="a", pool="pods", state="used"}', values: 80x300}
      - {series: 'calico_gitops_pool_blocks{pod="a", pool="pods", state="free"}', values: 20x300}
      - {series: 'calico_gitops_pool_disabled{pod="a", pool="pods"}', values: 0x300}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 16m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsPoolNearlyFull", alertstate="firing", severity="warning", pool="pods"}', value: 1}
  - name: a connection is lost, beside one that never worked
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x300}
      - {series: 'calico_gitops_condition{pod="a", type="Connected", status="False", reason="ConnectionLost"}', values: 1x300}
      - {series: 'calico_gitops_probe_failure{pod="a", from="n1", to="n2", check="PodUDP", lost="true"}', values: 1x300}
      - {series: 'calico_gitops_probe_failure{pod="a", from="n1", to="n3", check="PodUDP", lost="false"}', values: 1x300}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsConnectionLost", alertstate="firing", severity="critical", from="n1", to="n2", check="PodUDP"}', value: 1}
  - name: probes do not report
    interval: 1m
    input_series:
      - {series: 'calico_gitops_suspended{pod="a"}', values: 0x300}
      - {series: 'calico_gitops_condition{pod="a", type="Connected", status="Unknown", reason="ProbesUnavailable"}', values: 1x300}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples: []
      - expr: ALERTS{alertstate="firing"}
        eval_time: 16m
        exp_samples:
          - {labels: 'ALERTS{alertname="CalicoGitOpsProbesFailing", alertstate="firing", severity="warning"}', value: 1}
