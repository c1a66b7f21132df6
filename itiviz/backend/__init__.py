"""What is resident in memory, long jobs, and the calls that use them."""
