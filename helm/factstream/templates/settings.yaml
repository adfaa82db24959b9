{{- $credential := `(?i)://[^/?#"]*@|[?&]([\w.-]*(key|token|secret|password|pwd|signature|credential)|auth|code|pass|sig)=` -}}
{{- if not .Values.secrets.database_url }}
{{- fail "secrets.database_url must name the Secret with PostgreSQL's address: pods cannot share a SQLite file" }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "factstream.metadata" (dict "root" $ "name" "settings") | nindent 2 }}
data:
  {{- range $setting, $value := .Values.settings }}
  {{- if and (regexMatch "_(url|feeds)$" $setting) (regexMatch $credential (toRawJson $value)) }}
  {{- fail (printf "settings.%s holds a password or a token: put it in a Secret, and name that in secrets.%s" $setting $setting) }}
  {{- end }}
  {{- if not (kindIs "invalid" $value) }}
  FACTSTREAM_{{ upper $setting }}: {{ kindIs "string" $value | ternary $value (toJson $value) | toJson }}
  {{- end }}
  {{- end }}
