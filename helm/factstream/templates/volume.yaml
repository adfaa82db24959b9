{{- if not .Values.volume.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "factstream.metadata" (dict "root" $ "name" "data") | nindent 2 }}
  annotations:
    # Published models and added evidence may be nowhere else.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ .Values.volume.accessMode }}]
  {{- with .Values.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: { requests: { storage: {{ .Values.volume.size }} } }
{{- end }}
