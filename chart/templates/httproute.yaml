{{- if .Values.httpRoute.enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "ctxbox.labels" . | nindent 4 }}
spec:
  parentRefs: {{ toJson .Values.httpRoute.parentRefs }}
  hostnames: [{{ quote .Values.httpRoute.host }}]
  rules:
    - backendRefs:
        - {name: {{ .Release.Name }}, port: 8765}
      timeouts: {request: 0s} # a call may take ten minutes, and the server has limits of its own
{{- end }}
