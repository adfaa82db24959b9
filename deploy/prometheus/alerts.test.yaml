# promtool test rules *.test.yaml
# Each alert has a case that fires, and one near it that must not.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: lag that is large and grows, but not lag that shrinks or is small
    interval: 1m
    input_series:
      - { series: 'factstream_consumer_lag{job="factstream",stage="screen",partition="0"}', values: 0+100x40 }
      - { series: 'factstream_consumer_lag{job="factstream",stage="verify",partition="0"}', values: 90000-100x40 }
      - { series: 'factstream_consumer_lag{job="factstream",stage="queue",partition="0"}', values: 0+10x40 }
    alert_rule_test:
      - { alertname: FactstreamLagGrowing, eval_time: 20m }
      - alertname: FactstreamLagGrowing
        eval_time: 30m
        exp_alerts: &screen-behind
          - exp_labels: { job: factstream, stage: screen, severity: warning }
            exp_annotations:
              summary: The screen workers are falling further behind.
              runbook: docs/runbook.md#factstreamlaggrowing

  - name: the lag of trends, which a standby does not double
    interval: 1m
    input_series:
      - series: 'factstream_consumer_lag{job="factstream",stage="trends",partition="0",instance="a"}'
        values: 500+10x80
      - series: 'factstream_consumer_lag{job="factstream",stage="trends",partition="0",instance="b"}'
        values: 500+10x80
    alert_rule_test:
      - { alertname: FactstreamLagGrowing, eval_time: 45m }
      - alertname: FactstreamLagGrowing
        eval_time: 70m
        exp_alerts:
          - exp_labels: { job: factstream, stage: trends, severity: warning }
            exp_annotations:
              summary: The trends workers are falling further behind.
              runbook: docs/runbook.md#factstreamlaggrowing

  - name: crash loops and the lag behind them, but not two restarts
    interval: 1m
    input_series:
      - series: 'up{job="factstream",component="triton"}'
        values: 1 0x4 1 0x4 1 0x4 1 0x4 1 0x4 1 0x4 1 0x4 1 0x4 1 0x4 1 0x4
      - series: 'process_start_time_seconds{job="factstream",component="screen"}'
        values: 1 stale _x4 2 stale _x4 3 stale _x4 4 stale _x4 5 stale _x4 6 stale _x4
      - series: 'factstream_consumer_lag{job="factstream",stage="screen"}'
        values: 2000 stale _x4 3000 stale _x4 4000 stale _x4 5000 stale _x4 6000 stale _x4 7000 stale _x4
      - { series: 'up{job="factstream",component="verify"}', values: 0 1x9 0 1x9 0 1x20 }
      - { series: 'process_start_time_seconds{job="factstream",component="verify"}', values: _ 1x9 _ 2x9 _ 3x20 }
    alert_rule_test:
      - alertname: FactstreamRestarting
        eval_time: 34m
        exp_alerts:
          - exp_labels: { job: factstream, component: screen, severity: critical }
            exp_annotations:
              summary: A screen process keeps restarting.
              runbook: docs/runbook.md#factstreamrestarting
          - exp_labels: { job: factstream, component: triton, severity: critical }
            exp_annotations:
              summary: A triton process keeps restarting.
              runbook: docs/runbook.md#factstreamrestarting
      - { alertname: FactstreamLagGrowing, eval_time: 34m, exp_alerts: *screen-behind }

  - name: a worker that was stuck, even once it is restarted
    interval: 1m
    input_series:
      - { series: 'factstream_stuck{job="factstream",component="verify"}', values: 0 0 1 0x30 }
      - { series: 'factstream_stuck{job="factstream",component="screen"}', values: 0x33 }
    alert_rule_test:
      - alertname: FactstreamWorkerStuck
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: factstream, component: verify, severity: critical }
            exp_annotations:
              summary: A verify worker has been stuck.
              runbook: docs/runbook.md#factstreamworkerstuck
      - { alertname: FactstreamWorkerStuck, eval_time: 20m }

  - name: workers that are all down or are missing, but not one replica of two
    interval: 1m
    input_series:
      - { series: 'up{job="factstream",component="screen",instance="a"}', values: 0x20 }
      - { series: 'up{job="factstream",component="screen",instance="b"}', values: 1x20 }
      - { series: 'up{job="factstream",component="verify"}', values: 0x20 }
      - { series: 'up{job="factstream",component="deliver"}', values: 1x20 }
    alert_rule_test:
      - alertname: FactstreamWorkerDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: factstream, component: verify, severity: critical }
            exp_annotations:
              summary: No verify worker is running.
              runbook: docs/runbook.md#factstreamworkerdown
          - exp_labels: { job: factstream, component: queue, severity: critical }
            exp_annotations:
              summary: No queue worker is running.
              runbook: docs/runbook.md#factstreamworkerdown
          - exp_labels: { job: factstream, component: trends, severity: critical }
            exp_annotations:
              summary: No trends worker is running.
              runbook: docs/runbook.md#factstreamworkerdown

  - name: Triton that does not answer, and then has no pod
    interval: 1m
    input_series:
      - { series: 'up{job="factstream",component="triton"}', values: 1x9 0x9 stale }
    alert_rule_test:
      - { alertname: FactstreamTritonDown, eval_time: 12m }
      - { alertname: FactstreamTritonDown, eval_time: 17m, exp_alerts: &triton-down [{
          exp_labels: { job: factstream, severity: critical },
          exp_annotations: {
            summary: "Triton does not score posts, so they wait.",
            runbook: "docs/runbook.md#factstreamtritondown" } }] }
      - { alertname: FactstreamTritonDown, eval_time: 22m, exp_alerts: *triton-down }

  - name: Triton that looks up while its model is dead, but not one short outage
    interval: 1m
    input_series:
      - { series: 'up{job="factstream",component="triton"}', values: 1x40 }
      - { series: 'factstream_outages_total{job="factstream",service="Triton"}', values: 0 5x19 5+12x20 }
    alert_rule_test:
      - { alertname: FactstreamTritonDown, eval_time: 7m }
      - { alertname: FactstreamTritonDown, eval_time: 35m, exp_alerts: *triton-down }
      - { alertname: FactstreamServiceAway, eval_time: 35m }

  - name: a service that stays away, but not one that came back
    interval: 1m
    input_series:
      - { series: 'factstream_outages_total{job="factstream",service="SearXNG"}', values: 0+12x20 }
      - { series: 'factstream_outages_total{job="factstream",service="Kafka"}', values: 0 12x20 }
    alert_rule_test:
      - alertname: FactstreamServiceAway
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: factstream, service: SearXNG, severity: critical }
            exp_annotations:
              summary: Work is waiting for SearXNG.
              runbook: docs/runbook.md#factstreamserviceaway

  - name: a fifth of writes that are slow, but not a few, nor slow reads
    interval: 1m
    input_series:
      - series: 'factstream_database_transaction_seconds_bucket{job="factstream",kind="write",le="5.0"}'
        values: 0+98x29 2940+80x30
      - series: 'factstream_database_transaction_seconds_bucket{job="factstream",kind="write",le="10.0"}'
        values: 0+100x60
      - series: 'factstream_database_transaction_seconds_bucket{job="factstream",kind="write",le="+Inf"}'
        values: 0+100x60
      - series: 'factstream_database_transaction_seconds_bucket{job="factstream",kind="read",le="5.0"}'
        values: 0x60
      - series: 'factstream_database_transaction_seconds_bucket{job="factstream",kind="read",le="10.0"}'
        values: 0+100x60
      - series: 'factstream_database_transaction_seconds_bucket{job="factstream",kind="read",le="+Inf"}'
        values: 0+100x60
    alert_rule_test:
      - { alertname: FactstreamDatabaseSlow, eval_time: 29m }
      - alertname: FactstreamDatabaseSlow
        eval_time: 55m
        exp_alerts:
          - exp_labels: { job: factstream, severity: warning }
            exp_annotations:
              summary: Over 5% of writes to the database take more than five seconds.
              runbook: docs/runbook.md#factstreamdatabaseslow

  - name: changes that stay unpublished, but not a short wait, nor the last figure of a former publisher
    interval: 1m
    input_series:
      - { series: 'factstream_queue_unpublished_seconds{job="factstream",instance="a"}', values: 0 900x59 }
      - { series: 'factstream_queue_unpublished_seconds{job="factstream",instance="b"}', values: 0+5x29 400+30x30 }
    alert_rule_test:
      - { alertname: FactstreamQueueTopicBehind, eval_time: 25m }
      - alertname: FactstreamQueueTopicBehind
        eval_time: 45m
        exp_alerts:
          - exp_labels: { job: factstream, severity: warning }
            exp_annotations:
              summary: Changes of the queue reach its topic over five minutes late.
              runbook: docs/runbook.md#factstreamqueuetopicbehind

  - name: records that expired, even before the first scrape, for an hour
    interval: 1m
    input_series:
      - { series: 'factstream_records_expired_total{job="factstream",stage="screen"}', values: 40x200 }
      - { series: 'factstream_records_expired_total{job="factstream",stage="verify"}', values: 0x100 7x100 }
    alert_rule_test:
      - alertname: FactstreamRecordsExpired
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: factstream, stage: screen, severity: critical }
            exp_annotations:
              summary: Retention removed records before the screen workers read them.
              runbook: docs/runbook.md#factstreamrecordsexpired
      - { alertname: FactstreamRecordsExpired, eval_time: 90m }
      - alertname: FactstreamRecordsExpired
        eval_time: 110m
        exp_alerts:
          - exp_labels: { job: factstream, stage: verify, severity: critical }
            exp_annotations:
              summary: Retention removed records before the verify workers read them.
              runbook: docs/runbook.md#factstreamrecordsexpired

  - name: a receiver that is away or rejects much, but not one that rejects a little
    interval: 1m
    input_series:
      - { series: 'factstream_outages_total{job="factstream",service="webhook"}', values: 0+12x70 }
      - series: 'factstream_deliveries_total{job="factstream",receiver="ozone",outcome="accepted"}'
        values: 0+100x70
      - series: 'factstream_deliveries_total{job="factstream",receiver="ozone",outcome="rejected"}'
        values: 0+1x30 30+50x40
    alert_rule_test:
      - alertname: FactstreamDeliveryFailing
        eval_time: 25m
        exp_alerts:
          - &webhook-failing
            exp_labels: { job: factstream, receiver: webhook, severity: warning }
            exp_annotations:
              summary: The receiver webhook is away, or rejects over a tenth of what it is sent.
              runbook: docs/runbook.md#factstreamdeliveryfailing
      - alertname: FactstreamDeliveryFailing
        eval_time: 60m
        exp_alerts:
          - *webhook-failing
          - exp_labels: { job: factstream, receiver: ozone, severity: warning }
            exp_annotations:
              summary: The receiver ozone is away, or rejects over a tenth of what it is sent.
              runbook: docs/runbook.md#factstreamdeliveryfailing

  - name: a firehose that stays behind, but not one that catches up; and a gap
    interval: 1m
    input_series:
      - { series: 'factstream_firehose_lag_seconds{job="factstream"}', values: 900-100x8 1x20 400x30 }
      - { series: 'factstream_firehose_gaps_total{job="factstream"}', values: 0x30 1x30 }
    alert_rule_test:
      - { alertname: FactstreamFirehoseBehind, eval_time: 20m }
      - { alertname: FactstreamFirehoseGap, eval_time: 20m }
      - alertname: FactstreamFirehoseBehind
        eval_time: 50m
        exp_alerts:
          - exp_labels: { job: factstream, severity: warning }
            exp_annotations:
              summary: Posts come from the firehose over five minutes late.
              runbook: docs/runbook.md#factstreamfirehosebehind
      - alertname: FactstreamFirehoseGap
        eval_time: 50m
        exp_alerts:
          - exp_labels: { job: factstream, severity: warning }
            exp_annotations:
              summary: The firehose could not replay some posts, so they were not checked.
              runbook: docs/runbook.md#factstreamfirehosegap

  - name: a third of posts unscored, but not a tenth
    interval: 1m
    input_series:
      - { series: 'factstream_labels_total{job="factstream",stage="screen",label="low_risk"}', values: 0+90x150 }
      - series: 'factstream_labels_total{job="factstream",stage="screen",label="unscored"}'
        values: 0+10x69 700+45x80
    alert_rule_test:
      - { alertname: FactstreamManyUnscored, eval_time: 65m }
      - alertname: FactstreamManyUnscored
        eval_time: 140m
        exp_alerts:
          - exp_labels: { job: factstream, severity: warning }
            exp_annotations:
              summary: Over a quarter of posts are not scored.
              runbook: docs/runbook.md#factstreammanyunscored

  - name: no evidence, until there is one kind
    interval: 1m
    input_series:
      - { series: 'factstream_evidence_passages{job="factstream",kind="documents"}', values: 0x80 }
      - { series: 'factstream_evidence_passages{job="factstream",kind="fact_checks"}', values: 0x40 900x40 }
    alert_rule_test:
      - alertname: FactstreamEvidenceEmpty
        eval_time: 35m
        exp_alerts:
          - exp_labels: { job: factstream, severity: warning }
            exp_annotations:
              summary: The evidence index is empty, so no post can match a fact-check.
              runbook: docs/runbook.md#factstreamevidenceempty
      - { alertname: FactstreamEvidenceEmpty, eval_time: 80m }

  - name: a post over the budget, but not one that is unverified for another reason
    interval: 1m
    input_series:
      - { series: 'factstream_label_reasons_total{job="factstream",reason="over_budget"}', values: 0x20 1x20 }
      - { series: 'factstream_label_reasons_total{job="factstream",reason="no_claim"}', values: 0+5x40 }
    alert_rule_test:
      - { alertname: FactstreamBudgetSpent, eval_time: 19m }
      - alertname: FactstreamBudgetSpent
        eval_time: 28m
        exp_alerts:
          - exp_labels: { job: factstream, severity: warning }
            exp_annotations:
              summary: max_calls_per_hour is used up, so escalated posts go unchecked.
              runbook: docs/runbook.md#factstreambudgetspent

  - name: trends that wait while none is raised, but not while others are, nor when none waits
    interval: 1m
    input_series:
      - { series: 'factstream_trends_waiting{job="factstream",instance="a"}', values: 0x149 3x350 }
      - { series: 'factstream_trends_waiting{job="factstream",instance="standby"}', values: 0x500 }
      - { series: 'factstream_trends_raised_total{job="factstream",kind="words"}', values: 0x199 1x99 2x200 }
    alert_rule_test:
      - { alertname: FactstreamTrendsHeldBack, eval_time: 145m }
      - { alertname: FactstreamTrendsHeldBack, eval_time: 470m }
      - alertname: FactstreamTrendsHeldBack
        eval_time: 490m
        exp_alerts:
          - exp_labels: { job: factstream, severity: warning }
            exp_annotations:
              summary: Claims are spreading, and trends_per_day has let none be raised for three hours.
              runbook: docs/runbook.md#factstreamtrendsheldback
