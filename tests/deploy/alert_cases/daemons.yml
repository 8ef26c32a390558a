rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a healthy daemon that restarts once fires only the heartbeat
    interval: 1m
    input_series:
      - {series: 'up{job="turbinewatch", instance="a"}', values: 1x9 0 1x50}
      - {series: 'up{job="another", instance="b"}', values: 0x60}
      - {series: 'process_start_time_seconds{job="turbinewatch", instance="a"}', values: -9000x9 stale 650x50}
      - {series: 'turbinewatch_mqtt_connected{instance="a"}', values: 1x9 stale 0 1x49}
      - {series: 'turbinewatch_reload_successful{instance="a"}', values: 1x9 stale 1x50}
      - {series: 'turbinewatch_alarm_log_writable{instance="a"}', values: 1x9 stale 1x50}
      - {series: 'turbinewatch_alarm{instance="a", asset="gt1"}', values: 0x9 stale 0x50}
      - {series: 'turbinewatch_alarms_total{instance="a", asset="gt1"}', values: 3x9 stale 3x50}
      - {series: 'turbinewatch_state{instance="a", asset="gt1", state="no_data"}', values: 0x9 stale 1x9 0x40}
      - {series: 'turbinewatch_overdue{instance="a", asset="gt1"}', values: 0x9 stale 0x50}
      - {series: 'turbinewatch_source_qos{instance="a", broker="b", topic="t"}', values: 1x9 stale _ 1x49}
      - {series: 'turbinewatch_messages_rejected_total{instance="a", reason="retained"}', values: 0+1x60}
      - {series: 'turbinewatch_messages_rejected_total{instance="a", reason="empty"}', values: 0+1x60}
      - {series: 'turbinewatch_messages_rejected_total{instance="a", reason="unused"}', values: 0+1x60}
      - {series: 'turbinewatch_messages_rejected_total{instance="a", reason="late_or_repeated"}', values: 0+9x60}
      - {series: 'turbinewatch_messages_rejected_total{instance="a", reason="not_json"}', values: 0x19 1x40}
    promql_expr_test:
      - expr: group by (alertname) (count_over_time(ALERTS{alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="TurbinewatchHeartbeat"}', value: 1}

  - name: a daemon that is down, or mostly down
    interval: 1m
    input_series:
      - {series: 'up{job="turbinewatch", instance="a"}', values: 1x9 0x4 1 0x4 1x9}
    alert_rule_test:
      - {eval_time: 12m, alertname: TurbinewatchDaemonDown}
      - eval_time: 15m
        alertname: TurbinewatchDaemonDown
        exp_alerts:
          - exp_labels: {severity: critical, job: turbinewatch, instance: a}
            exp_annotations:
              summary: The daemon at a does not answer
              description: Its assets are not watched, unless a replica has them.
              runbook: docs/alerts.md#turbinewatchdaemondown
      - {eval_time: 23m, alertname: TurbinewatchDaemonDown}

  - name: a misnamed job
    interval: 1m
    input_series:
      - {series: 'up{job="turbine-watch", instance="a"}', values: 1x9}
    alert_rule_test:
      - eval_time: 3m
        alertname: TurbinewatchNotScraped
        exp_alerts:
          - exp_labels: {severity: critical, job: turbinewatch}
            exp_annotations:
              summary: Prometheus scrapes no turbinewatch daemon
              description: The job named turbinewatch is missing or has no target. No asset is watched.
              runbook: docs/alerts.md#turbinewatchnotscraped

  - name: a broker that is lost, or mostly lost
    interval: 1m
    input_series:
      - {series: 'turbinewatch_mqtt_connected{instance="a"}', values: 1x9 0x4 1 0x4 1x9}
      - {series: 'turbinewatch_mqtt_connected{instance="b"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 12m, alertname: TurbinewatchBrokerLost}
      - eval_time: 15m
        alertname: TurbinewatchBrokerLost
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: The daemon at a has lost a broker
              description: That broker's assets are not watched, unless a replica has them. The daemon's log gives the cause.
              runbook: docs/alerts.md#turbinewatchbrokerlost
      - {eval_time: 23m, alertname: TurbinewatchBrokerLost}

  - name: a daemon with no asset, beside one that has some
    interval: 1m
    input_series:
      - {series: 'up{job="turbinewatch", instance="a"}', values: 1x20}
      - {series: 'up{job="turbinewatch", instance="b"}', values: 1x20}
      - {series: 'turbinewatch_alarm{instance="b", asset="gt1"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: TurbinewatchNoAssets}
      - eval_time: 15m
        alertname: TurbinewatchNoAssets
        exp_alerts:
          - exp_labels: {severity: critical, job: turbinewatch, instance: a}
            exp_annotations:
              summary: The daemon at a knows no asset
              description: It runs, but has never scored a sample. Check its topic.
              runbook: docs/alerts.md#turbinewatchnoassets

  - name: one rejection every ten minutes, for a reason that the rule does not know
    interval: 1m
    input_series:
      - {series: 'turbinewatch_messages_rejected_total{instance="a", reason="new"}', values: 0x9 1x9 2x9 3x30}
    alert_rule_test:
      - {eval_time: 29m, alertname: TurbinewatchMessagesRejected}
      - eval_time: 30m
        alertname: TurbinewatchMessagesRejected
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, reason: new}
            exp_annotations:
              summary: "The daemon at a keeps rejecting messages: new"
              description: These messages are not scored. The daemon's log names a sender.
              runbook: docs/alerts.md#turbinewatchmessagesrejected
      - {eval_time: 46m, alertname: TurbinewatchMessagesRejected}

  - name: a broker that grants QoS 0, beside one that grants 1 and through a reconnection
    interval: 1m
    input_series:
      - {series: 'turbinewatch_source_qos{instance="a", broker="north:1883", topic="plant/#"}', values: 0x9 stale 0x9 1x5}
      - {series: 'turbinewatch_source_qos{instance="a", broker="south:1883", topic="plant/#"}', values: 1x30}
    alert_rule_test:
      - eval_time: 12m
        alertname: TurbinewatchQosZero
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, broker: "north:1883", topic: "plant/#"}
            exp_annotations:
              summary: "The broker north:1883 grants only QoS 0 on plant/#"
              description: Whatever is published while the daemon at a is away is lost.
              runbook: docs/alerts.md#turbinewatchqoszero
      - {eval_time: 22m, alertname: TurbinewatchQosZero}

  - name: a failed reload and a full disk, each until it is mended
    interval: 1m
    input_series:
      - {series: 'turbinewatch_reload_successful{instance="a"}', values: 1 0x9 1}
      - {series: 'turbinewatch_alarm_log_writable{instance="a"}', values: 1 0x9 1}
    alert_rule_test:
      - eval_time: 6m
        alertname: TurbinewatchReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The daemon at a refused a new model or config
              description: The old one is still running, but the next restart may fail.
              runbook: docs/alerts.md#turbinewatchreloadfailed
      - eval_time: 3m
        alertname: TurbinewatchAlarmLogUnwritable
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The daemon at a cannot write its alarm log
              description: Alarms are still raised, but the log does not take them. Mend the disk before any restart.
              runbook: docs/alerts.md#turbinewatchalarmlogunwritable
      - {eval_time: 11m, alertname: TurbinewatchReloadFailed}
      - {eval_time: 11m, alertname: TurbinewatchAlarmLogUnwritable}

  - name: a daemon that restarts every minute and misses no scrape
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="turbinewatch", instance="a"}', values: 0+60x9}
      - {series: 'process_start_time_seconds{job="another", instance="b"}', values: 0+60x9}
    alert_rule_test:
      - {eval_time: 3m, alertname: TurbinewatchRestarting}
      - eval_time: 4m
        alertname: TurbinewatchRestarting
        exp_alerts:
          - exp_labels: {severity: warning, job: turbinewatch, instance: a}
            exp_annotations:
              summary: The daemon at a keeps restarting
              description: It has started more than three times in half an hour.
              runbook: docs/alerts.md#turbinewatchrestarting
