"""Questions about an answer: what moved it, what it hangs on, and what to observe next."""
