apiVersion: 1
providers:
  - name: accrue
    type: file
    options: {path: /etc/grafana/dashboards}
