route:
  receiver: page
  # One message for each kind of trouble, however many assets or daemons have it.
  group_by: [alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    # Each machine's alarm is an incident of its own: acknowledging one must not hide the next.
    - matchers: ['alertname="TurbinewatchAlarm"']
      group_by: [alertname, asset]
      group_wait: 10s
    - matchers: ['alertname="TurbinewatchHeartbeat"']
      receiver: heartbeat
      group_interval: 1m
      repeat_interval: 1m
    - matchers: ['severity="warning"']
      receiver: ticket
      repeat_interval: 24h

# A cause hides its own symptoms, on the same asset or daemon only. Nothing hides an alarm.
inhibit_rules:
  - source_matchers: ['alertname="TurbinewatchUnwatched"']
    target_matchers: ['alertname=~"Turbinewatch(NoData|Degraded|Behind|LongStop)"']
    equal: [asset]
  - source_matchers: ['alertname=~"Turbinewatch(NoData|Degraded|Unwatched)"']
    target_matchers: ['alertname="TurbinewatchSensorFault"']
    equal: [asset]
  - source_matchers: ['alertname="TurbinewatchDaemonDown"']
    target_matchers: ['alertname=~"Turbinewatch(BrokerLost|MessagesRejected|Restarting)"']
    equal: [instance]
  - source_matchers: ['alertname="TurbinewatchBrokerLost"']
    target_matchers: ['alertname="TurbinewatchNoAssets"']
    equal: [instance]

# The addresses are placeholders: nobody is told anything until you put in your own.
receivers:
  - name: page
    webhook_configs:
      - url: http://127.0.0.1:5001/page
  - name: ticket
    webhook_configs:
      - url: http://127.0.0.1:5001/ticket
  # Add a service that raises an alarm when it is no longer called.
  - name: heartbeat
