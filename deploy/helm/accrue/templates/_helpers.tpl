{{/* A StatefulSet with a name of over 52 characters cannot label its pods. */}}
{{- define "accrue.name" -}}
{{- ternary .Release.Name (printf "%s-accrue" .Release.Name) (contains "accrue" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "accrue.selector" -}}
app.kubernetes.io/name: accrue
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "accrue.labels" -}}
{{ include "accrue.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version | replace "+" "_" }}
{{- end -}}

{{- define "accrue.data" -}}
{{- $definition := include "accrue.definition" . -}}
{{- if not (fromYaml $definition).server -}}
  {{- fail "the chart cannot add its sections: write the definition as one YAML document, with each top-level key at the start of a line" -}}
{{- end -}}
{{- merge (dict "accrue.yaml" $definition) .Values.files | toYaml -}}
{{- end -}}
