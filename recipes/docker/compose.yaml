services:
  kafka:
    image: ksim
    command: [--brokers=3, --topic=orders, "--control=0.0.0.0:9091"]
    environment:
      # Each listener takes three ports from these on, one for each broker.
      KAFKA_LISTENERS: HOST://:9092,DOCKER://:19092
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,DOCKER://kafka:19092
      KSIM_CONTROL_SECRET: ${KSIM_CONTROL_SECRET:?set it to random letters and digits}
    ports:
      # On loopback only, as the brokers ask for no login.
      - 127.0.0.1:9091-9094:9091-9094
    volumes:
      - data:/var/lib/kafka/data

  # Your own service goes here. This one fails the cluster, and ends.
  app:
    image: ksim
    command: [ksim, ctl, kill, "leader:orders/0"]
    environment:
      KAFKA_BOOTSTRAP_SERVERS: kafka:19092,kafka:19093,kafka:19094
      KSIM_CONTROL: http://kafka:9091/${KSIM_CONTROL_SECRET}
    depends_on:
      kafka:
        condition: service_healthy

volumes:
  data:
