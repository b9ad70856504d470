# As people write it for apache/kafka, but for the image. So are the two beside it, for Bitnami's and Confluent's.
services:
  kafka:
    image: ksim
    ports: ["29092:9092"]
    volumes: ["data:/tmp/kraft-combined-logs"]
    environment:
      CLUSTER_ID: a3NpbS1pbWFnZS10ZXN0cw
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: OUTSIDE://0.0.0.0:9092,CONTROLLER://:9093,INSIDE://kafka:9094
      KAFKA_ADVERTISED_LISTENERS: OUTSIDE://localhost:29092,INSIDE://kafka:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,OUTSIDE:PLAINTEXT,INSIDE:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /tmp/kraft-combined-logs
      KAFKA_HEAP_OPTS: -Xmx512m
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server localhost:9092 > /dev/null 2>&1 || exit 1
volumes:
  data:
