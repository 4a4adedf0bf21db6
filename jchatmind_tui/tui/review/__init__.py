"""The full review: a proposal, a plan or past changes, with a cursor for marks and comments."""
