{{/* Templates that take `root` and `part` are called as: include "..." (dict "root" $ "part" "screen") */}}

{{/* Short enough for the longest suffix within a CronJob's 52 characters. */}}
{{- define "factstream.name" -}}
{{- $name := ternary .Release.Name (printf "%s-factstream" .Release.Name) (contains "factstream" .Release.Name) }}
{{- if gt (len $name) 38 }}{{ $name = printf "%s-%s" (trunc 31 $name) (sha256sum $name | trunc 6) }}{{ end }}
{{- $name }}
{{- end }}

{{/* Prometheus's `job`, which tells installations apart. */}}
{{- define "factstream.job" -}}
{{ .Release.Namespace }}/{{ include "factstream.name" . }}
{{- end }}

{{- define "factstream.selector" -}}
app.kubernetes.io/name: factstream
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .part }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "factstream.metadata" -}}
name: {{ include "factstream.name" .root }}-{{ .name | default .part }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "factstream.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
  {{- with .labels }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{- define "factstream.image" -}}
{{- $image := get .root.Values.images (ternary "triton" "workers" (eq .part "triton")) -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ .root.Values.images.pullPolicy }}
{{- end }}

{{/* Changes whenever the part may need other models or engines. No setting concerns Triton. */}}
{{- define "factstream.preparedFile" -}}
{{- $values := .root.Values }}
{{- $inputs := eq .part "triton" | ternary $values.images.triton (list $values.images.workers $values.settings $values.secrets) -}}
/data/prepared-{{ list .root.Chart.AppVersion $values.triton.gpus $inputs | toJson | sha256sum | trunc 12 }}
{{- end }}

{{- define "factstream.hasFeeds" -}}
{{- $given := merge (dict) .Values.settings .Values.secrets }}
{{- if or .Values.evidenceSync.public $given.claimreview_feeds $given.google_fact_check_key }}true{{ end }}
{{- end }}
