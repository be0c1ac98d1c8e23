"""What everything else passes around: rows, results, valuations and the oracle."""
