# A trial: a Kafka without a login, and published fact-checks as evidence.
images:
  workers: { repository: registry.example.org/factstream-workers }
  triton: { repository: registry.example.org/factstream-triton }
follow:
  url: wss://jetstream.example.org
settings:
  kafka_servers: my-cluster-kafka-bootstrap.kafka.svc:9092
volume:
  storageClass: shared-files
evidenceSync:
  public: true
