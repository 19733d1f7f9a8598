"""The only way to a paid model call: prices, the budget, the ledger and the provider."""
