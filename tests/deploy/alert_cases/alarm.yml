rule_files: [../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: an alarm names its sensors, whatever they and the asset are called
    interval: 1m
    input_series:
      - series: 'turbinewatch_alarm{instance="a", asset="Süd \"1\" \\ {{x}}"}'
        values: 0 1 1
      - series: 'turbinewatch_sensor_contribution_ratio{instance="a", asset="Süd \"1\" \\ {{x}}", sensor="flow"}'
        values: 0.2x2
      - series: 'turbinewatch_sensor_contribution_ratio{instance="a", asset="Süd \"1\" \\ {{x}}", sensor="6\" pipe %d"}'
        values: 0.7x2
      - series: 'turbinewatch_sensor_value{instance="a", asset="Süd \"1\" \\ {{x}}", sensor="6\" pipe %d"}'
        values: 91.25x2
      - series: 'turbinewatch_sensor_expected{instance="a", asset="Süd \"1\" \\ {{x}}", sensor="6\" pipe %d"}'
        values: 84x2
      - series: 'turbinewatch_likely_fault_ratio{instance="a", asset="Süd \"1\" \\ {{x}}", fault="leak"}'
        values: 0.9x2
    alert_rule_test:
      - {eval_time: 0m, alertname: TurbinewatchAlarm}
      - eval_time: 1m
        alertname: TurbinewatchAlarm
        exp_alerts:
          - exp_labels: {severity: critical, asset: 'Süd "1" \ {{x}}'}
            exp_annotations:
              summary: 'Alarm on Süd "1" \ {{x}}'
              description: '6" pipe %d reads 91.25, expected 84; flow. Likely fault: leak.'
              runbook: docs/alerts.md#turbinewatchalarm

  - name: an alarm whose sensor has dropped out still names it, and names no sensor twice
    interval: 1m
    input_series:
      - {series: 'turbinewatch_alarm{instance="a", asset="gt1"}', values: 1x4}
      - {series: 'turbinewatch_open_alarm{instance="a", asset="gt1", id="7", sensor="flow"}', values: 1x4}
      - {series: 'turbinewatch_open_alarm{instance="a", asset="gt1", id="8", sensor="speed"}', values: _ _ 1x2}
      - {series: 'turbinewatch_sensor_contribution_ratio{instance="a", asset="gt1", sensor="speed"}', values: _ _ 1x2}
    alert_rule_test:
      - eval_time: 1m
        alertname: TurbinewatchAlarm
        exp_alerts:
          - exp_labels: {severity: critical, asset: gt1}
            exp_annotations:
              summary: Alarm on gt1
              description: flow, which cannot be judged now.
              runbook: docs/alerts.md#turbinewatchalarm
      - eval_time: 3m
        alertname: TurbinewatchAlarm
        exp_alerts:
          - exp_labels: {severity: critical, asset: gt1}
            exp_annotations:
              summary: Alarm on gt1
              description: flow, which cannot be judged now; speed.
              runbook: docs/alerts.md#turbinewatchalarm

  - name: an alarm of the whole machine says so
    interval: 1m
    input_series:
      - {series: 'turbinewatch_alarm{instance="a", asset="gt1"}', values: 1x2}
      - {series: 'turbinewatch_open_alarm{instance="a", asset="gt1", id="7"}', values: 1x2}
    alert_rule_test:
      - eval_time: 1m
        alertname: TurbinewatchAlarm
        exp_alerts:
          - exp_labels: {severity: critical, asset: gt1}
            exp_annotations:
              summary: Alarm on gt1
              description: The whole machine has moved, and no single sensor accounts for it.
              runbook: docs/alerts.md#turbinewatchalarm

  - name: an alarm between two scrapes fires, and does not blame the sensors that are on top afterwards
    interval: 1m
    input_series:
      - {series: 'turbinewatch_alarm{instance="a", asset="gt1"}', values: 0x20}
      - {series: 'turbinewatch_alarms_total{instance="a", asset="gt1"}', values: 2x9 3x10}
      - {series: 'turbinewatch_sensor_contribution_ratio{instance="a", asset="gt1", sensor="flow"}', values: 0.2x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: TurbinewatchAlarm}
      - eval_time: 10m
        alertname: TurbinewatchAlarm
        exp_alerts: &without_sensors
          - exp_labels: {severity: critical, asset: gt1}
            exp_annotations:
              summary: Alarm on gt1
              description: The alarm is over, or the asset cannot be judged now. `turbinewatch alarms` names its sensors.
              runbook: docs/alerts.md#turbinewatchalarm
      - {eval_time: 16m, alertname: TurbinewatchAlarm}

  - name: a short alarm in the backlog of an outage fires, and the counts that a restart keeps do not
    interval: 1m
    input_series:
      - {series: 'up{job="turbinewatch", instance="a"}', values: 1x9 0x59 1x20}
      - {series: 'turbinewatch_alarms_total{instance="a", asset="gt1"}', values: 1x9 stale _x59 2x20}
      - {series: 'turbinewatch_alarms_total{instance="a", asset="kept"}', values: 4x9 stale _x59 4x20}
      - {series: 'turbinewatch_alarms_total{instance="a", asset="one_lost"}', values: 4x9 stale _x59 3x20}
    alert_rule_test:
      - {eval_time: 69m, alertname: TurbinewatchAlarm}
      - {eval_time: 70m, alertname: TurbinewatchAlarm, exp_alerts: *without_sensors}
      - {eval_time: 76m, alertname: TurbinewatchAlarm}

  - name: a short alarm fires just after the count was reset, and a falling count does not
    interval: 1m
    input_series:
      - {series: 'turbinewatch_alarms_total{instance="a", asset="gt1"}', values: 7x9 0 1x9}
      - {series: 'turbinewatch_alarms_total{instance="a", asset="one_lost"}', values: 7x9 6x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: TurbinewatchAlarm}
      - {eval_time: 11m, alertname: TurbinewatchAlarm, exp_alerts: *without_sensors}

  - name: a new asset's first count fires, but old counts that a new Prometheus finds do not
    interval: 1m
    input_series:
      - {series: 'up{job="turbinewatch", instance="a"}', values: 1x20}
      - {series: 'turbinewatch_alarms_total{instance="a", asset="gt1"}', values: _x10 1x10}
      - {series: 'turbinewatch_alarms_total{instance="a", asset="gt2"}', values: 7x20}
    alert_rule_test:
      - {eval_time: 1m, alertname: TurbinewatchAlarm}
      - {eval_time: 10m, alertname: TurbinewatchAlarm, exp_alerts: *without_sensors}
      - {eval_time: 16m, alertname: TurbinewatchAlarm}

  - name: two replicas and a changing top sensor make one unbroken alert
    interval: 1m
    input_series:
      - {series: 'turbinewatch_alarm{instance="a", asset="gt1"}', values: 1x20}
      - {series: 'turbinewatch_alarm{instance="b", asset="gt1"}', values: 0 1x19}
      - {series: 'turbinewatch_sensor_contribution_ratio{instance="a", asset="gt1", sensor="flow"}', values: 0.8x9 stale}
      - {series: 'turbinewatch_sensor_contribution_ratio{instance="a", asset="gt1", sensor="speed"}', values: _x10 0.8x10}
      - {series: 'turbinewatch_sensor_contribution_ratio{instance="b", asset="gt1", sensor="speed"}', values: _x10 0.8x10}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="TurbinewatchAlarm"}[1h])
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="TurbinewatchAlarm", alertstate="firing", severity="critical", asset="gt1"}'
            value: 21
    alert_rule_test:
      - eval_time: 20m
        alertname: TurbinewatchAlarm
        exp_alerts:
          - exp_labels: {severity: critical, asset: gt1}
            exp_annotations: {summary: Alarm on gt1, description: speed., runbook: docs/alerts.md#turbinewatchalarm}

  - name: a dead daemon's alarm stands, unless a replica has seen it clear
    interval: 1m
    input_series:
      - {series: 'up{job="turbinewatch", instance="a"}', values: 1x4 0x200}
      - {series: 'turbinewatch_alarm{instance="a", asset="gt1"}', values: 1x4 stale}
      - {series: 'turbinewatch_alarm{instance="a", asset="gt2"}', values: 1x4 stale}
      - {series: 'turbinewatch_alarm{instance="a", asset="gt3"}', values: 1 0x3 stale}
      # The replica misses the scrape at 180 minutes.
      - {series: 'turbinewatch_alarm{instance="b", asset="gt2"}', values: 1x9 0x169 stale 0x10}
    alert_rule_test:
      - {eval_time: 20m, alertname: TurbinewatchAlarm, exp_alerts: *without_sensors}
      - {eval_time: 180m, alertname: TurbinewatchAlarm, exp_alerts: *without_sensors}

  - name: an alarm stands between a restart of Prometheus and its first scrape
    interval: 1m
    input_series:
      - {series: 'up{job="turbinewatch", instance="a"}', values: 1x4 _x26 1x9}
      - {series: 'turbinewatch_alarm{instance="a", asset="gt1"}', values: 1x4 _x26 0x9}
    alert_rule_test:
      - {eval_time: 30m, alertname: TurbinewatchAlarm, exp_alerts: *without_sensors}
      - {eval_time: 31m, alertname: TurbinewatchAlarm}

  - name: the alert outlasts its alarm by five minutes, so one that comes and goes pages once
    interval: 1m
    input_series:
      - {series: 'turbinewatch_alarm{instance="a", asset="gt1"}', values: 1x9 0x9}
    alert_rule_test:
      - {eval_time: 13m, alertname: TurbinewatchAlarm, exp_alerts: *without_sensors}
      - {eval_time: 15m, alertname: TurbinewatchAlarm}
