apiVersion: v2
name: factstream
description: Turns a Kafka stream of posts into cited fact-check labels.
type: application
version: 0.2.0
appVersion: 0.2.0
