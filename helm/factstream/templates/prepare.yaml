{{- $pod := include "factstream.pod" (dict "root" $ "part" "prepare" "restartPolicy" "OnFailure") }}
{{- $forTriton := include "factstream.preparedFile" (dict "root" $ "part" "triton") }}
{{- $forWorkers := include "factstream.preparedFile" (dict "root" $ "part" "screen") }}
{{- /* A Job cannot be changed, so another pod makes another Job. It is no hook, since pods wait for it. */}}
{{- $name := printf "prepare-%s" (print $pod $forTriton $forWorkers .Chart.Version | sha256sum | trunc 8) -}}
apiVersion: batch/v1
kind: Job
metadata: {{- include "factstream.metadata" (dict "root" $ "part" "prepare" "name" $name) | nindent 2 }}
spec:
  # It keeps trying while the model hub is away, or until someone fills the cache.
  backoffLimit: 1000
  template:
    {{- $pod | nindent 4 }}
          command:
            - sh
            - -ec
            # Triton's model comes first, and without the settings, so that a wrong one cannot keep Triton waiting.
            - >-
              env {{- range keys .Values.settings .Values.secrets | sortAlpha }} -u FACTSTREAM_{{ upper . }}{{ end }} factstream prepare screen;
              touch {{ $forTriton }};
              factstream prepare models;
              touch {{ $forWorkers }}
