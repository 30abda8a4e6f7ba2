# The checks that take too long for every commit.
name: Real Calico and races

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  calico:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        # Together these are the whole suite.
        labels: [mode, staged, at-once, probed, policy, "!mode && !staged && !at-once && !probed && !policy"]
    env:
      CALICO_BIN_DIR: /tmp/images
      LABELS: ${{ matrix.labels }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      # The control plane, the kubelet and kube-proxy come from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      # The runner has containerd already.
      - name: Install the nodes' programs
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends bird2 conntrack crun iproute2 ipset iptables nftables runit skopeo
      - name: Pull the published images
        run: hack/pull-images.sh "$CALICO_BIN_DIR"
      - name: Run the suite
        run: sudo env "PATH=$PATH" REQUIRE_TOOLS=1 make test-calico "CALICO_BIN_DIR=$CALICO_BIN_DIR" "LABELS=$LABELS"
      - name: Collect the logs of failed specs
        if: failure()
        run: sudo tar --create --gzip --file /tmp/logs.tar.gz --exclude 'etcd-*' /tmp/calico-logs-*
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs-${{ strategy.job-index }}
          path: /tmp/logs.tar.gz

  race:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - uses: mamba-org/setup-micromamba@v2
      - run: make test-race
