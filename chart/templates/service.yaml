apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "ctxbox.serverLabels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "ctxbox.serverLabels" . | nindent 4 }}
  ports:
    - {name: http, port: 8765, targetPort: http}
