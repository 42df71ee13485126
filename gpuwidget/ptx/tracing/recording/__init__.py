"""Put on a tape what one block does: its steps, its variables' addresses and its accesses.

The kernel is a build whose source calls a marker at each statement and for each variable.
"""
