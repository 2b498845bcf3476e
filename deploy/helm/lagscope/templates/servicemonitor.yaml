{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "lagscope.metadata" (list . .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  # The job is "lagscope" whatever the release is called, as the rules expect.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "lagscope.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - {{ merge (dict "port" "http") .Values.serviceMonitor.endpoint | toJson }}
{{- end }}
