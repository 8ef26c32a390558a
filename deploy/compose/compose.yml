# The whole stack on simulated data. From the root of a source checkout:
#   GRAFANA_PASSWORD=... docker compose -f deploy/compose/compose.yml up --build

x-turbinewatch: &turbinewatch
  build:
    context: ../..
    dockerfile: deploy/compose/Dockerfile
  init: true
  volumes:
    - model:/model

services:
  # The others share this container's network. They find each other on 127.0.0.1, as on one host,
  # so the files beside this folder work unchanged. The broker is not published.
  network:
    image: busybox:1.37
    command: sleep 2147483647
    init: true
    ports:
      - 127.0.0.1:3000:3000
      - 127.0.0.1:9090:9090
      - 127.0.0.1:9093:9093
      - 127.0.0.1:9740:9740

  broker:
    image: eclipse-mosquitto:2.0.22
    network_mode: service:network
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro

  # Made at each start, so that the model has seen the season and the assets of the live stream.
  history:
    <<: *turbinewatch
    network_mode: none
    command: simulate --output /model/history.parquet --assets 3 --days 60

  # The simulator runs 720 times too fast, and so would the default's false alarms.
  train:
    <<: *turbinewatch
    network_mode: none
    command: train /model/history.parquet --output /model/model.onnx --false-alarms 0.01
    depends_on:
      history: {condition: service_completed_successfully}

  daemon:
    <<: *turbinewatch
    network_mode: service:network
    command: >-
      run --model /model/model.onnx --broker mqtt://127.0.0.1:1883
      --listen 0.0.0.0:9740 --state-dir /state --config /etc/turbinewatch.toml
    volumes:
      - model:/model
      - ./turbinewatch.toml:/etc/turbinewatch.toml:ro
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9740/readyz')"]
      interval: 5s
      start_period: 60s
    depends_on:
      broker: {condition: service_started}
      train: {condition: service_completed_successfully}

  # Fifteen days in thirty minutes, in other weather than the history's. A fault every five minutes.
  simulator:
    <<: *turbinewatch
    network_mode: service:network
    command: >-
      simulate --broker mqtt://127.0.0.1:1883 --assets 3 --days 15 --speed 720 --seed 1 --no-stops
      --fault bearing_wear --fault combustor_cold_spot --fault compressor_fouling
      --fault sensor_drift --fault frozen_sensor
    depends_on:
      daemon: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: service:network
    volumes:
      - ../prometheus:/etc/prometheus:ro
    depends_on:
      daemon: {condition: service_healthy}

  alertmanager:
    image: prom/alertmanager:v0.28.1
    network_mode: service:network
    command: >-
      --config.file=/etc/alertmanager/alertmanager.yml --storage.path=/alertmanager
      --cluster.listen-address=
    volumes:
      - ../alertmanager:/etc/alertmanager:ro

  grafana:
    image: grafana/grafana:12.4.11
    network_mode: service:network
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the user admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/turbinewatch/deploy/grafana/dashboards/turbinewatch-fleet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/turbinewatch/deploy/grafana/dashboards:ro
    depends_on:
      - prometheus

volumes:
  model:
