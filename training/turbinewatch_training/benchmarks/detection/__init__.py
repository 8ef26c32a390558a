"""`benchmark detection`: default settings on public data, beside baselines and an ablation."""
