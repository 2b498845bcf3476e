{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lagscope.metadata" (list .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "lagscope.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
      from: {{ .Values.networkPolicy.from | default (list (dict "podSelector" dict)) | toJson }}
{{- end }}
