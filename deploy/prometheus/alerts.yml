# Alerts for lagscope. Needs Prometheus 2.42 or later. docs/alerts.md has the
# runbook, and says how to set thresholds without editing this file.
#
# A group is (job, namespace, kafka_cluster, consumergroup); any but the last may
# be missing. Taking the max by those labels merges replicas and shards.
# No rule reads a series per partition.
groups:
  # One rule group, because each rule reads what those above it have just recorded.
  - name: lagscope-consumers
    rules:
      - {record: "lagscope:threshold:default", labels: {threshold: lag_seconds}, expr: vector(600)}
      - {record: "lagscope:threshold:default", labels: {threshold: headroom_seconds}, expr: vector(4 * 3600)}
      - {record: "lagscope:threshold:default", labels: {threshold: expired_offsets}, expr: vector(0)}
      - {record: "lagscope:threshold:default", labels: {threshold: transaction_seconds}, expr: vector(900)}
      - {record: "lagscope:threshold:default", labels: {threshold: rebalance_seconds}, expr: vector(600)}
      - {record: "lagscope:threshold:default", labels: {threshold: rebalances_in_5m}, expr: vector(5)}
      - {record: "lagscope:threshold:default", labels: {threshold: poll_timeouts_in_30m}, expr: vector(2)}
      - {record: "lagscope:threshold:default", labels: {threshold: offsets_expiry_seconds}, expr: vector(86400)}

      # There only for groups that were active in the last day. The exporter forgets
      # at a restart, so the rule feeds on itself, which is far cheaper than a range of a day.
      - record: consumergroup:lagscope_active_timestamp_seconds:max
        expr: |
          max by (job, namespace, kafka_cluster, consumergroup) (
            kafka_consumergroup_last_active_timestamp_seconds
            or last_over_time(consumergroup:lagscope_active_timestamp_seconds:max[1h])
          ) > time() - 86400

      # Likewise kept over a restart, until the group is active again or gone.
      - record: consumergroup:lagscope_offsets_expiry_timestamp_seconds:max
        expr: |
          max by (job, namespace, kafka_cluster, consumergroup) (kafka_consumergroup_offsets_expiry_timestamp_seconds)
          or (
            last_over_time(consumergroup:lagscope_offsets_expiry_timestamp_seconds:max[1h])
            and on (job, namespace, kafka_cluster, consumergroup) kafka_consumergroup_members == 0
            unless on (job, namespace, kafka_cluster, consumergroup) kafka_consumergroup_last_active_timestamp_seconds
          )

      # The signals: what is set against each threshold.
      - record: consumergroup:lagscope_signal:max
        labels: {threshold: lag_seconds}
        expr: max by (job, namespace, kafka_cluster, consumergroup) (kafka_consumergroup_worst_lag_seconds)

      # Only once half of the retention is used up, or every reader of a short-lived topic would count.
      - record: consumergroup:lagscope_signal:max
        labels: {threshold: headroom_seconds}
        expr: |
          max by (job, namespace, kafka_cluster, consumergroup, topic) (
            kafka_consumergroup_retention_headroom_seconds < kafka_consumergroup_max_lag_seconds
            unless kafka_consumergroup_catch_up_seconds
            unless kafka_consumergroup_topic_unsubscribed
          )

      # Over a range, because a consumer that resets its position wipes out the evidence.
      # The status stands in, as 1, where topic detail is not exported.
      - record: consumergroup:lagscope_signal:max
        labels: {threshold: expired_offsets}
        expr: |
          max by (job, namespace, kafka_cluster, consumergroup) (
            max_over_time(kafka_consumergroup_status{status="losing_data"}[5m])
            or (
              sum without (topic) (max_over_time(kafka_consumergroup_expired_offsets[5m]) unless kafka_consumergroup_topic_unsubscribed)
              and ignoring (status) max_over_time(kafka_consumergroup_status{status="losing_data"}[5m])
            )
          )

      - record: consumergroup:lagscope_signal:max
        labels: {threshold: transaction_seconds}
        expr: |
          max by (job, namespace, kafka_cluster, consumergroup, topic) (
            kafka_consumergroup_held_seconds unless kafka_consumergroup_topic_unsubscribed
          )

      # Only while the group can be read: an exporter that is cut off does not see the rebalance end.
      - record: consumergroup:lagscope_signal:max
        labels: {threshold: rebalance_seconds}
        expr: |
          max by (job, namespace, kafka_cluster, consumergroup) (
            kafka_consumergroup_rebalance_in_progress_seconds and kafka_consumergroup_members
          )

      - record: consumergroup:lagscope_signal:max
        labels: {threshold: rebalances_in_5m}
        expr: max by (job, namespace, kafka_cluster, consumergroup) (round(increase(kafka_consumergroup_rebalances_total[5m])) > 0)

      - record: consumergroup:lagscope_signal:max
        labels: {threshold: poll_timeouts_in_30m}
        expr: |
          max by (job, namespace, kafka_cluster, consumergroup) (
            round(increase(kafka_consumergroup_rebalance_causes_total{cause="max_poll_interval"}[30m])) > 0
          )

      - record: consumergroup:lagscope_signal:max
        labels: {threshold: offsets_expiry_seconds}
        expr: clamp_min(consumergroup:lagscope_offsets_expiry_timestamp_seconds:max - time(), 0)

      # Each signal's threshold: the most specific lagscope:threshold, or else the default.
      - record: consumergroup:lagscope_threshold:max
        expr: |
          0 * consumergroup:lagscope_signal:max + on (threshold, kafka_cluster, consumergroup) group_left ()
            max by (threshold, kafka_cluster, consumergroup) (lagscope:threshold)
          or 0 * consumergroup:lagscope_signal:max + on (threshold, consumergroup) group_left ()
            max by (threshold, consumergroup) (lagscope:threshold{kafka_cluster=""})
          or 0 * consumergroup:lagscope_signal:max + on (threshold, kafka_cluster) group_left ()
            max by (threshold, kafka_cluster) (lagscope:threshold{consumergroup=""})
          or 0 * consumergroup:lagscope_signal:max + on (threshold) group_left ()
            max by (threshold) (lagscope:threshold{kafka_cluster="", consumergroup=""})
          or 0 * consumergroup:lagscope_signal:max + on (threshold) group_left ()
            max by (threshold) (lagscope:threshold:default)

      # A group that is allowed by name more lag than the default, such as a nightly job.
      # It may stand still, and pages for lag and for data loss, however long ago it was active.
      - record: consumergroup:lagscope_periodic:max
        expr: |
          max without (threshold) (
            consumergroup:lagscope_threshold:max{threshold="lag_seconds"} > on (threshold) group_left () max by (threshold) (lagscope:threshold:default)
            and (
              consumergroup:lagscope_threshold:max and on (threshold, kafka_cluster, consumergroup) lagscope:threshold
              or consumergroup:lagscope_threshold:max and on (threshold, consumergroup) lagscope:threshold{kafka_cluster=""}
            )
          )

      # A restarted exporter needs time to reach this verdict and the next again.
      # The last clause keeps a firing alert from resolving and paging anew meanwhile.
      - alert: KafkaConsumerStalled
        expr: |
          max by (job, namespace, kafka_cluster, consumergroup) (
            kafka_consumergroup_status{status="stalled"}
            or kafka_consumergroup_status_reason{reason="not_watched_enough"}
              and on (job, namespace, kafka_cluster, consumergroup) ALERTS{alertname="KafkaConsumerStalled", alertstate="firing"}
          )
          and consumergroup:lagscope_active_timestamp_seconds:max
          unless consumergroup:lagscope_periodic:max
        for: 10m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: Consumer group {{ $labels.consumergroup }} is stalled.
          description: Its consumers are there and data is waiting, but on at least one partition the commit does not move.
          runbook: docs/alerts.md#kafkaconsumerstalled

      - alert: KafkaConsumerStopped
        expr: |
          max by (job, namespace, kafka_cluster, consumergroup) (
            kafka_consumergroup_status{status="stopped"}
            or kafka_consumergroup_status_reason{reason="not_watched_enough"}
              and on (job, namespace, kafka_cluster, consumergroup) ALERTS{alertname="KafkaConsumerStopped", alertstate="firing"}
          )
          and consumergroup:lagscope_active_timestamp_seconds:max
          unless consumergroup:lagscope_periodic:max
        for: 10m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: Consumer group {{ $labels.consumergroup }} has stopped.
          description: Data is waiting, and the group has no members and does not commit. It was active in the last day.
          runbook: docs/alerts.md#kafkaconsumerstopped

      - alert: KafkaConsumerDataLost
        expr: |
          consumergroup:lagscope_signal:max{threshold="expired_offsets"} > consumergroup:lagscope_threshold:max
          and ignoring (threshold) (consumergroup:lagscope_active_timestamp_seconds:max or consumergroup:lagscope_periodic:max)
        for: 1m
        keep_firing_for: 10m
        labels: {severity: critical}
        annotations:
          summary: Consumer group {{ $labels.consumergroup }} has lost data.
          description: Retention deleted {{ $value | humanize }} or more offsets before the group committed them.
          runbook: docs/alerts.md#kafkaconsumerdatalost

      - alert: KafkaConsumerDataAboutToExpire
        expr: |
          consumergroup:lagscope_signal:max{threshold="headroom_seconds"} < consumergroup:lagscope_threshold:max
          and ignoring (threshold, topic) (consumergroup:lagscope_active_timestamp_seconds:max or consumergroup:lagscope_periodic:max)
          unless on (job, namespace, kafka_cluster, consumergroup) ALERTS{alertname="KafkaConsumerDataLost", alertstate="firing"}
        for: 5m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: Consumer group {{ $labels.consumergroup }} is about to lose data.
          description: Retention may delete its unread records on {{ $labels.topic }} in {{ $value | humanizeDuration }}, and it is not catching up.
          runbook: docs/alerts.md#kafkaconsumerdataabouttoexpire

      - alert: KafkaConsumerRebalanceStuck
        expr: consumergroup:lagscope_signal:max{threshold="rebalance_seconds"} > consumergroup:lagscope_threshold:max
        for: 1m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: Consumer group {{ $labels.consumergroup }} is stuck in a rebalance.
          description: It has not settled for {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#kafkaconsumerrebalancestuck

      # The catch-all. It gives way to the alerts that name a cause.
      - alert: KafkaConsumerLagTooOld
        expr: |
          consumergroup:lagscope_signal:max{threshold="lag_seconds"} > consumergroup:lagscope_threshold:max
          and ignoring (threshold) (consumergroup:lagscope_active_timestamp_seconds:max or consumergroup:lagscope_periodic:max)
          unless on (job, namespace, kafka_cluster, consumergroup)
            ALERTS{alertname=~"KafkaConsumer(Stalled|Stopped|DataLost|RebalanceStuck)", alertstate="firing"}
        for: 5m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: Consumer group {{ $labels.consumergroup }} is late.
          description: Its oldest unread record has waited {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#kafkaconsumerlagtooold

      - alert: KafkaConsumerHeldByTransaction
        expr: |
          consumergroup:lagscope_signal:max{threshold="transaction_seconds"} > consumergroup:lagscope_threshold:max
          and ignoring (threshold, topic) consumergroup:lagscope_active_timestamp_seconds:max
        for: 5m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: An open transaction holds back consumer group {{ $labels.consumergroup }}.
          description: A producer's transaction on {{ $labels.topic }} has been open for at least {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#kafkaconsumerheldbytransaction

      # It must outlast a rolling deploy, which also rebalances many times.
      - alert: KafkaConsumerRebalanceStorm
        expr: consumergroup:lagscope_signal:max{threshold="rebalances_in_5m"} > consumergroup:lagscope_threshold:max
        for: 20m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Consumer group {{ $labels.consumergroup }} keeps rebalancing.
          description: It rebalanced {{ $value }} times in the last 5 minutes, and has been at it for longer than a deploy takes.
          runbook: docs/alerts.md#kafkaconsumerrebalancestorm

      - alert: KafkaConsumerPollTimeouts
        expr: consumergroup:lagscope_signal:max{threshold="poll_timeouts_in_30m"} > consumergroup:lagscope_threshold:max
        for: 1m
        keep_firing_for: 15m
        labels: {severity: warning}
        annotations:
          summary: Members of consumer group {{ $labels.consumergroup }} keep exceeding max.poll.interval.ms.
          description: That evicted a member {{ $value }} times in the last 30 minutes. Each time, its uncommitted records are processed again.
          runbook: docs/alerts.md#kafkaconsumerpolltimeouts

      - alert: KafkaConsumerOffsetsAboutToExpire
        expr: consumergroup:lagscope_signal:max{threshold="offsets_expiry_seconds"} < consumergroup:lagscope_threshold:max
        for: 15m
        keep_firing_for: 3m
        labels: {severity: warning}
        annotations:
          summary: The offsets of consumer group {{ $labels.consumergroup }} are about to expire.
          description: The broker may delete them in {{ $value | humanizeDuration }}. The group would then skip or replay records when it returns.
          runbook: docs/alerts.md#kafkaconsumeroffsetsabouttoexpire

      - alert: KafkaConsumerAbandoned
        expr: |
          max by (job, namespace, kafka_cluster, consumergroup) (kafka_consumergroup_status{status=~"stopped|losing_data"})
          unless consumergroup:lagscope_active_timestamp_seconds:max
          unless consumergroup:lagscope_periodic:max
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Consumer group {{ $labels.consumergroup }} looks abandoned.
          description: It has unread or expired data, and has not been seen with a member or a commit in the last day.
          runbook: docs/alerts.md#kafkaconsumerabandoned

      # One replica that knows is enough, and a cluster out of reach is one LagscopeStale.
      - alert: KafkaConsumerStatusUnknown
        expr: |
          max by (job, namespace, kafka_cluster, consumergroup) (kafka_consumergroup_status{status="unknown"})
          unless on (job, namespace, kafka_cluster, consumergroup) kafka_consumergroup_status{status!="unknown"}
          and on (job, namespace, kafka_cluster) lagscope_up == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The status of consumer group {{ $labels.consumergroup }} is unknown.
          description: lagscope has not been able to judge it for 30 minutes. kafka_consumergroup_status_reason says why.
          runbook: docs/alerts.md#kafkaconsumerstatusunknown

  - name: lagscope-exporter
    rules:
      - record: kafka_cluster:lagscope_shards:max
        expr: max by (job, namespace, kafka_cluster) (lagscope_shards)

      # The value is the number of shards of which no replica is scraped.
      - alert: LagscopeDown
        expr: |
          kafka_cluster:lagscope_shards:max
            - count by (job, namespace, kafka_cluster) (max by (job, namespace, kafka_cluster, shard) (lagscope_shards)) > 0
          or last_over_time(kafka_cluster:lagscope_shards:max[1d]) unless kafka_cluster:lagscope_shards:max
          or absent_over_time(kafka_cluster:lagscope_shards:max[1d])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: lagscope is down.
          description: No replica of {{ $value }} of its shards is being scraped, so their consumer groups cannot alert.
          runbook: docs/alerts.md#lagscopedown

      - alert: LagscopeStale
        expr: |
          max by (job, namespace, kafka_cluster, shard) (lagscope_shards)
          unless on (job, namespace, kafka_cluster, shard) (
            lagscope_shards
            and ignoring (shard) lagscope_up == 1
            and ignoring (shard) time() - lagscope_last_poll_timestamp_seconds < 2 * lagscope_poll_interval_seconds + 180
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: lagscope has no fresh data.
          description: No replica of shard {{ $labels.shard }} reaches Kafka and finishes its polls, so its consumer groups cannot alert.
          runbook: docs/alerts.md#lagscopestale

      - alert: LagscopeIncomplete
        expr: |
          max by (job, namespace, kafka_cluster, instance) (
            lagscope_withdrawn_partitions > 0 or lagscope_dropped_groups > 0 or lagscope_up == 0
          )
          unless on (job, namespace, kafka_cluster) ALERTS{alertname="LagscopeStale", alertstate="firing"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: lagscope does not see everything.
          description: "{{ $labels.instance }} cannot read some partitions, or has dropped groups to stay under --metrics.max-series."
          runbook: docs/alerts.md#lagscopeincomplete
