#!/usr/bin/env bash
# Replaces the schemas of every protocol version with those of a release of @agentclientprotocol/sdk, without
# their prose. Needs npm and node. Usage: refresh.sh [VERSION]
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
tar -xzf "$(npm pack --silent "@agentclientprotocol/sdk@${1:-latest}")"

node - "$here" <<'JS'
const fs = require("node:fs");
const read = (file) => JSON.parse(fs.readFileSync(`package/${file}`, "utf8"));
const { name, version, license } = read("package.json");
// A property may itself be called `description` or `title`; its value is then an object.
const isProse = (key, value) => ["description", "title"].includes(key) && typeof value === "string";
const isForGenerators = (key) => /^x-(deserialize-|docs-|state|scope)/.test(key);
const keep = (key, value) => (isProse(key, value) || isForGenerators(key) ? undefined : value);

const files = ["v1", "v2"].flatMap((it) => [`${it}/schema.json`, `${it}/schema.unstable.json`]);
for (const file of files) {
  const definitions = Object.entries(read(`schema/${file}`).$defs).map(
    ([id, definition]) => `${JSON.stringify(id)}:${JSON.stringify(definition, keep)}`,
  );
  const credit = `schema/${file} of ${name} ${version} (${license}), without its prose`;
  const text = `{"$comment":${JSON.stringify(credit)},"$defs":{\n${definitions.join(",\n")}\n}}\n`;
  fs.writeFileSync(`${process.argv[2]}/acp-${file}`, text);
}
JS
