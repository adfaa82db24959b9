{{- if .Values.keda.enabled }}
{{- $name := include "factstream.name" . }}
{{- $settings := .Values.settings }}
{{- $secrets := .Values.secrets }}
{{- $given := merge (dict) $settings $secrets }}
{{- $prefix := $settings.topic_prefix | default "factstream" }}
{{- $posts := $settings.posts_topic | default (printf "%s.posts" $prefix) }}
{{- $mechanisms := dict "" "none" "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512" }}
{{- /* As for the workers: a login or a certificate turns TLS on, unless kafka_tls says otherwise. */}}
{{- $tls := or $given.kafka_user $given.kafka_ca_file $given.kafka_certificate_file }}
{{- if kindIs "bool" $settings.kafka_tls }}{{ $tls = $settings.kafka_tls }}{{ end }}
{{- $parameters := dict "kafka_user" "username" "kafka_password" "password" "kafka_key_password" "keyPassword" "kafka_ca_file" "ca" "kafka_certificate_file" "cert" "kafka_key_file" "key" }}
{{- $references := list }}
{{- range $setting, $parameter := $parameters }}
{{- with get $secrets $setting }}{{ $references = append $references (merge (dict "parameter" $parameter) .) }}{{ end }}
{{- end }}

{{- if $references }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {{- include "factstream.metadata" (dict "root" $ "name" "kafka") | nindent 2 }}
spec:
  secretTargetRef: {{ toJson $references }}
  {{- if $settings.kafka_user }}
  configMapTargetRef: [{ parameter: username, name: {{ $name }}-settings, key: FACTSTREAM_KAFKA_USER }]
  {{- end }}
{{- end }}

{{- /* Triton does most of the screen's work, so it follows the screen's lag. */}}
{{- range $part, $stage := dict "triton" "screen" "screen" "screen" "verify" "verify" }}
{{- $own := get $.Values $part }}
{{- $isScreen := eq $stage "screen" }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "factstream.metadata" (dict "root" $ "part" $part) | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ $name }}-{{ $part }} }
  minReplicaCount: {{ $own.replicas }}
  maxReplicaCount: {{ max $own.replicas $own.scaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Lag is near zero whenever there are just enough replicas, so give them up slowly.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{ type: Pods, value: 1, periodSeconds: 300 }]
  triggers:
    {{- range $suffix := $isScreen | ternary (list "") (list "" "-recheck" "-match") }}
    - type: kafka
      metadata:
        bootstrapServers: {{ nospace $settings.kafka_servers | quote }}
        consumerGroup: "{{ $prefix }}.{{ $stage }}"
        topic: {{ $isScreen | ternary $posts (printf "%s.escalations%s" $prefix $suffix) | quote }}
        lagThreshold: {{ int $own.scaling.lag | quote }}
        offsetResetPolicy: {{ and $isScreen (eq (toString $settings.start_from) "newest") | ternary "latest" "earliest" }}
        # KEDA's default, 1.0, is older than any client that Kafka 4 supports.
        version: 2.8.0
        sasl: {{ get $mechanisms ($settings.kafka_sasl_mechanism | default "") }}
        tls: {{ if $tls }}enable{{ else }}disable{{ end }}
        {{- if eq $part "triton" }}
        # Partitions do not limit Triton's replicas.
        allowIdleConsumers: "true"
        {{- end }}
      {{- if $references }}
      authenticationRef: { name: {{ $name }}-kafka }
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
