{{/*
The pod of any part, up to its container's variables and mounts. The caller goes on with that container's
command, ports and probes, indented by six.
*/}}
{{- define "factstream.pod" -}}
{{- $values := .root.Values }}
{{- $own := get $values .part }}
{{- $name := include "factstream.name" .root }}
{{- $isTriton := eq .part "triton" }}
{{- $secrets := ternary (dict) $values.secrets $isTriton }}
{{- $files := dict }}
{{- range $setting, $secret := $secrets }}
{{- if hasSuffix "_file" $setting }}{{ $_ := set $files $setting $secret }}{{ end }}
{{- end -}}
metadata:
  labels: {{ merge (include "factstream.selector" . | fromYaml) $values.podLabels | toJson }}
  annotations:
    {{- if not $isTriton }}
    checksum/settings: {{ toJson $values.settings | sha256sum | quote }}
    {{- end }}
    {{- with $own.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  # A Service named factstream-anything would add FACTSTREAM_* variables, which are refused as misspelt settings.
  enableServiceLinks: false
  automountServiceAccountToken: false
  restartPolicy: {{ .restartPolicy | default "Always" }}
  terminationGracePeriodSeconds: 40
  securityContext: {{ toJson $values.podSecurityContext }}
  {{- with $values.serviceAccountName }}
  serviceAccountName: {{ quote . }}
  {{- end }}
  {{- with $values.images.pullSecrets }}
  imagePullSecrets: {{ toJson . }}
  {{- end }}
  {{- with pick $own "nodeSelector" "tolerations" "affinity" }}{{ toYaml . | nindent 2 }}{{ end }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "factstream.selector" . | nindent 10 }}
  volumes:
    - { name: tmp, emptyDir: {} }
    {{- if has .part (list "queue" "trends" "deliver" "follow") }}
    - { name: data, emptyDir: {} }
    {{- else }}
    - name: data
      persistentVolumeClaim: { claimName: {{ $values.volume.existingClaim | default (printf "%s-data" $name) | quote }} }
    {{- end }}
    {{- if $isTriton }}
    - { name: shm, emptyDir: { medium: Memory, sizeLimit: {{ $own.sharedMemory }} } }
    {{- end }}
    {{- with $files }}
    - name: secrets
      projected:
        defaultMode: 288 # 0440
        sources:
          {{- range $setting, $secret := . }}
          - secret: { name: {{ quote $secret.name }}, items: [{ key: {{ quote $secret.key }}, path: {{ $setting }} }] }
          {{- end }}
    {{- end }}
    {{- with $values.extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- if has .part (list "triton" "screen" "verify") }}
  # Building an engine takes more memory than these pods have.
  initContainers:
    - name: wait-for-prepare
      {{- include "factstream.container" . | nindent 6 }}
      command:
        - sh
        - -c
        - trap exit TERM; until test -e {{ include "factstream.preparedFile" . }}; do echo waiting for the prepare Job; sleep 5; done
      resources:
        requests: { cpu: 10m, memory: 16Mi }
        limits: { memory: 64Mi }
      volumeMounts: [{ name: data, mountPath: /data }]
  {{- end }}
  containers:
    - name: {{ kebabcase .part }}
      {{- include "factstream.container" . | nindent 6 }}
      {{- $resources := deepCopy $own.resources }}
      {{- with $own.gpus }}{{ $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" .)) }}{{ end }}
      resources: {{ toJson $resources }}
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
        - { name: data, mountPath: /data }
        {{- if $isTriton }}
        - { name: shm, mountPath: /dev/shm }
        {{- end }}
        {{- if $files }}
        - { name: secrets, mountPath: /etc/factstream, readOnly: true }
        {{- end }}
        {{- with $values.extraVolumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- if not $isTriton }}
      envFrom: [{ configMapRef: { name: {{ $name }}-settings } }]
      {{- end }}
      env:
        - { name: FACTSTREAM_ENGINE, value: {{ if $values.triton.gpus }}torch{{ else }}int8{{ end }} }
        {{- if and $isTriton $values.triton.gpus }}
        - { name: FACTSTREAM_REQUIRE_GPU, value: "true" }
        {{- end }}
        {{- if not $isTriton }}
        - { name: FACTSTREAM_TRITON_URL, value: "{{ $name }}-triton.{{ .root.Release.Namespace }}.svc:8001" }
        - { name: FACTSTREAM_METRICS_HOST, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
        {{- end }}
        {{- range $setting, $secret := $secrets }}
        - name: FACTSTREAM_{{ upper $setting }}
          {{- if hasKey $files $setting }}
          value: /etc/factstream/{{ $setting }}
          {{- else }}
          valueFrom: { secretKeyRef: {{ toJson $secret }} }
          {{- end }}
        {{- end }}
        {{- if $values.offline }}
        - { name: HF_HUB_OFFLINE, value: "1" }
        {{- end }}
        {{- with $values.env }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}

{{- define "factstream.container" -}}
{{ include "factstream.image" . }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* The start of a Deployment's spec. */}}
{{- define "factstream.replicas" -}}
{{- $own := get .root.Values .part -}}
selector:
  matchLabels: {{- include "factstream.selector" . | nindent 4 }}
{{- if not (and .root.Values.keda.enabled $own.scaling) }}
replicas: {{ $own.replicas }}
{{- end }}
{{- end }}
