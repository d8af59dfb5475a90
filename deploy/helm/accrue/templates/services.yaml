apiVersion: v1
kind: Service
metadata:
  name: {{ include "accrue.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "accrue.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "accrue.selector" . | nindent 4 }}
  ports:
    - {name: api, port: {{ .Values.service.port }}, targetPort: api}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "accrue.name" . }}-headless
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "accrue.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # Instances call each other before they are ready.
  publishNotReadyAddresses: true
  selector: {{- include "accrue.selector" . | nindent 4 }}
  ports:
    - {name: api, port: 8080, targetPort: api}
