# Triton on a GPU, a client certificate for Kafka, and no way to the model hub.
images:
  workers: { repository: registry.example.org/factstream-workers }
  triton: { repository: registry.example.org/factstream-triton }
settings:
  kafka_servers: kafka.example.org:9094
secrets:
  kafka_ca_file: { name: factstream-tls, key: ca.crt }
  kafka_certificate_file: { name: factstream-tls, key: tls.crt }
  kafka_key_file: { name: factstream-tls, key: tls.key }
offline: true
volume:
  existingClaim: factstream-files
triton:
  gpus: 1
  halfEngine: true
  resources:
    requests: { memory: 6Gi }
    limits: { memory: 10Gi }
  tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
  scaling: { maxReplicas: 2, lag: 10000 }
keda:
  enabled: true
