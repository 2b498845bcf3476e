{{- if .Values.prometheusRule.enabled }}
{{- $groups := list }}
{{- range .Values.prometheusRule.files }}
  {{- $groups = concat $groups ($.Files.Get (print "files/rules/" .) | required (print "there is no rule file " .) | fromYaml).groups }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "lagscope.metadata" (list . .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
