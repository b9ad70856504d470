services:
  ksim:
    build: &ksim
      context: ../..
      dockerfile: recipes/docker/Dockerfile
    command:
      - serve
      - --topic=orders
      - --control=0.0.0.0:9091
      - --listen=host://0.0.0.0:9092
      - --listen=docker://0.0.0.0:19092
      - --advertise=docker://ksim
    environment:
      KSIM_CONTROL_SECRET: ${KSIM_CONTROL_SECRET:?set it to random letters and digits}
    ports:
      # On loopback only, as the brokers ask for no login.
      - 127.0.0.1:9091-9094:9091-9094

  # Your own service goes here. This one fails the cluster, and ends.
  app:
    build: *ksim
    command: [ctl, kill, "leader:orders/0"]
    environment:
      KAFKA_BOOTSTRAP_SERVERS: ksim:19092,ksim:19093,ksim:19094
      KSIM_CONTROL: http://ksim:9091/${KSIM_CONTROL_SECRET}
    depends_on:
      ksim:
        condition: service_healthy
