apiVersion: v2
name: accrue
description: Keeps one accumulating snapshot table current, from Kafka to Parquet for Hive
type: application
version: 0.1.0
kubeVersion: ">=1.27.0-0"
