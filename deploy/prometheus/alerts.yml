# docs/alerts.md has each alert's runbook entry.
groups:
  # These drop `instance`, so that replicas of the daemon raise each alert once.
  - name: turbinewatch-assets
    rules:
      - alert: TurbinewatchAlarm
        # The sensors are not labels: the alert would resolve and fire again when they changed.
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
        labels:
          severity: critical
        annotations:
          summary: "Alarm on {{ $labels.asset }}"
          description: |-
            {{- $asset := printf "{asset=%q}" $labels.asset -}}
            {{- $shares := printf "turbinewatch_sensor_contribution_ratio%s and on (instance, asset) turbinewatch_alarm%s == 1" $asset $asset -}}
            {{- $blamed := printf "turbinewatch_open_alarm{asset=%q, sensor!=''}" $labels.asset -}}
            {{- range $rank, $top := printf "sort_desc(max by (sensor) (%s) or 2 * max by (sensor) (%s))" $shares $blamed | query -}}
              {{- $sensor := printf "{asset=%q, sensor=%q}" $labels.asset $top.Labels.sensor -}}
              {{- if $rank }}; {{ end }}{{ $top.Labels.sensor }}
              {{- if eq $top.Value 2.0 }}, which cannot be judged now{{ end -}}
              {{- range printf "max(turbinewatch_sensor_value%s)" $sensor | query }} reads {{ printf "%.5g" .Value }}{{ end -}}
              {{- range printf "max(turbinewatch_sensor_expected%s)" $sensor | query }}, expected {{ printf "%.5g" .Value }}{{ end -}}
            {{- else -}}
              {{- range printf "max(turbinewatch_open_alarm{asset=%q, sensor=''})" $labels.asset | query -}}
                The whole machine has moved, and no single sensor accounts for it
              {{- else -}}
                The alarm is over, or the asset cannot be judged now. `turbinewatch alarms` names its sensors
              {{- end -}}
            {{- end -}}
            {{- range printf "topk(1, turbinewatch_likely_fault_ratio%s)" $asset | query }}. Likely fault: {{ .Labels.fault }}{{ end }}.
          runbook: docs/alerts.md#turbinewatchalarm

      - alert: TurbinewatchNoData
        # A lost broker's assets drop out of the second part before `for` has run, so it pages only
        # as TurbinewatchBrokerLost. A short break in the connection does not resolve this alert.
        expr: |
          min by (asset) (last_over_time(turbinewatch_state{state="no_data"}[5m])) == 1
          and on (asset) (
            last_over_time(turbinewatch_state{state="no_data"}[5m])
            and on (instance) max_over_time(turbinewatch_mqtt_connected[5m]) == 1
            # Its own broker is there, though another is lost. One never heard may be on either.
            or last_over_time(turbinewatch_state_reason{reason=~"silent|died|unusable"}[5m])
          )
          unless on (asset) last_over_time(turbinewatch_overdue[5m]) == 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "No data from {{ $labels.asset }}"
          description: |-
            The broker is reachable, but no usable sample arrives. The asset is not watched.
            {{- range printf "topk(1, sum_over_time(turbinewatch_state_reason{asset=%q, reason=~'never_heard|silent|source_lost|died|unusable'}[5m]))" $labels.asset | query }} Reason: {{ .Labels.reason }}.{{ end }}
          runbook: docs/alerts.md#turbinewatchnodata

      - alert: TurbinewatchDegraded
        # Shares of time, here and below, so that one good moment does not restart the wait.
        expr: |
          max by (asset) (avg_over_time(turbinewatch_state{state="degraded"}[30m])) > 0.5
          unless on (asset) sum by (instance, asset) (
            avg_over_time(turbinewatch_state{state!~"degraded|behind|no_data"}[30m])
          ) > 0.5
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Too few good sensors to judge {{ $labels.asset }}"
          description: |-
            Samples arrive, but too many readings are missing, frozen or bad. The asset is not watched.
            {{- range printf "topk(1, sum_over_time(turbinewatch_state_reason{asset=%q, reason=~'sensors_lost|repeating'}[30m]))" $labels.asset | query }} Reason: {{ .Labels.reason }}.{{ end }}
          runbook: docs/alerts.md#turbinewatchdegraded

      - alert: TurbinewatchBehind
        expr: |
          max by (asset) (avg_over_time(turbinewatch_state{state="behind"}[30m])) > 0.5
          unless on (asset) sum by (instance, asset) (
            avg_over_time(turbinewatch_state{state!~"behind|no_data"}[30m])
          ) > 0.5
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Only old samples from {{ $labels.asset }}"
          description: "They are judged, but the machine's present state is not known. Reason: old_samples."
          runbook: docs/alerts.md#turbinewatchbehind

      - alert: TurbinewatchLongStop
        expr: |
          min by (asset) (avg_over_time(turbinewatch_overdue[30m])) > 0.5
          and on (asset) sum by (instance, asset) (
            avg_over_time(turbinewatch_state{state=~"off|settling"}[30m])
          ) > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.asset }} has been off or settling for unusually long"
          description: |-
            It is not judged until it runs steadily.
            {{- range printf "topk(1, sum_over_time(turbinewatch_state_reason{asset=%q, reason=~'stopped|standing_idle|started'}[30m]))" $labels.asset | query }} Reason: {{ .Labels.reason }}.{{ end }}
          runbook: docs/alerts.md#turbinewatchlongstop

      - alert: TurbinewatchUnwatched
        # `for` outlasts the change from one lasting state to another, and the recovery from one.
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
        for: 30m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.asset }} is not watched most of the time"
          description: |-
            Its state keeps changing, so that no single cause lasts.
            {{- range printf "topk(1, sum_over_time(turbinewatch_state_reason{asset=%q, reason!~'deviation|unfamiliar_input'}[30m]))" $labels.asset | query }} Reason: {{ .Labels.reason }}.{{ end }}
          runbook: docs/alerts.md#turbinewatchunwatched

      - alert: TurbinewatchSensorFault
        # Many instruments read nothing while their machine is stopped, and a blind asset has an
        # alert of its own.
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
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Sensor {{ $labels.sensor }} on {{ $labels.asset }} is faulty"
          description: |-
            The model is working without this sensor.
            {{- range printf "topk(1, turbinewatch_sensor_fault{asset=%q, sensor=%q})" $labels.asset $labels.sensor | query }} Reason: {{ .Labels.reason }}.{{ end }}
          runbook: docs/alerts.md#turbinewatchsensorfault

  # A day of samples is too much to read at every scrape.
  - name: turbinewatch-models
    interval: 2m
    rules:
      - alert: TurbinewatchUnfamiliar
        expr: max by (asset) (avg_over_time(turbinewatch_state{state="unfamiliar"}[1d])) > 0.5
        # A new asset's first hours are not most of a day.
        for: 12h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.asset }} runs in conditions that its model has not seen"
          description: |-
            Train on history that covers them.
            {{- range printf "topk(1, sum_over_time(turbinewatch_unfamiliar_input{asset=%q}[1d]))" $labels.asset | query }} Unfamiliar input: {{ .Labels.sensor }}.{{ end }}
          runbook: docs/alerts.md#turbinewatchunfamiliar

  - name: turbinewatch-daemons
    rules:
      - alert: TurbinewatchDaemonDown
        expr: avg_over_time(up{job="turbinewatch"}[4m]) < 0.5
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The daemon at {{ $labels.instance }} does not answer"
          description: Its assets are not watched, unless a replica has them.
          runbook: docs/alerts.md#turbinewatchdaemondown

      - alert: TurbinewatchNotScraped
        expr: absent(up{job="turbinewatch"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: Prometheus scrapes no turbinewatch daemon
          description: The job named turbinewatch is missing or has no target. No asset is watched.
          runbook: docs/alerts.md#turbinewatchnotscraped

      - alert: TurbinewatchBrokerLost
        expr: avg_over_time(turbinewatch_mqtt_connected[4m]) < 0.5
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The daemon at {{ $labels.instance }} has lost a broker"
          description: That broker's assets are not watched, unless a replica has them. The daemon's log gives the cause.
          runbook: docs/alerts.md#turbinewatchbrokerlost

      - alert: TurbinewatchNoAssets
        expr: up{job="turbinewatch"} == 1 unless on (instance) turbinewatch_alarm
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "The daemon at {{ $labels.instance }} knows no asset"
          description: It runs, but has never scored a sample. Check its topic.
          runbook: docs/alerts.md#turbinewatchnoassets

      - alert: TurbinewatchMessagesRejected
        # The reasons left out occur in healthy operation. `for` outlasts one stray message.
        expr: |
          increase(
            turbinewatch_messages_rejected_total{reason!~"retained|empty|unused|late_or_repeated"}[15m]
          ) > 0
          # While an asset sends nothing else, these are left to its TurbinewatchNoData.
          unless on (instance, reason) (
            turbinewatch_messages_rejected_total{reason=~"not_json|not_an_object|no_sensors|bad_timestamp"}
            and on (instance) last_over_time(turbinewatch_state_reason{reason="unusable"}[5m])
          )
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "The daemon at {{ $labels.instance }} keeps rejecting messages: {{ $labels.reason }}"
          description: These messages are not scored. The daemon's log names a sender.
          runbook: docs/alerts.md#turbinewatchmessagesrejected

      - alert: TurbinewatchQosZero
        expr: last_over_time(turbinewatch_source_qos[5m]) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The broker {{ $labels.broker }} grants only QoS 0 on {{ $labels.topic }}"
          description: "Whatever is published while the daemon at {{ $labels.instance }} is away is lost."
          runbook: docs/alerts.md#turbinewatchqoszero

      - alert: TurbinewatchReloadFailed
        expr: turbinewatch_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The daemon at {{ $labels.instance }} refused a new model or config"
          description: The old one is still running, but the next restart may fail.
          runbook: docs/alerts.md#turbinewatchreloadfailed

      - alert: TurbinewatchAlarmLogUnwritable
        expr: turbinewatch_alarm_log_writable == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The daemon at {{ $labels.instance }} cannot write its alarm log"
          description: Alarms are still raised, but the log does not take them. Mend the disk before any restart.
          runbook: docs/alerts.md#turbinewatchalarmlogunwritable

      - alert: TurbinewatchRestarting
        # A daemon that comes back within seconds answers almost every scrape.
        expr: changes(process_start_time_seconds{job="turbinewatch"}[30m]) > 3
        labels:
          severity: warning
        annotations:
          summary: "The daemon at {{ $labels.instance }} keeps restarting"
          description: It has started more than three times in half an hour.
          runbook: docs/alerts.md#turbinewatchrestarting

      - alert: TurbinewatchHeartbeat
        expr: vector(1)
        labels:
          severity: none
        annotations:
          summary: Prometheus and Alertmanager are working
          description: This alert always fires. Have an outside service page when it stops arriving.
          runbook: docs/alerts.md#turbinewatchheartbeat
