"""What is done with history: explain, replay, report, recheck, erase and retrying dead letters."""
