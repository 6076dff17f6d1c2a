"""Which work goes to which worker, and when: the budget, costs, batching, threads and retries."""
