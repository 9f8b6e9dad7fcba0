"""What a reviewer asks of a fit: its quality, its checks, effects, outcomes and subscales."""
