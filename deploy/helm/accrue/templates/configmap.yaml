apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "accrue.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "accrue.labels" . | nindent 4 }}
data: {{- include "accrue.data" . | nindent 2 }}
