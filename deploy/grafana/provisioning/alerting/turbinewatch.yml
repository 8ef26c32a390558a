# Made from prometheus/alerts.yml by scripts/grafana/generate.py.
apiVersion: 1
groups:
- orgId: 1
  name: turbinewatch-assets
  folder: turbinewatch
  interval: 30s
  rules:
  - uid: TurbinewatchAlarm
    title: TurbinewatchAlarm
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: |
          (
            max by (asset) (
              (
                max_over_time(turbinewatch_alarm[5m]) > 0
                # Raised and cleared between two scrapes.
                or turbinewatch_alarms_total > min_over_time(turbinewatch_alarms_total[5m])
                # The same after a gap in the scrapes, or on an asset that is new to its daemon.
                or turbinewatch_alarms_total > (
                  last_over_time(turbinewatch_alarms_total[1d] offset 5m)
                  or 0 * turbinewatch_alarms_total
                    and on (instance) max_over_time(up{job="turbinewatch"}[1d] offset 5m) == 1
                )
              )
              or last_over_time(turbinewatch_alarm[5m])
            )
            # If no daemon reports the asset, the last word stands of one that is down, or that a
            # restarted Prometheus has yet to scrape.
            or max by (asset) (
              last_over_time(turbinewatch_alarm[1d]) unless on (instance) up{job="turbinewatch"} == 1
            )
          ) > 0
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: detail
      datasourceUid: turbinewatch-prometheus
      model:
        refId: detail
        expr: |
          topk by (asset) (1, max by (asset, sensor) (turbinewatch_sensor_contribution_ratio and on (instance, asset) turbinewatch_alarm == 1 or turbinewatch_open_alarm{sensor!=""}))
          or on (asset) (
          (
            max by (asset) (
              (
                max_over_time(turbinewatch_alarm[5m]) > 0
                # Raised and cleared between two scrapes.
                or turbinewatch_alarms_total > min_over_time(turbinewatch_alarms_total[5m])
                # The same after a gap in the scrapes, or on an asset that is new to its daemon.
                or turbinewatch_alarms_total > (
                  last_over_time(turbinewatch_alarms_total[1d] offset 5m)
                  or 0 * turbinewatch_alarms_total
                    and on (instance) max_over_time(up{job="turbinewatch"}[1d] offset 5m) == 1
                )
              )
              or last_over_time(turbinewatch_alarm[5m])
            )
            # If no daemon reports the asset, the last word stands of one that is down, or that a
            # restarted Prometheus has yet to scrape.
            or max by (asset) (
              last_over_time(turbinewatch_alarm[1d]) unless on (instance) up{job="turbinewatch"} == 1
            )
          ) > 0
          )
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
    annotations:
      summary: Alarm on {{ $labels.asset }}
      description: '{{ with $values.detail.Labels.sensor }}Top sensor: {{ . }}. {{ end }}`turbinewatch
        alarms` names the alarm''s sensors.'
      runbook: docs/alerts.md#turbinewatchalarm
  - uid: TurbinewatchNoData
    title: TurbinewatchNoData
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: |
          min by (asset) (last_over_time(turbinewatch_state{state="no_data"}[5m])) == 1
          and on (asset) (
            last_over_time(turbinewatch_state{state="no_data"}[5m])
            and on (instance) max_over_time(turbinewatch_mqtt_connected[5m]) == 1
            # Its own broker is there, though another is lost. One never heard may be on either.
            or last_over_time(turbinewatch_state_reason{reason=~"silent|died|unusable"}[5m])
          )
          unless on (asset) last_over_time(turbinewatch_overdue[5m]) == 0
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: detail
      datasourceUid: turbinewatch-prometheus
      model:
        refId: detail
        expr: |
          topk by (asset) (1, max by (asset, reason) (sum_over_time(turbinewatch_state_reason{reason=~'never_heard|silent|source_lost|died|unusable'}[5m])))
          or on (asset) (
          min by (asset) (last_over_time(turbinewatch_state{state="no_data"}[5m])) == 1
          and on (asset) (
            last_over_time(turbinewatch_state{state="no_data"}[5m])
            and on (instance) max_over_time(turbinewatch_mqtt_connected[5m]) == 1
            # Its own broker is there, though another is lost. One never heard may be on either.
            or last_over_time(turbinewatch_state_reason{reason=~"silent|died|unusable"}[5m])
          )
          unless on (asset) last_over_time(turbinewatch_overdue[5m]) == 0
          )
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 15m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
    annotations:
      summary: No data from {{ $labels.asset }}
      description: 'The broker is reachable, but no usable sample arrives. The asset is not watched.{{
        with $values.detail.Labels.reason }} Reason: {{ . }}.{{ end }}'
      runbook: docs/alerts.md#turbinewatchnodata
  - uid: TurbinewatchDegraded
    title: TurbinewatchDegraded
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: |
          max by (asset) (avg_over_time(turbinewatch_state{state="degraded"}[30m])) > 0.5
          unless on (asset) sum by (instance, asset) (
            avg_over_time(turbinewatch_state{state!~"degraded|behind|no_data"}[30m])
          ) > 0.5
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: detail
      datasourceUid: turbinewatch-prometheus
      model:
        refId: detail
        expr: |
          topk by (asset) (1, max by (asset, reason) (sum_over_time(turbinewatch_state_reason{reason=~'sensors_lost|repeating'}[30m])))
          or on (asset) (
          max by (asset) (avg_over_time(turbinewatch_state{state="degraded"}[30m])) > 0.5
          unless on (asset) sum by (instance, asset) (
            avg_over_time(turbinewatch_state{state!~"degraded|behind|no_data"}[30m])
          ) > 0.5
          )
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 5m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
    annotations:
      summary: Too few good sensors to judge {{ $labels.asset }}
      description: 'Samples arrive, but too many readings are missing, frozen or bad. The asset is not
        watched.{{ with $values.detail.Labels.reason }} Reason: {{ . }}.{{ end }}'
      runbook: docs/alerts.md#turbinewatchdegraded
  - uid: TurbinewatchBehind
    title: TurbinewatchBehind
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: |
          max by (asset) (avg_over_time(turbinewatch_state{state="behind"}[30m])) > 0.5
          unless on (asset) sum by (instance, asset) (
            avg_over_time(turbinewatch_state{state!~"behind|no_data"}[30m])
          ) > 0.5
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 5m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
    annotations:
      summary: Only old samples from {{ $labels.asset }}
      description: 'They are judged, but the machine''s present state is not known. Reason: old_samples.'
      runbook: docs/alerts.md#turbinewatchbehind
  - uid: TurbinewatchLongStop
    title: TurbinewatchLongStop
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: |
          min by (asset) (avg_over_time(turbinewatch_overdue[30m])) > 0.5
          and on (asset) sum by (instance, asset) (
            avg_over_time(turbinewatch_state{state=~"off|settling"}[30m])
          ) > 0.5
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: detail
      datasourceUid: turbinewatch-prometheus
      model:
        refId: detail
        expr: |
          topk by (asset) (1, max by (asset, reason) (sum_over_time(turbinewatch_state_reason{reason=~'stopped|standing_idle|started'}[30m])))
          or on (asset) (
          min by (asset) (avg_over_time(turbinewatch_overdue[30m])) > 0.5
          and on (asset) sum by (instance, asset) (
            avg_over_time(turbinewatch_state{state=~"off|settling"}[30m])
          ) > 0.5
          )
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 5m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.asset }} has been off or settling for unusually long'
      description: 'It is not judged until it runs steadily.{{ with $values.detail.Labels.reason }} Reason:
        {{ . }}.{{ end }}'
      runbook: docs/alerts.md#turbinewatchlongstop
  - uid: TurbinewatchUnwatched
    title: TurbinewatchUnwatched
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: |
          min by (asset) (avg_over_time(turbinewatch_overdue[30m])) > 0.5
          # Left to TurbinewatchBrokerLost.
          and on (asset) (
            count_over_time(turbinewatch_overdue[30m]) unless on (instance, asset) (
              sum_over_time(turbinewatch_state_reason{reason="source_lost"}[30m])
              > on (instance, asset) count_over_time(turbinewatch_overdue[30m]) / 2
            )
          )
          # Left to TurbinewatchNoData.
          unless on (asset) min by (asset) (min_over_time(turbinewatch_state{state="no_data"}[16m])) == 1
          # Left to the rule of the one state that accounts for nearly all of it.
          unless on (asset) (
            sum by (instance, asset, state) (avg_over_time(turbinewatch_state{state=~"degraded|behind"}[30m]))
            or sum by (instance, asset) (avg_over_time(turbinewatch_state{state=~"off|settling"}[30m]))
          ) > on (instance, asset) group_left () clamp_min(0.8 * avg_over_time(turbinewatch_overdue[30m]), 0.6)
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: detail
      datasourceUid: turbinewatch-prometheus
      model:
        refId: detail
        expr: |
          topk by (asset) (1, max by (asset, reason) (sum_over_time(turbinewatch_state_reason{reason!~'deviation|unfamiliar_input'}[30m])))
          or on (asset) (
          min by (asset) (avg_over_time(turbinewatch_overdue[30m])) > 0.5
          # Left to TurbinewatchBrokerLost.
          and on (asset) (
            count_over_time(turbinewatch_overdue[30m]) unless on (instance, asset) (
              sum_over_time(turbinewatch_state_reason{reason="source_lost"}[30m])
              > on (instance, asset) count_over_time(turbinewatch_overdue[30m]) / 2
            )
          )
          # Left to TurbinewatchNoData.
          unless on (asset) min by (asset) (min_over_time(turbinewatch_state{state="no_data"}[16m])) == 1
          # Left to the rule of the one state that accounts for nearly all of it.
          unless on (asset) (
            sum by (instance, asset, state) (avg_over_time(turbinewatch_state{state=~"degraded|behind"}[30m]))
            or sum by (instance, asset) (avg_over_time(turbinewatch_state{state=~"off|settling"}[30m]))
          ) > on (instance, asset) group_left () clamp_min(0.8 * avg_over_time(turbinewatch_overdue[30m]), 0.6)
          )
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 30m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
    annotations:
      summary: '{{ $labels.asset }} is not watched most of the time'
      description: 'Its state keeps changing, so that no single cause lasts.{{ with $values.detail.Labels.reason
        }} Reason: {{ . }}.{{ end }}'
      runbook: docs/alerts.md#turbinewatchunwatched
  - uid: TurbinewatchSensorFault
    title: TurbinewatchSensorFault
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: |
          max by (asset, sensor) (
            sum by (instance, asset, sensor) (sum_over_time(turbinewatch_sensor_fault[30m]))
            / on (instance, asset) group_left ()
            sum by (instance, asset) (count_over_time(turbinewatch_alarm[30m]))
            unless on (instance, asset) sum by (instance, asset) (
              avg_over_time(turbinewatch_state{state=~"degraded|no_data"}[30m])
            ) > 0.5
          ) > 0.5
          unless on (asset) max_over_time(turbinewatch_state{state="off"}[15m]) == 1
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: detail
      datasourceUid: turbinewatch-prometheus
      model:
        refId: detail
        expr: |
          topk by (asset, sensor) (1, max by (asset, sensor, reason) (turbinewatch_sensor_fault))
          or on (asset, sensor) (
          max by (asset, sensor) (
            sum by (instance, asset, sensor) (sum_over_time(turbinewatch_sensor_fault[30m]))
            / on (instance, asset) group_left ()
            sum by (instance, asset) (count_over_time(turbinewatch_alarm[30m]))
            unless on (instance, asset) sum by (instance, asset) (
              avg_over_time(turbinewatch_state{state=~"degraded|no_data"}[30m])
            ) > 0.5
          ) > 0.5
          unless on (asset) max_over_time(turbinewatch_state{state="off"}[15m]) == 1
          )
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 15m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
    annotations:
      summary: Sensor {{ $labels.sensor }} on {{ $labels.asset }} is faulty
      description: 'The model is working without this sensor.{{ with $values.detail.Labels.reason }} Reason:
        {{ . }}.{{ end }}'
      runbook: docs/alerts.md#turbinewatchsensorfault
- orgId: 1
  name: turbinewatch-models
  folder: turbinewatch
  interval: 2m
  rules:
  - uid: TurbinewatchUnfamiliar
    title: TurbinewatchUnfamiliar
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: max by (asset) (avg_over_time(turbinewatch_state{state="unfamiliar"}[1d])) > 0.5
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: detail
      datasourceUid: turbinewatch-prometheus
      model:
        refId: detail
        expr: |
          topk by (asset) (1, max by (asset, sensor) (sum_over_time(turbinewatch_unfamiliar_input{}[1d])))
          or on (asset) (
          max by (asset) (avg_over_time(turbinewatch_state{state="unfamiliar"}[1d])) > 0.5)
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 12h
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.asset }} runs in conditions that its model has not seen'
      description: 'Train on history that covers them.{{ with $values.detail.Labels.sensor }} Unfamiliar
        input: {{ . }}.{{ end }}'
      runbook: docs/alerts.md#turbinewatchunfamiliar
- orgId: 1
  name: turbinewatch-daemons
  folder: turbinewatch
  interval: 30s
  rules:
  - uid: TurbinewatchDaemonDown
    title: TurbinewatchDaemonDown
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: avg_over_time(up{job="turbinewatch"}[4m]) < 0.5
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 1m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
    annotations:
      summary: The daemon at {{ $labels.instance }} does not answer
      description: Its assets are not watched, unless a replica has them.
      runbook: docs/alerts.md#turbinewatchdaemondown
  - uid: TurbinewatchNotScraped
    title: TurbinewatchNotScraped
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: absent(up{job="turbinewatch"})
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 3m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
    annotations:
      summary: Prometheus scrapes no turbinewatch daemon
      description: The job named turbinewatch is missing or has no target. No asset is watched.
      runbook: docs/alerts.md#turbinewatchnotscraped
  - uid: TurbinewatchBrokerLost
    title: TurbinewatchBrokerLost
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: avg_over_time(turbinewatch_mqtt_connected[4m]) < 0.5
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 1m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
    annotations:
      summary: The daemon at {{ $labels.instance }} has lost a broker
      description: That broker's assets are not watched, unless a replica has them. The daemon's log gives
        the cause.
      runbook: docs/alerts.md#turbinewatchbrokerlost
  - uid: TurbinewatchNoAssets
    title: TurbinewatchNoAssets
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: up{job="turbinewatch"} == 1 unless on (instance) turbinewatch_alarm
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 15m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: critical
    annotations:
      summary: The daemon at {{ $labels.instance }} knows no asset
      description: It runs, but has never scored a sample. Check its topic.
      runbook: docs/alerts.md#turbinewatchnoassets
  - uid: TurbinewatchMessagesRejected
    title: TurbinewatchMessagesRejected
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: |
          increase(
            turbinewatch_messages_rejected_total{reason!~"retained|empty|unused|late_or_repeated"}[15m]
          ) > 0
          # While an asset sends nothing else, these are left to its TurbinewatchNoData.
          unless on (instance, reason) (
            turbinewatch_messages_rejected_total{reason=~"not_json|not_an_object|no_sensors|bad_timestamp"}
            and on (instance) last_over_time(turbinewatch_state_reason{reason="unusable"}[5m])
          )
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 20m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
    annotations:
      summary: 'The daemon at {{ $labels.instance }} keeps rejecting messages: {{ $labels.reason }}'
      description: These messages are not scored. The daemon's log names a sender.
      runbook: docs/alerts.md#turbinewatchmessagesrejected
  - uid: TurbinewatchQosZero
    title: TurbinewatchQosZero
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: last_over_time(turbinewatch_source_qos[5m]) == 0
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 5m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
    annotations:
      summary: The broker {{ $labels.broker }} grants only QoS 0 on {{ $labels.topic }}
      description: Whatever is published while the daemon at {{ $labels.instance }} is away is lost.
      runbook: docs/alerts.md#turbinewatchqoszero
  - uid: TurbinewatchReloadFailed
    title: TurbinewatchReloadFailed
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: turbinewatch_reload_successful == 0
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 5m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
    annotations:
      summary: The daemon at {{ $labels.instance }} refused a new model or config
      description: The old one is still running, but the next restart may fail.
      runbook: docs/alerts.md#turbinewatchreloadfailed
  - uid: TurbinewatchAlarmLogUnwritable
    title: TurbinewatchAlarmLogUnwritable
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: turbinewatch_alarm_log_writable == 0
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 2m
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
    annotations:
      summary: The daemon at {{ $labels.instance }} cannot write its alarm log
      description: Alarms are still raised, but the log does not take them. Mend the disk before any restart.
      runbook: docs/alerts.md#turbinewatchalarmlogunwritable
  - uid: TurbinewatchRestarting
    title: TurbinewatchRestarting
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: changes(process_start_time_seconds{job="turbinewatch"}[30m]) > 3
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      severity: warning
    annotations:
      summary: The daemon at {{ $labels.instance }} keeps restarting
      description: It has started more than three times in half an hour.
      runbook: docs/alerts.md#turbinewatchrestarting
- orgId: 1
  name: turbinewatch-prometheus
  folder: turbinewatch
  interval: 30s
  rules:
  - uid: TurbinewatchPrometheusDown
    title: TurbinewatchPrometheusDown
    condition: firing
    data:
    - refId: alert
      datasourceUid: turbinewatch-prometheus
      model:
        refId: alert
        expr: absent(vector(1))
        instant: true
        range: false
      relativeTimeRange:
        from: 600
        to: 0
    - refId: firing
      datasourceUid: __expr__
      model:
        refId: firing
        type: math
        expression: is_number($alert)
    for: 2m
    noDataState: OK
    execErrState: Alerting
    labels:
      severity: critical
    annotations:
      summary: Grafana cannot query Prometheus
      description: No alert is raised or resolved until it can.
      runbook: docs/grafana.md#turbinewatchprometheusdown
