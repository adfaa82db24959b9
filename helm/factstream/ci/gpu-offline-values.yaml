# OpenShift, Triton on a GPU, a client certificate for Kafka, a private CA, and no way to the model hub.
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
serviceAccountName: factstream
podLabels: { team: trust-and-safety }
podSecurityContext: { runAsUser: null, runAsGroup: null, fsGroup: null }
extraVolumes: [{ name: ca, configMap: { name: trusted-ca } }]
extraVolumeMounts: [{ name: ca, mountPath: /etc/ca, readOnly: true }]
# It replaces the usual CAs, so the bundle must hold any public ones that you need.
env: [{ name: SSL_CERT_FILE, value: /etc/ca/ca-bundle.crt }]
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
