{{- if include "factstream.hasFeeds" . }}
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "factstream.metadata" (dict "root" $ "part" "evidenceSync" "name" "evidence-sync") | nindent 2 }}
spec:
  schedule: {{ quote .Values.evidenceSync.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # A run that hangs must not keep all later ones from starting.
      activeDeadlineSeconds: 21600
      template:
        {{- include "factstream.pod" (dict "root" $ "part" "evidenceSync" "restartPolicy" "Never") | nindent 8 }}
              args: [evidence, sync{{ if .Values.evidenceSync.public }}, --public{{ end }}]
{{- end }}
