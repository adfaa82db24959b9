# For Compose. The alerts and dashboards need `job`, for the installation, and `component` on every target.
global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: factstream
    # By DNS, so that each replica of a scaled service is a target.
    dns_sd_configs:
      - { names: [screen], type: A, port: 9464 }
      - { names: [verify], type: A, port: 9465 }
      - { names: [queue], type: A, port: 9466 }
      - { names: [deliver], type: A, port: 9467 }
      - { names: [follow], type: A, port: 9468 }
      - { names: [trends], type: A, port: 9469 }
      - { names: [triton], type: A, port: 8002 }
    relabel_configs:
      - { source_labels: [__meta_dns_name], target_label: component }
