"""Commands that read history: replay, explain, rescore, recheck and dead letters."""
