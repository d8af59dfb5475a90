{{/*
The user's definition, followed by the sections that depend on the pod. It is parsed only to be checked:
written out again, it would lose its line numbers, and `007` and `no` would change their meaning.
*/}}
{{- define "accrue.definition" -}}
{{- $text := required "definition is required: give --set-file definition=accrue.yaml" .Values.definition | default "" -}}
{{- $parsed := fromYaml $text -}}
{{- include "accrue.check" (dict "definition" $parsed "Values" .Values) -}}
{{- $sharded := gt (int $parsed.shards) 1 -}}
{{- $name := include "accrue.name" . -}}
{{ $text }}
state:
  dir: /var/lib/accrue/state
server:
  listen: "0.0.0.0:8080"
  {{- if $sharded }}
  advertise: "${POD_NAME}.{{ $name }}-headless.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}:8080"
  {{- end }}
  token_file: /etc/accrue-token/token
  {{- if .Values.tls.existingSecret }}
  tls:
    cert_file: /etc/accrue-tls/tls.crt
    key_file: /etc/accrue-tls/tls.key
    {{- if $sharded }}
    {{- with .Values.tls.caKey }}
    ca_file: /etc/accrue-tls/{{ . }}
    {{- end }}
    server_name: {{ .Values.tls.serverName | default (printf "%s.%s.svc" $name .Release.Namespace) | quote }}
    {{- end }}
  {{- end }}
{{ end -}}

{{/* Refuses what would not start, or would split the table between pods' disks. */}}
{{- define "accrue.check" -}}
{{- $d := .definition -}}
{{- with $d.Error -}}
  {{- fail (printf "the definition is not a YAML mapping; give its text, as --set-file does (%s)" .) -}}
{{- end -}}
{{- range list "state" "server" -}}
  {{- if hasKey $d . -}}
    {{- fail (printf "remove `%s` from the definition: the chart writes that section" .) -}}
  {{- end -}}
{{- end -}}
{{- if not $d.kafka -}}
  {{- fail "the definition needs a `kafka` section" -}}
{{- end -}}
{{- $shards := dig "shards" 1 $d | toString -}}
{{- if or (not (regexMatch "^[1-9][0-9]{0,3}$" $shards)) (gt (int $shards) 1024) -}}
  {{- fail (printf "the definition's shards must be a plain number from 1 to 1024, not %s" $shards) -}}
{{- end -}}
{{- if and (gt (int .Values.replicas) 1) (eq $shards "1") -}}
  {{- fail "a table with one shard has one process: set replicas to 1, or raise `shards` in the definition" -}}
{{- end -}}
{{- include "accrue.checkLocation" (dict "key" "sink.location" "location" ($d.sink).location "Values" .Values) -}}
{{- with ($d.retention).archive -}}
  {{- include "accrue.checkLocation" (dict "key" "retention.archive.location" "location" .location "Values" $.Values) -}}
{{- end -}}
{{- end -}}

{{- define "accrue.checkLocation" -}}
{{- $location := .location | default "" | toString -}}
{{- $path := clean $location -}}
{{- if regexMatch "^(s3a?|hdfs)://" $location -}}
{{- else if hasPrefix "/warehouse/" $path -}}
  {{- if not .Values.warehouse.existingClaim -}}
    {{- fail (printf "%s is under /warehouse, so warehouse.existingClaim must name the claim to mount there" .key) -}}
  {{- end -}}
{{- else if hasPrefix "/var/lib/accrue/" $path -}}
  {{- if gt (int .Values.replicas) 1 -}}
    {{- fail (printf "%s is on one pod's own volume; replicas need S3, HDFS, or a shared warehouse.existingClaim and a folder under /warehouse" .key) -}}
  {{- end -}}
{{- else -}}
  {{- fail (printf "%s must start with s3://, s3a://, hdfs://, /warehouse/ or, for one replica, /var/lib/accrue/; it is %q" .key $location) -}}
{{- end -}}
{{- end -}}
