{{- range list "triton" "screen" "verify" "queue" "trends" "deliver" }}
{{- $this := dict "root" $ "part" . }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "factstream.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  # Otherwise pods that crash, or wait for the prepare Job, would hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "factstream.selector" $this | nindent 6 }}
{{- end }}
