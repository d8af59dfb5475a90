# The whole pipeline on made-up orders, for trying accrue out: docker compose up --build --wait
# The logins here are public, so ports are published on loopback only. See docs/operations.md.
name: accrue

x-s3-login: &s3-login
  AWS_ACCESS_KEY_ID: example
  AWS_SECRET_ACCESS_KEY: example-not-a-secret

x-s3-client: &s3-client
  <<: *s3-login
  AWS_ENDPOINT_URL_S3: http://s3:8333
  AWS_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-patience: &patience
  interval: 10s
  timeout: 20s
  start_period: 5m

x-accrue: &accrue
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]

x-hive: &hive
  build: {context: deploy/compose, dockerfile: hive.Dockerfile}
  restart: unless-stopped

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # Retention goes by the records' timestamps, and the history is weeks old when it is sent.
      KAFKA_LOG_RETENTION_HOURS: 1440
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *patience
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -dir=/data
      - -ip=s3
      - -ip.bind=0.0.0.0
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -volume.max=32
      - -s3
      - -s3.port.iceberg=0
    environment: *s3-login
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]
    healthcheck:
      <<: *patience
      # Makes the bucket if it is missing, and passes once it is there.
      test:
        - CMD-SHELL
        - >-
          wget -q -Y off -O /dev/null http://127.0.0.1:8333/healthz &&
          { echo s3.bucket.list | weed shell -master=s3:9333 | grep -qw warehouse ||
          { echo s3.bucket.create -name warehouse | weed shell -master=s3:9333; false; }; }

  # Its Derby database goes with the container. accrue registers the table again when it starts.
  metastore:
    <<: *hive
    environment:
      <<: *s3-client
      SERVICE_NAME: metastore
    ports: ["127.0.0.1:9083:9083"]
    depends_on:
      s3: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9083"]

  hive:
    <<: *hive
    environment:
      <<: *s3-client
      SERVICE_NAME: hiveserver2
      SERVICE_OPTS: -Dhive.metastore.uris=thrift://metastore:9083
      IS_RESUME: "true" # the schema is the metastore's business
      HIVESERVER2_PID_DIR: /dev/shm # a pid file that outlived a stop would prevent the next start
    ports: ["127.0.0.1:10000:10000"]
    depends_on:
      metastore: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/10000"]

  generator:
    <<: *accrue
    command: [generate, --live, --orders=210000, --days=21, "--brokers=kafka:19092", --out=/var/lib/accrue/shop]
    volumes: ["shop:/var/lib/accrue"]
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, test, -e, /var/lib/accrue/shop/live]

  accrue:
    <<: *accrue
    environment:
      <<: *s3-client
      KAFKA_BROKERS: kafka:19092
      METASTORE_URI: thrift://metastore:9083
      SHOP_DIR: /generated/shop
      STATE_DIR: /var/lib/accrue/state
      LISTEN: 0.0.0.0:8080
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./deploy/compose:/etc/accrue:ro
      - shop:/generated:ro
      - state:/var/lib/accrue
    stop_grace_period: 2m
    depends_on:
      generator: {condition: service_healthy}
      metastore: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - ./deploy/compose/token:/etc/accrue/token:ro
      - prometheus:/prometheus
    depends_on:
      accrue: {condition: service_started}
    healthcheck:
      <<: *patience
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/accrue.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

networks:
  # The default name has an underscore, which Hive refuses in the metastore's full host name.
  default: {name: accrue}

volumes:
  kafka:
  s3:
  shop:
  state:
  prometheus:
