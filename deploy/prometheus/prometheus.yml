global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: accrue # the rules and the dashboard expect this name
    authorization:
      credentials_file: /etc/accrue/token
    static_configs:
      - targets: ["accrue:8080"]
