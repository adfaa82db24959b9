"""Reading the past: replay, explain, rescore, recheck and dead letters."""
