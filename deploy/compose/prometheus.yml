global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules/alerts.yml

scrape_configs:
  - job_name: lagscope
    static_configs:
      - targets: ["lagscope:9308"]
