{{- $name := include "accrue.name" . -}}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tls.existingSecret) -}}
{{- $repository := required "image.repository is required: build deploy/Dockerfile and push it to your registry" .Values.image.repository -}}
{{- $tag := required "image.tag is required" .Values.image.tag -}}
{{- $token := required "token.existingSecret is required: name the Secret that holds the API's token" .Values.token.existingSecret -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "accrue.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}-headless
  # Pods with an older definition stand by unready, and an ordered update would wait for them for ever.
  podManagementPolicy: Parallel
  updateStrategy: {{- toYaml .Values.updateStrategy | nindent 4 }}
  selector:
    matchLabels: {{- include "accrue.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "accrue.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/definition" (include "accrue.data" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "serviceAccountName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: accrue
          image: {{ printf "%s:%s" $repository $tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{ concat (list "run" "-c" "/etc/accrue/accrue.yaml") .Values.extraArgs | toJson }}
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            {{- range $variable, $value := .Values.env }}
            - {name: {{ quote $variable }}, value: {{ quote $value }}}
            {{- end }}
            {{- range $variable, $from := .Values.secretEnv }}
            - name: {{ quote $variable }}
              valueFrom: {secretKeyRef: {name: {{ quote $from.existingSecret }}, key: {{ quote $from.key }}}}
            {{- end }}
          ports:
            - {name: api, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          # Not /readyz, which fails during outages that accrue waits out.
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: definition, mountPath: /etc/accrue, readOnly: true}
            - {name: token, mountPath: /etc/accrue-token, readOnly: true}
            - {name: state, mountPath: /var/lib/accrue}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/accrue-tls, readOnly: true}
            {{- end }}
            {{- range $i, $secret := .Values.secretFiles }}
            - {name: secret-{{ $i }}, mountPath: /etc/secrets/{{ $secret }}, readOnly: true}
            {{- end }}
            {{- if .Values.warehouse.existingClaim }}
            - {name: warehouse, mountPath: /warehouse}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: definition, configMap: {name: {{ $name }}}}
        - name: token
          secret: {secretName: {{ quote $token }}, items: [{key: {{ quote .Values.token.key }}, path: token}]}
        - {name: tmp, emptyDir: {}}
        {{- with .Values.tls.existingSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- range $i, $secret := .Values.secretFiles }}
        - {name: secret-{{ $i }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
        {{- with .Values.warehouse.existingClaim }}
        - {name: warehouse, persistentVolumeClaim: {claimName: {{ quote . }}}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.state.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.state.size }}}
