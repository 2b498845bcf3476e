image: {repository: example.invalid/lagscope}
kafka:
  servers: kafka:9092
