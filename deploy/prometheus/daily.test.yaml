# The alerts that look back a day or more, in longer steps.
rule_files: [alerts.yaml]
evaluation_interval: 10m

tests:
  - name: dead letters that rise, but not a steady rate or a few
    interval: 5m
    input_series:
      - series: 'factstream_dead_letters_total{job="factstream",stage="screen",cause="invalid"}'
        values: 0x288 0+25x10
      - series: 'factstream_dead_letters_total{job="factstream",stage="screen",cause="not_json"}'
        values: 0+25x300
      - series: 'factstream_dead_letters_total{job="factstream",stage="screen",cause="over_limit"}'
        values: 0x290 0+3x10
    alert_rule_test:
      - alertname: FactstreamDeadLettersRising
        eval_time: 24h30m
        exp_alerts:
          - exp_labels: { job: factstream, stage: screen, cause: invalid, severity: warning }
            exp_annotations:
              summary: "The screen workers write more dead letters than usual: invalid."
              runbook: docs/runbook.md#factstreamdeadlettersrising

  - name: a share of escalations that jumps
    interval: 10m
    input_series:
      - { series: 'factstream_labels_total{job="factstream",stage="screen",label="low_risk"}', values: 0+1000x160 }
      - { series: 'factstream_labels_total{job="factstream",stage="screen",label="escalated"}', values: 0+20x143 2880+100x16 }
    alert_rule_test:
      - { alertname: FactstreamEscalationRateDrifting, eval_time: 23h }
      - alertname: FactstreamEscalationRateDrifting
        eval_time: 26h
        exp_alerts: &drifting
          - exp_labels: { job: factstream, severity: warning }
            exp_annotations:
              summary: The share of posts that are escalated has doubled or halved.
              runbook: docs/runbook.md#factstreamescalationratedrifting

  - name: escalations that stop, but not while posts are too few to tell
    interval: 10m
    input_series:
      - series: 'factstream_labels_total{job="factstream",stage="screen",label="low_risk"}'
        values: 0+1000x35 36000+10x11 36120+1000x12
      - { series: 'factstream_labels_total{job="factstream",stage="screen",label="escalated"}', values: 0+20x35 720x24 }
    alert_rule_test:
      - { alertname: FactstreamEscalationRateDrifting, eval_time: 7h50m }
      - { alertname: FactstreamEscalationRateDrifting, eval_time: 10h, exp_alerts: *drifting }

  - name: evidence that is three days old
    interval: 5m
    input_series:
      - { series: 'factstream_evidence_changed_timestamp_seconds{job="factstream",component="screen"}', values: 60x900 }
      - { series: 'factstream_evidence_changed_timestamp_seconds{job="factstream",component="queue"}', values: 0x900 }
    alert_rule_test:
      - { alertname: FactstreamEvidenceStale, eval_time: 71h }
      - alertname: FactstreamEvidenceStale
        eval_time: 73h
        exp_alerts:
          - exp_labels: { job: factstream, severity: warning }
            exp_annotations:
              summary: The evidence has not changed for three days.
              runbook: docs/runbook.md#factstreamevidencestale
