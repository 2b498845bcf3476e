{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lagscope.metadata" (list .) | nindent 2 }}
data:
  lagscope.yml: {{ toYaml .Values.config | quote }}
{{- end }}
