# Each alert has a test in *.test.yaml and an entry in docs/runbook.md.
# `make generated` copies this file into the chart, which puts its release in place of job="factstream",
# and drops the `or absent` line of a part with no replicas.
groups:
  - name: factstream-operations
    rules:
      - alert: FactstreamLagGrowing
        # Workers report their own lag, so the last figure stands while they restart.
        # A partition counts once, although a standby trends worker reports it too.
        expr: |
          last_over_time(sum by (job, stage) (
            max by (job, stage, partition) (factstream_consumer_lag{job="factstream"})
          )[10m:30s])
            > last_over_time(sum by (job, stage) (
              max by (job, stage, partition) (factstream_consumer_lag{job="factstream"})
            )[10m:30s] offset 10m)
            > 1000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.stage }} workers are falling further behind."
          runbook: docs/runbook.md#factstreamlaggrowing

      - alert: FactstreamWorkerStuck
        # The liveness probe restarts a stuck worker within a minute, so the alert remembers it.
        expr: max by (job, component) (max_over_time(factstream_stuck{job="factstream"}[15m])) == 1
        labels: { severity: critical }
        annotations:
          summary: "A {{ $labels.component }} worker has been stuck."
          runbook: docs/runbook.md#factstreamworkerstuck

      - alert: FactstreamRestarting
        # Each start resets the other alerts' `for`. `up` misses a quick restart, and Triton gives no start time.
        expr: |
          max by (job, component) (
            changes(process_start_time_seconds{job="factstream"}[1h]) >= 3
            or changes(up{job="factstream"}[1h]) >= 6
          )
        labels: { severity: critical }
        annotations:
          summary: "A {{ $labels.component }} process keeps restarting."
          runbook: docs/runbook.md#factstreamrestarting

      - alert: FactstreamWorkerDown
        expr: |
          max by (job, component) (up{job="factstream", component!="triton"}) == 0
          or absent(up{job="factstream", component="screen"})
          or absent(up{job="factstream", component="verify"})
          or absent(up{job="factstream", component="queue"})
          or absent(up{job="factstream", component="trends"})
          or absent(up{job="factstream", component="deliver"})
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "No {{ $labels.component }} worker is running."
          runbook: docs/runbook.md#factstreamworkerdown

      - alert: FactstreamTritonDown
        # Triton's metrics still answer when its model process is dead, so the screen's word counts too.
        expr: |
          max by (job) (up{job="factstream", component="triton"}) == 0
          or max by (job) (absent(up{job="factstream", component="triton"}))
          or sum by (job) (rate(factstream_outages_total{job="factstream", service="Triton"}[3m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Triton does not score posts, so they wait.
          runbook: docs/runbook.md#factstreamtritondown

      - alert: FactstreamServiceAway
        expr: |
          sum by (job, service) (
            rate(factstream_outages_total{job="factstream", service!~"Triton|webhook|ozone"}[5m])
          ) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "Work is waiting for {{ $labels.service }}."
          runbook: docs/runbook.md#factstreamserviceaway

      - alert: FactstreamDatabaseSlow
        expr: |
          histogram_quantile(0.95, sum by (job, le) (
            rate(factstream_database_transaction_seconds_bucket{job="factstream", kind="write"}[10m])
          )) > 5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of writes to the database take more than five seconds.
          runbook: docs/runbook.md#factstreamdatabaseslow

      - alert: FactstreamQueueTopicBehind
        # A worker that no longer publishes keeps its last figure, so only one that moves counts.
        expr: |
          max by (job) (
            factstream_queue_unpublished_seconds{job="factstream"} > 300
            and changes(factstream_queue_unpublished_seconds{job="factstream"}[5m]) > 0
          )
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Changes of the queue reach its topic over five minutes late.
          runbook: docs/runbook.md#factstreamqueuetopicbehind

      - alert: FactstreamDeadLettersRising
        # Some share of bad records is usual, so this asks for well over the last day's rate.
        expr: |
          sum by (job, stage, cause) (increase(factstream_dead_letters_total{job="factstream"}[15m])) > 10
          unless
          sum by (job, stage, cause) (rate(factstream_dead_letters_total{job="factstream"}[15m]))
            < 3 * sum by (job, stage, cause) (rate(factstream_dead_letters_total{job="factstream"}[1d]))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.stage }} workers write more dead letters than usual: {{ $labels.cause }}."
          runbook: docs/runbook.md#factstreamdeadlettersrising

      - alert: FactstreamRecordsExpired
        # A worker finds the loss as it starts, which can be before its first scrape.
        expr: |
          sum by (job, stage) (
            increase(factstream_records_expired_total{job="factstream"}[1h]) > 0
            or (factstream_records_expired_total{job="factstream"} > 0
              unless factstream_records_expired_total{job="factstream"} offset 1h)
          )
        labels: { severity: critical }
        annotations:
          summary: "Retention removed records before the {{ $labels.stage }} workers read them."
          runbook: docs/runbook.md#factstreamrecordsexpired

      - alert: FactstreamDeliveryFailing
        expr: |
          sum by (job, receiver) (label_replace(
            rate(factstream_outages_total{job="factstream", service=~"webhook|ozone"}[5m]),
            "receiver", "$1", "service", "(.*)"
          )) > 0
          or
          sum by (job, receiver) (rate(factstream_deliveries_total{job="factstream", outcome="rejected"}[10m]))
            > 0.1 * sum by (job, receiver) (rate(factstream_deliveries_total{job="factstream"}[10m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The receiver {{ $labels.receiver }} is away, or rejects over a tenth of what it is sent."
          runbook: docs/runbook.md#factstreamdeliveryfailing

      - alert: FactstreamFirehoseBehind
        expr: max by (job) (factstream_firehose_lag_seconds{job="factstream"}) > 300
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Posts come from the firehose over five minutes late.
          runbook: docs/runbook.md#factstreamfirehosebehind

      - alert: FactstreamFirehoseGap
        # A follower finds a gap as it starts, which can be before its first scrape.
        expr: |
          sum by (job) (
            increase(factstream_firehose_gaps_total{job="factstream"}[1h]) > 0
            or (factstream_firehose_gaps_total{job="factstream"} > 0
              unless factstream_firehose_gaps_total{job="factstream"} offset 1h)
          )
        labels: { severity: warning }
        annotations:
          summary: The firehose could not replay some posts, so they were not checked.
          runbook: docs/runbook.md#factstreamfirehosegap

  - name: factstream-trust-and-safety
    rules:
      - alert: FactstreamEscalationRateDrifting
        # The last hour's share against the last day's: over twice, or under half, in enough posts to tell.
        expr: |
          abs(log2(
            (
              sum by (job) (rate(factstream_labels_total{job="factstream", label="escalated"}[1h]))
              / sum by (job) (rate(factstream_labels_total{job="factstream", stage="screen", label=~"escalated|low_risk"}[1h]))
            ) / (
              sum by (job) (rate(factstream_labels_total{job="factstream", label="escalated"}[1d]))
              / sum by (job) (rate(factstream_labels_total{job="factstream", stage="screen", label=~"escalated|low_risk"}[1d]))
            )
          )) > 1
          and sum by (job) (increase(factstream_labels_total{job="factstream", stage="screen", label=~"escalated|low_risk"}[1h])) > 1000
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The share of posts that are escalated has doubled or halved.
          runbook: docs/runbook.md#factstreamescalationratedrifting

      - alert: FactstreamManyUnscored
        expr: |
          sum by (job) (rate(factstream_labels_total{job="factstream", label="unscored"}[30m]))
            > 0.25 * sum by (job) (rate(factstream_labels_total{job="factstream", stage="screen"}[30m]))
          and sum by (job) (increase(factstream_labels_total{job="factstream", stage="screen"}[30m])) > 100
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Over a quarter of posts are not scored.
          runbook: docs/runbook.md#factstreammanyunscored

      - alert: FactstreamEvidenceEmpty
        expr: max by (job) (factstream_evidence_passages{job="factstream"}) == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The evidence index is empty, so no post can match a fact-check.
          runbook: docs/runbook.md#factstreamevidenceempty

      - alert: FactstreamEvidenceStale
        expr: |
          time() - max by (job) (factstream_evidence_changed_timestamp_seconds{job="factstream"} > 0) > 3 * 86400
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The evidence has not changed for three days.
          runbook: docs/runbook.md#factstreamevidencestale

      - alert: FactstreamBudgetSpent
        expr: sum by (job) (increase(factstream_label_reasons_total{job="factstream", reason="over_budget"}[15m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: max_calls_per_hour is used up, so escalated posts go unchecked.
          runbook: docs/runbook.md#factstreambudgetspent

      - alert: FactstreamTrendsHeldBack
        # It is usual that slower claims wait while faster ones are raised.
        expr: |
          max by (job) (factstream_trends_waiting{job="factstream"}) > 0
          unless sum by (job) (increase(factstream_trends_raised_total{job="factstream"}[1h])) > 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: Claims are spreading, and trends_per_day has let none be raised for three hours.
          runbook: docs/runbook.md#factstreamtrendsheldback
