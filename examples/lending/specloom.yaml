# yaml-language-server: $schema=../../schemas/config.json

# No model is set here, so that nothing is spent by surprise. Pass `--model PROVIDER/MODEL`.

servers:
  files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem@2026.8.31", .]

import_servers: [.mcp.json]
