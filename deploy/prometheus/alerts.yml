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
            # If no daemon reports the asset any more, the last word of one that is down stands.
            or max by (asset) (
              last_over_time(turbinewatch_alarm[1d]) and on (instance) up{job="turbinewatch"} == 0
            )
          ) > 0
        labels:
          severity: critical
        annotations:
          summary: "Alarm on {{ $labels.asset }}"
          description: |-
            {{- $asset := printf "{asset=%q}" $labels.asset -}}
            {{- $shares := printf "turbinewatch_sensor_contribution_ratio%s and on (instance, asset) turbinewatch_alarm%s == 1" $asset $asset -}}
            {{- range $rank, $top := printf "sort_desc(max by (sensor) (%s))" $shares | query -}}
              {{- $sensor := printf "{asset=%q, sensor=%q}" $labels.asset $top.Labels.sensor -}}
              {{- if $rank }}; {{ end }}{{ $top.Labels.sensor }}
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
        # A lost broker drops out of the second half before `for` has run, so it pages only as
        # TurbinewatchBrokerLost. A short break in the connection does not resolve this alert.
        expr: |
          min by (asset) (last_over_time(turbinewatch_state{state="no_data"}[5m])) == 1
          and on (asset) (
            last_over_time(turbinewatch_state{state="no_data"}[5m])
            and on (instance) max_over_time(turbinewatch_mqtt_connected[5m]) == 1
          )
        # Keep this above the slowest asset's interval: a new daemon has heard from nobody yet.
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "No data from {{ $labels.asset }}"
          description: The broker is reachable, but no usable sample arrives. The asset is not watched.
          runbook: docs/alerts.md#turbinewatchnodata

      - alert: TurbinewatchDegraded
        # Shares of time, here and below, so that one good moment does not restart the wait.
        expr: |
          max by (asset) (avg_over_time(turbinewatch_state{state="degraded"}[30m])) > 0.5
          unless on (asset) sum by (instance, asset) (
            avg_over_time(turbinewatch_state{state!~"degraded|no_data"}[30m])
          ) > 0.5
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Too few good sensors to judge {{ $labels.asset }}"
          description: Samples arrive, but too many readings are missing, frozen or bad. The asset is not watched.
          runbook: docs/alerts.md#turbinewatchdegraded

      - alert: TurbinewatchSensorFault
        # Many instruments read nothing while their machine is stopped.
        expr: |
          max by (asset, sensor) (
            sum by (instance, asset, sensor) (sum_over_time(turbinewatch_sensor_fault[30m]))
            / on (instance, asset) group_left ()
            sum by (instance, asset) (count_over_time(turbinewatch_alarm[30m]))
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
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "The daemon at {{ $labels.instance }} keeps rejecting messages: {{ $labels.reason }}"
          description: These messages are not scored. The daemon's log names a sender.
          runbook: docs/alerts.md#turbinewatchmessagesrejected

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
          description: Alarms are still raised, but they are not on disk. Free space before any restart.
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
