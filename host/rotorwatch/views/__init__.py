"""Results as self-contained pages, and the look that they share with the gateway's live page."""
