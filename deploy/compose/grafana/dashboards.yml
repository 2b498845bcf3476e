apiVersion: 1
providers:
  - name: lagscope
    folder: lagscope
    type: file
    options:
      path: /etc/grafana/dashboards/lagscope
