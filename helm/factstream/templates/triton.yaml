{{- $this := dict "root" $ "part" "triton" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "factstream.metadata" $this | nindent 2 }}
spec:
  {{- include "factstream.replicas" $this | nindent 2 }}
  {{- if .Values.triton.gpus }}
  # There may be no spare GPU for a new pod. Posts wait meanwhile.
  strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } }
  {{- end }}
  template:
    {{- include "factstream.pod" $this | nindent 4 }}
          args:
            - --allow-gpu-metrics={{ gt (int .Values.triton.gpus) 0 }}
            {{- if and .Values.triton.gpus .Values.triton.halfEngine }}
            - --model-config-name=gpu
            {{- end }}
            # A worker looks for new replicas only when a connection ends.
            - --grpc-max-connection-age=60000
          ports:
            - { name: grpc, containerPort: 8001 }
            - { name: metrics, containerPort: 8002 }
          # Triton's own health stays green when its model process is dead, so these run an inference.
          startupProbe:
            exec: { command: [factstream, probe] }
            periodSeconds: 10
            timeoutSeconds: 45
            failureThreshold: 60
          livenessProbe:
            exec: { command: [factstream, probe] }
            periodSeconds: 20
            timeoutSeconds: 45
            failureThreshold: 2
          readinessProbe:
            tcpSocket: { port: grpc }
---
apiVersion: v1
kind: Service
metadata: {{- include "factstream.metadata" $this | nindent 2 }}
spec:
  # Headless, so that each worker spreads its posts over every replica.
  clusterIP: None
  selector: {{- include "factstream.selector" $this | nindent 4 }}
  ports: [{ name: grpc, port: 8001, targetPort: grpc }]
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "factstream.metadata" $this | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "factstream.selector" $this | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 8001 }]
      from:
        {{- range list "screen" "toolbox" }}
        - podSelector:
            matchLabels: {{- include "factstream.selector" (dict "root" $ "part" .) | nindent 14 }}
        {{- end }}
    {{- with .Values.networkPolicy.metricsFrom }}
    - ports: [{ port: 8002 }]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
