# SCRAM over TLS, your own topic of posts, a language model, a webhook, scaling and monitoring.
images:
  workers: { repository: registry.example.org/factstream-workers }
  triton: { repository: registry.example.org/factstream-triton }
  pullSecrets: [{ name: registry }]
settings:
  kafka_servers: kafka-1.example.org:9093,kafka-2.example.org:9093
  kafka_sasl_mechanism: SCRAM-SHA-512
  kafka_user: factstream
  posts_topic: platform.posts
  start_from: newest
  partitions: 24
  endpoint_url: http://vllm.models.svc:8000/v1
  endpoint_model: your-model
  max_calls_per_hour: 80000
  claimreview_feeds: [https://checks.example.org/claimreview.json]
secrets:
  kafka_password: { name: factstream-kafka, key: password }
  kafka_ca_file: { name: kafka-ca, key: ca.crt }
  endpoint_key: { name: factstream, key: endpoint-key }
  webhook_url: { name: factstream, key: webhook-url }
  webhook_secret: { name: factstream, key: webhook-secret }
volume:
  storageClass: shared-files
triton:
  replicas: 4
screen:
  replicas: 4
verify:
  replicas: 2
queue:
  replicas: 2
keda:
  enabled: true
monitoring:
  enabled: true
  labels: { release: kube-prometheus-stack }
  dashboards: true
networkPolicy:
  metricsFrom:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }
