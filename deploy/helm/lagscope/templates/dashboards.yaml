{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $metadata := include "lagscope.metadata" (list $ $.Values.dashboards.labels) | fromYaml }}
{{- $name := base $path | trimSuffix ".json" | trimPrefix "lagscope-" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $metadata.name }}-{{ $name }}
  namespace: {{ $.Values.dashboards.namespace | default $metadata.namespace | quote }}
  labels:
    {{- toYaml $metadata.labels | nindent 4 }}
  annotations:
    {{- toYaml $.Values.dashboards.annotations | nindent 4 }}
data:
  {{- /* The sidecar puts every chart's files into one folder. */}}
  lagscope-{{ $name }}.json: {{ $.Files.Get $path | toJson }}
{{- end }}
{{- end }}
