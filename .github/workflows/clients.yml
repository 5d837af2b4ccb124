# Clients change their logs without notice, so their newest releases play every scenario each day.
name: Newest clients

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-node@v7
        with: { node-version: 24 }
      - name: Allow the namespaces that keep the clients offline
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq tmux
      - run: cargo build --locked
      - run: tests/interop/clients/install.sh target/clients --newest
      - run: python3 -B tests/interop/clients/check.py target/debug/mcp-usage target/clients --all
