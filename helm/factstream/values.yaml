# docs/deploying.md explains these, and ci/ has whole examples.

images:
  # Build both from deploy/ and push them to your registry. An empty tag is the chart's appVersion.
  workers: { repository: factstream-workers, tag: "" }
  triton: { repository: factstream-triton, tag: "" }
  pullPolicy: IfNotPresent
  # Such as [{name: my-registry}].
  pullSecrets: []

# Any of factstream's settings, named as in a TOML file. One that is left empty is unset.
# Passwords, keys, webhook_url, database_url and any URL that shows a credential are refused here:
# they go under `secrets`.
settings:
  # KEDA connects from its own namespace, so give a full name.
  kafka_servers: kafka.kafka.svc:9092
  # The start of each topic's and group's name.
  topic_prefix: factstream
  # Of the topics that are created. It is the most workers of one kind that can be busy.
  partitions: 12

# Settings that come from your Secrets. One that ends in _file is mounted, and the setting gets its path.
# Triton is given none of them.
#   kafka_password: { name: my-kafka-user, key: password }
#   kafka_ca_file: { name: my-kafka-ca, key: ca.crt }
secrets:
  # Required. The address of your PostgreSQL, as postgresql://user:password@host:5432/name.
  database_url: { name: factstream-database, key: url }

# True if the pods cannot reach the model hub. Fill the volume's cache yourself: see docs/deploying.md.
offline: false

# More variables for every pod, such as HF_ENDPOINT for a mirror of the model hub.
env: []

# These go to every pod too. Pods get no API token, whatever their account.
serviceAccountName: ""
podLabels: {}
# OpenShift picks the ids itself: set the three that are 10001 to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
# Such as a private CA's certificate: see ci/gpu-offline-values.yaml.
extraVolumes: []
extraVolumeMounts: []

# The volume that pods share: published models and evidence, downloads and built engines.
# It must support file locks between nodes, and the pods' user must be able to write to it.
volume:
  # A claim of your own, in place of the rest.
  existingClaim: ""
  # Empty is the cluster's default, which is seldom ReadWriteMany.
  storageClass: ""
  # ReadWriteOnce will do if every pod is on one node.
  accessMode: ReadWriteMany
  size: 30Gi

# Each part below also takes nodeSelector, tolerations, affinity and podAnnotations.

triton:
  replicas: 1
  # 1 runs the torch engine on a GPU, which has not been tried. 0 runs the int8 engine on the CPU.
  gpus: 0
  # With a GPU: the quicker `half` engine, as four processes, so give it more memory. It is untried too.
  halfEngine: false
  # /dev/shm carries each batch's images to the model's process. What it holds counts as memory.
  sharedMemory: 1Gi
  resources:
    requests: { cpu: "4", memory: 2Gi }
    # The int8 engine starts a thread for each core of the limit.
    limits: { cpu: "4", memory: 4Gi }
  # With keda.enabled: a replica for each `lag` posts that wait, from `replicas` up to `maxReplicas`.
  scaling: { maxReplicas: 8, lag: 1000 }

screen:
  replicas: 1
  resources:
    # It matches text and photos, and reads the words in images.
    requests: { cpu: "2", memory: 1536Mi }
    limits: { memory: 3Gi }
  # Likewise. KEDA stops at the number of partitions.
  scaling: { maxReplicas: 8, lag: 1000 }

verify:
  replicas: 1
  # For the local reasoner and captions. With an endpoint, less will do.
  resources:
    requests: { cpu: "2", memory: 6Gi }
    limits: { memory: 9Gi }
  # Likewise, by escalations that wait.
  scaling: { maxReplicas: 8, lag: 100 }

queue:
  # Up to one for each partition.
  replicas: 1
  resources:
    requests: { cpu: 250m, memory: 320Mi }
    limits: { memory: 1Gi }

# It finds the claims that are spreading. It idles if settings.trends_per_day is 0.
trends:
  # One does all the work. A second is only a standby.
  replicas: 1
  resources:
    # It holds the last hours' sightings in memory.
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 1536Mi }

# It idles until a webhook or Ozone is set.
deliver:
  replicas: 1
  resources:
    requests: { cpu: 50m, memory: 192Mi }
    limits: { memory: 512Mi }

# With a `url`, it keeps a live firehose flowing into the posts topic. Mastodon needs `secrets.mastodon_token`.
follow:
  # jetstream or mastodon
  platform: jetstream
  url: ""
  # 0 pauses it.
  replicas: 1
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 512Mi }

# The Job that downloads the models and builds their engines. Pods that need them wait for it.
prepare:
  resources:
    requests: { cpu: "1", memory: 8Gi }
    limits: { memory: 12Gi }

# Runs `factstream evidence sync`, if `public` is true or a feed or a Google Fact Check key is set.
evidenceSync:
  # Also pull Data Commons' feed. Check its publishers' terms for your use.
  public: false
  schedule: "17 */6 * * *"
  resources:
    requests: { cpu: "1", memory: 2Gi }
    limits: { memory: 6Gi }

# An idle pod with the workers' settings and volume, for `kubectl exec ... -- factstream COMMAND`.
toolbox:
  replicas: 1
  resources:
    requests: { cpu: 10m, memory: 64Mi }
    # `publish` may build an engine.
    limits: { memory: 12Gi }

keda:
  # Scale Triton, the screen and the verifier on Kafka's lag. Needs KEDA 2.16 or later.
  enabled: false

monitoring:
  # A ServiceMonitor and a PrometheusRule. Needs the Prometheus Operator.
  enabled: false
  # Those that your Prometheus selects by, such as {release: kube-prometheus-stack}.
  labels: {}
  # A ConfigMap for Grafana's sidecar. Of several releases, turn it on in one: it shows them all.
  dashboards: false

networkPolicy:
  # Only the screen and the toolbox may ask Triton, which has no login.
  enabled: true
  # Who may read Triton's metrics. By default, any pod of the cluster.
  metricsFrom: [{ namespaceSelector: {} }]
