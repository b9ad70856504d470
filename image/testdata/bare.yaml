services:
  kafka:
    image: ksim
    ports: ["9092:9092"]
