{{- if .Values.serviceMonitor.enabled }}
{{- /* Rules and dashboards take the targets of one job for replicas, so each release has its own. */}}
{{- $job := .Values.serviceMonitor.job | default (print .Release.Namespace "/" (include "lagscope.name" .)) }}
{{- $endpoint := .Values.serviceMonitor.endpoint | default dict }}
{{- $relabelings := prepend ($endpoint.relabelings | default list) (dict "action" "replace" "targetLabel" "job" "replacement" $job) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "lagscope.metadata" (list . .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "lagscope.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - {{ merge (dict "port" "http" "relabelings" $relabelings) $endpoint | toJson }}
{{- end }}
