title: 2% of calls are 40 times the work, on 2 workers that are 70% busy and ignore a cancel
cluster: {shards: 1, workers: 2}
chaos:
  service: {median: 5ms, sigma: 0.25}
  faults:
    - {kind: slow, probability: 2%, factor: 40, shared: true}
policy: {deadline: 2s, cancel: false}
load: {rate: 460, requests: 40000, blocks: {transactions: 0, planted: 0}}
