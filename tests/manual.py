"""A small manual, and what a model may say of it."""

PAGES = {
    "Relay": "Relay is a sync client that runs headless on Linux.\n\n"
    "## Retries\nRelay retries a failed upload 3 times.\n\n"
    "## Paths\nA path may have 60 characters on Windows and 120 characters on Linux.\n\n"
    "## Cleaning\nWhen the journal is enabled, `relay prune` also compacts the journal files.\n\n"
    "## Mirrors\nSet `mirrorHosts` in `relay.toml` to download from another host.",
    "Ledger": "Ledger is a billing service. Ledger listens on port 7001. "
    "Ledger keeps invoices for 90 days.",
    "Copier": "Copier copies a folder to another machine over a secure shell.",
}
TRUE, FALSE = "Relay retries a failed upload 3 times.", "Relay retries a failed upload 5 times."
PORT, KEEPS = "Ledger listens on port 7001.", "Ledger keeps invoices for 90 days."
INVENTED = "Ledger is audited by Odile Marsh."
RETRIES, ON_LEDGER = "How often does Relay retry an upload?", "Tell me about Ledger."
NOT_FOUND = "I couldn't find anything on that in the documentation."
QUOTED = f"{FALSE} [?] [Relay, Retries: “{TRUE}”]"
