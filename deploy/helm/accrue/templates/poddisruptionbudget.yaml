apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "accrue.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "accrue.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # No pod is ready while Kafka or the store is out, which should not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "accrue.selector" . | nindent 6 }}
