"""The convergence rule, its verdict, and the evidence that there are classes."""
