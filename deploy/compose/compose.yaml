# Prefect, a Dask cluster and S3 on one machine, running study.toml every night. In this folder:
#
#     export GDM_PASSWORD=a-password-of-yours
#     docker compose up --build
#
# Prefect's UI is at http://127.0.0.1:4200 (password gdm:$GDM_PASSWORD). S3 is at
# http://127.0.0.1:8333 (access key gdm, secret key $GDM_PASSWORD). No other port is published.
name: gdm

x-image: &image
  image: gdm
  pull_policy: never
  init: true

x-environment: &environment
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: gdm
  AWS_SECRET_ACCESS_KEY: ${GDM_PASSWORD:?choose a password}
  DASK_CONFIG: /study/dask.yaml

x-dask: &dask
  <<: *image
  environment: *environment
  volumes: ["keys:/keys:ro", ".:/study:ro"]
  restart: unless-stopped

services:
  keys:
    <<: *image
    build:
      context: ../..
      dockerfile: deploy/Containerfile
    volumes: ["keys:/keys"]
    working_dir: /keys
    command:
      - sh
      - -c
      - >-
        test -f key.pem || openssl req -x509 -newkey rsa:2048 -noenc -days 3650 -subj /CN=gdm
        -keyout key.pem -out cert.pem

  scheduler:
    <<: *dask
    command: dask scheduler --protocol tls --no-dashboard --dashboard-address 127.0.0.1:0
    depends_on:
      keys: { condition: service_completed_successfully }

  worker:
    <<: *dask
    command: >-
      dask worker tls://scheduler:8786 --nthreads 1 --no-dashboard --dashboard-address 127.0.0.1:0
    deploy:
      replicas: 2
    depends_on: [scheduler]

  s3:
    image: chrislusf/seaweedfs:4.18
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
      -master.volumeSizeLimitMB=1024 -volume.max=0 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *environment
    volumes: ["objects:/data"]
    ports: ["127.0.0.1:8333:8333"]
    restart: unless-stopped
    healthcheck: # Also creates the bucket.
      test: >-
        printf 's3.bucket.create -name gdm\ns3.bucket.list\n'
        | weed shell -master=127.0.0.1:9333 | grep -q 'gdm.*size'
      interval: 30s

  prefect:
    <<: *image
    command: prefect server start --host 0.0.0.0 --analytics-off
    environment:
      PREFECT_HOME: /state
      PREFECT_SERVER_API_AUTH_STRING: gdm:${GDM_PASSWORD}
      PREFECT_UI_API_URL: /api
      PREFECT_UI_STATIC_DIRECTORY: /tmp/ui
    volumes: ["history:/state"]
    ports: ["127.0.0.1:4200:4200"]
    restart: unless-stopped
    depends_on:
      keys: { condition: service_completed_successfully }
    healthcheck:
      test: python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"
      interval: 10s
      start_period: 2m

  schedule:
    <<: *dask
    command: ["gdm", "schedule", "/study/study.toml", "--cron", "${GDM_CRON:-0 2 * * *}"]
    environment:
      <<: *environment
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: gdm:${GDM_PASSWORD}
    depends_on:
      prefect: { condition: service_healthy }
      s3: { condition: service_healthy }
      worker: { condition: service_started }

volumes:
  keys:
  objects:
  history:
