# For actionlint, which would not know the runner's label. Its place is .github/.
self-hosted-runner:
  labels: [gpu]
