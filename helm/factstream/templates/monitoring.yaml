{{- $job := include "factstream.job" . -}}
# Every pod that has a port named metrics.
apiVersion: v1
kind: Service
metadata: {{- include "factstream.metadata" (dict "root" $ "part" "metrics") | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "factstream.selector" (dict "root" $) | nindent 4 }}
  ports: [{ name: metrics, port: 9464, targetPort: metrics }]
{{- if .Values.monitoring.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "factstream.metadata" (dict "root" $ "name" "metrics" "labels" .Values.monitoring.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "factstream.selector" (dict "root" $ "part" "metrics") | nindent 6 }}
  endpoints:
    - port: metrics
      interval: 30s
      # Otherwise the operator's own `service` label would displace that of factstream_outages_total.
      honorLabels: true
      relabelings:
        - { action: replace, targetLabel: job, replacement: {{ quote $job }} }
        - action: replace
          targetLabel: component
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "factstream.metadata" (dict "root" $ "name" "alerts" "labels" .Values.monitoring.labels) | nindent 2 }}
{{- $rules := .Files.Get "files/alerts.yaml" }}
{{- range list "triton" "screen" "verify" "queue" "trends" "deliver" }}
{{- if not (get $.Values .).replicas }}
{{- $rules = regexReplaceAll (printf `\n *or .*absent\(up.*component=%q.*` .) $rules "" }}
{{- end }}
{{- end }}
spec: {{- $rules | replace `job="factstream"` (printf "job=%q" $job) | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboards }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "factstream.metadata" (dict "root" $ "name" "dashboards" "labels" (dict "grafana_dashboard" "1")) | nindent 2 }}
data: {{- (.Files.Glob "files/*.json").AsConfig | nindent 2 }}
{{- end }}
