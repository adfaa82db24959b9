{{- $ports := dict "screen" 9464 "verify" 9465 "queue" 9466 "deliver" 9467 "trends" 9469 }}
{{- if .Values.follow.url }}{{ $_ := set $ports "follow" 9468 }}{{ end }}
{{- range $part, $port := $ports }}
{{- $this := dict "root" $ "part" $part }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "factstream.metadata" $this | nindent 2 }}
spec:
  {{- include "factstream.replicas" $this | nindent 2 }}
  {{- if eq $part "follow" }}
  # Of two followers of one URL, one would exit.
  strategy: { type: Recreate }
  {{- end }}
  # A worker with a wrong login answers its probes for a moment before it exits.
  minReadySeconds: 20
  template:
    {{- include "factstream.pod" $this | nindent 4 }}
          {{- if eq $part "follow" }}
          args: [follow, {{ $.Values.follow.platform }}, {{ quote $.Values.follow.url }}]
          {{- else }}
          args: [worker, {{ $part }}]
          {{- end }}
          ports:
            - { name: metrics, containerPort: {{ get $.Values.settings (printf "%s_metrics_port" $part) | default $port }} }
          startupProbe:
            httpGet: { path: /livez, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          # A worker that waits for Kafka or Triton is alive: a restart would not help it.
          livenessProbe:
            httpGet: { path: /livez, port: metrics }
            periodSeconds: 20
            timeoutSeconds: 15
            failureThreshold: 4
          readinessProbe:
            httpGet: { path: /livez, port: metrics }
            periodSeconds: 20
            timeoutSeconds: 15
{{- end }}
