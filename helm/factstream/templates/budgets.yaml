{{- range list "triton" "screen" "verify" "queue" "deliver" }}
{{- $this := dict "root" $ "part" . }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "factstream.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "factstream.selector" $this | nindent 6 }}
{{- end }}
