{{- $pod := include "factstream.pod" (dict "root" $ "part" "prepare" "restartPolicy" "OnFailure") }}
{{- $file := include "factstream.preparedFile" . }}
{{- /* A Job cannot be changed, so another pod makes another Job. It is no hook, since pods wait for it. */}}
{{- $name := printf "prepare-%s" (print $pod $file .Chart.Version | sha256sum | trunc 8) -}}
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
            - for part in screen evidence verifier; do factstream prepare $part; done; touch {{ $file }}
