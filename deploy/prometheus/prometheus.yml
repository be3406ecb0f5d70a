# Merge into your Prometheus configuration. The alerts expect the job to be named muster.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: muster
    scrape_interval: 15s
    # A read-only operator key that reaches the whole service.
    authorization:
      credentials_file: /etc/prometheus/muster-operator-key
    static_configs:
      - targets: ["127.0.0.1:7351"]
