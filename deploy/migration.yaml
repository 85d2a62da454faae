# Values of the chart `statute` for taking over from Kuadrant. See docs/migration.md.
global:
  # Until step 4.
  readOnly: true
  # Kuadrant's developer portal deletes API keys without the first. Open Data Hub waits for both.
  legacyEnforced: true
  markAffected: all
