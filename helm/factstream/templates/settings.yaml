apiVersion: v1
kind: ConfigMap
metadata: {{- include "factstream.metadata" (dict "root" $ "name" "settings") | nindent 2 }}
data:
  {{- range $setting, $value := .Values.settings }}
  FACTSTREAM_{{ upper $setting }}: {{ kindIs "string" $value | ternary $value (toJson $value) | toJson }}
  {{- end }}
