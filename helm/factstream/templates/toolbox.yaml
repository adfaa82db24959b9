{{- $this := dict "root" $ "part" "toolbox" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "factstream.metadata" $this | nindent 2 }}
spec:
  {{- include "factstream.replicas" $this | nindent 2 }}
  template:
    {{- include "factstream.pod" $this | nindent 4 }}
          command: [sh, -c, "trap exit TERM; sleep infinity & wait"]
