#!/usr/bin/env bash
# Installs the clients and servers of package.json into FOLDER; with --newest, their newest releases.
set -euo pipefail
folder=${1:?usage: install.sh FOLDER [--newest]}
manifest=$(dirname "$0")/package.json

if [ "$(node -p 'parseInt(process.versions.node)')" -lt 20 ]; then
    echo "the clients need Node.js 20 or later (Debian 13 has it); this is $(node --version)" >&2
    exit 1
fi
mkdir -p "$folder/home"
if [ "${2:-}" = --newest ]; then
    sed -E 's/: "[0-9][^"]*"/: "*"/' "$manifest" >"$folder/package.json"
    rm -rf "$folder/package-lock.json" "$folder/node_modules"
else
    cp "$manifest" "$folder"
fi

# Install scripts may start a client, so they get a home of their own.
userconfig=$(npm config get userconfig)
cache=$(npm config get cache)
unset "${!XDG_@}" "${!OPENCODE_@}" CLAUDE_CONFIG_DIR CODEX_HOME COPILOT_HOME GEMINI_CLI_HOME
HOME=$(realpath "$folder/home") npm install --prefix "$folder" --userconfig "$userconfig" --cache "$cache" \
    --no-audit --no-fund --loglevel=error
npm ls --prefix "$folder"
