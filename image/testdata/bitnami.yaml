services:
  kafka:
    image: ksim
    ports: ["9094:9094"]
    volumes: ["data:/bitnami"]
    environment:
      - KAFKA_CFG_NODE_ID=0
      - KAFKA_CFG_PROCESS_ROLES=controller,broker
      - KAFKA_CFG_CONTROLLER_QUORUM_VOTERS=0@kafka:9093
      - KAFKA_CFG_CONTROLLER_LISTENER_NAMES=CONTROLLER
      - KAFKA_CFG_LISTENERS=PLAINTEXT://:9092,CONTROLLER://:9093,EXTERNAL://:9094
      - KAFKA_CFG_ADVERTISED_LISTENERS=PLAINTEXT://:9092,EXTERNAL://localhost:9094
      - KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,EXTERNAL:SASL_PLAINTEXT
      - KAFKA_CLIENT_USERS=ann
      - KAFKA_CLIENT_PASSWORDS=secret
      - ALLOW_PLAINTEXT_LISTENER=yes
    healthcheck:
      test: [CMD, kafka-topics.sh, --bootstrap-server=localhost:9092, --list]
volumes:
  data:
